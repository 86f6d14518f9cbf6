// A contract, enforced while the agent runs.

import { UsageError } from "./errors.js";
import { guarded, guardedTools, type ToolOptions } from "./guarded.js";
import { pathOf, refuseUnknown } from "./input.js";
import { encode } from "./json.js";
import type { Blob, Engine, Handle } from "./native.js";
import { Report, type Status } from "./results.js";
import type { Numeric } from "./values.js";

export type Action = "allow" | "deny" | "ask";

export interface GuardOptions {
  /** The run's id. On a ledger, a guard goes on where the last one of that id stopped. */
  readonly run: string;
  /** A SQLite file or a PostgreSQL URL, which makes the guard durable and shared. */
  readonly ledger?: string | URL | undefined;
  /** `observe` allows every call, and records what would have been denied. */
  readonly mode?: "enforce" | "observe" | undefined;
  /** Shows a person a call whose gate is `preview`, and is awaited. Without it, such a call needs an approval. */
  readonly onPreview?: ((preview: string) => unknown) | undefined;
  /** How long a request stays open, in seconds. The default is 15 minutes. */
  readonly approvalLife?: number | undefined;
}

/** What one rule has against a call. */
export interface Objection {
  readonly rule: string;
  readonly status: Status;
  readonly soft: boolean;
  readonly explanation: string;
  readonly why: string | null;
}

/** What a guard says of one call. */
export interface Decision {
  readonly allowed: boolean;
  readonly action: Action;
  /** What the action would have been, had the guard not only observed. */
  readonly verdict: Action;
  /** Why the call may not run, written for the model. Empty where nothing stands in its way. */
  readonly reason: string;
  /** Of soft rules too. */
  readonly objections: readonly Objection[];
  /** The call's id, as `RUN:NUMBER`, if it was recorded. */
  readonly id: string | null;
  /** The id that a person answers, if the action is `ask`. */
  readonly request: string | null;
  /** What a person must be shown. */
  readonly preview: string | null;
}

export type Ending = { readonly result?: unknown } | { readonly error: unknown };

export interface Turn {
  /** How many calls the reply asks for together. */
  readonly calls?: number | undefined;
  readonly tokens?: number | undefined;
  readonly costUsd?: Numeric | undefined;
}

export interface Answer {
  /** The person's name. */
  readonly by: string;
  /** Whether the answer came by a way that the agent has no part in. */
  readonly outOfBand?: boolean | undefined;
}

/** What the engine needs of each decision to end its call. */
const claims = new WeakMap<Decision, object>();

/** Decides the calls of one run. Its operations take effect in the order that they are called, awaited or not. */
export class Guard {
  readonly #engine: Handle;
  readonly #isDurable: boolean;
  readonly #onPreview: GuardOptions["onPreview"];
  #last: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(contract: Engine, options: GuardOptions) {
    const { run, ledger, mode, onPreview, approvalLife, ...unknown } = { ...options };
    if (typeof run !== "string") throw new UsageError("a guard needs the id of its run, as in `{ run: \"ticket-17\" }`");
    refuseUnknown(unknown);
    if (onPreview !== undefined && typeof onPreview !== "function") throw new UsageError("`onPreview` must be a function");
    this.#isDurable = ledger !== undefined;
    this.#onPreview = onPreview;
    const place = ledger === undefined ? undefined : pathOf(ledger);
    this.#engine = contract.guard(encode({ run, ledger: place, mode, can_show: !!onPreview, approval_life: approvalLife }));
  }

  /** Decides a call, and in the same step reserves it if it is allowed. */
  async before(tool: string, args?: unknown, { agent, ...unknown }: { readonly agent?: string } = {}): Promise<Decision> {
    refuseUnknown(unknown);
    const reply = await this.#callWith("before", { tool, agent }, args ?? {});
    const [decision, claim] = JSON.parse(reply) as [Decision, object];
    claims.set(Object.freeze(decision), claim);
    try {
      if (decision.allowed && decision.preview !== null) await this.#onPreview?.(decision.preview);
    } catch (error) {
      await this.cancel(decision);
      throw error;
    }
    return decision;
  }

  /** Records how an allowed call ended: with a `result`, or with an `error`. */
  async after(decision: Decision, ending: Ending = {}): Promise<void> {
    if (typeof ending !== "object" || ending === null || ending instanceof Error) {
      throw new UsageError("expected `{ result }` or `{ error }`");
    }
    const { result, error, ...unknown } = ending as { result?: unknown; error?: unknown };
    refuseUnknown(unknown);
    const failed = "result" in ending ? error !== undefined && error !== null : "error" in ending;
    if (failed && result !== undefined && result !== null) {
      throw new UsageError("a call ends with a result or with an error, not with both");
    }
    await this.#callWith("after", { claim: claimOf(decision), failed }, failed ? error : result);
  }

  /** Frees an allowed call that certainly never ran. */
  async cancel(decision: Decision): Promise<void> {
    await this.#call("cancel", claimOf(decision));
  }

  /** Records a message of the user. */
  async user(text: string): Promise<void> {
    await this.#callWith("user", {}, text);
  }

  /** Records a reply of the model. */
  async turn(text = "", { calls = 0, tokens, costUsd, ...unknown }: Turn = {}): Promise<void> {
    refuseUnknown(unknown);
    await this.#callWith("turn", { calls, tokens, cost_usd: costUsd }, text);
  }

  /** Records that a person approves a decision to ask, or its `request`. The identical call is then allowed, once. */
  approve(request: Decision | string, answer: Answer): Promise<void> {
    return this.#answer(request, true, answer);
  }

  /** Records that a person refuses. */
  refuse(request: Decision | string, answer: Answer): Promise<void> {
    return this.#answer(request, false, answer);
  }

  /** Judges every rule, obligations included, were the run to end now with `output`. */
  async finish(output?: unknown): Promise<Report> {
    return new Report(await this.#call("finish", {}, output === undefined ? [] : [encode(output)]));
  }

  /** Guards each call of `run`, whose first parameter holds the arguments. A call that may not run gives the reason. */
  tool<This, Given extends unknown[], Result, Raises extends boolean = false>(
    name: string,
    run: (this: This, ...given: Given) => Result,
    options: ToolOptions<Given, Raises> = {},
  ): (this: This, ...given: Given) => Promise<Awaited<Result> | (Raises extends true ? never : string)> {
    return guarded(this, name, run as never, options as never) as never;
  }

  /** A copy of the Vercel AI SDK's `tools`, with each `execute` guarded. */
  tools<Tools extends Record<string, object>>(tools: Tools, options: Pick<ToolOptions, "raises"> = {}): Tools {
    return guardedTools(this, tools, options) as Tools;
  }

  async #answer(asked: Decision | string, approves: boolean, answer: Answer): Promise<void> {
    const { by, outOfBand = false, ...unknown } = { ...answer };
    refuseUnknown(unknown);
    const request = typeof asked === "string" ? asked : asked?.request;
    if (!request) throw new UsageError("the decision asks for no approval");
    await this.#call("answer", { request, approves, by, out_of_band: outOfBand });
  }

  /** The engine decides what follows from a value that has no JSON. */
  #callWith(operation: string, request: object, value: unknown): Promise<string> {
    let json: string;
    try {
      json = encode(value);
    } catch (error) {
      return this.#call(operation, { ...request, unreadable: (error as Error).message });
    }
    return this.#call(operation, request, [json]);
  }

  async #call(operation: string, request: object, blobs: Blob[] = []): Promise<string> {
    const json = encode(request);
    if (!this.#isDurable) return this.#engine.call(operation, json, blobs);
    // One at a time, so that a slow ledger holds only one of Node's few worker threads.
    const reply = this.#last.then(() => this.#engine.callAsync(operation, json, blobs));
    this.#last = reply.catch(() => {});
    return reply;
  }
}

function claimOf(decision: Decision): object {
  const claim = claims.get(decision);
  if (!claim) throw new UsageError("expected a decision of `before`, which must be awaited");
  return claim;
}

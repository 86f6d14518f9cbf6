import { readFileSync, statSync } from "node:fs";

import { Contract, show } from "./contract.js";
import { InputError, UsageError } from "./errors.js";
import { load, origins, type ReadOptions, refuseUnknown, type Source, type Traces } from "./input.js";
import { decode } from "./json.js";
import { INSPECT, type Remarks, whyUnread } from "./results.js";

export type Outcome = "succeeded" | "failed" | "refused" | "returned" | "pending";

/** One tool call. What was not recorded is absent, and an integer past 2^53 is a BigInt. */
export interface Call {
  readonly tool: string;
  // oxlint-disable-next-line no-explicit-any -- as with `JSON.parse`, only the caller knows the shape
  readonly args?: any;
  // oxlint-disable-next-line no-explicit-any -- as above
  readonly result?: any;
  readonly outcome: Outcome;
  readonly agent?: string;
  readonly turn?: number;
}

/** What was not recorded is `null`. */
export interface Usage {
  readonly modelCalls: number | null;
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly totalTokens: number | null;
  readonly costUsd: number | null;
}

/** A sign of a call that the run lacks. */
export interface Gap {
  readonly tool: string | null;
  readonly reason: string;
}

export interface LoadOptions extends ReadOptions {
  /** Its `spans`, `failed_when` and `refused_when` apply to `calls`. */
  readonly contract?: Contract | undefined;
}

interface Shown extends Omit<Run, "usage"> {
  usage: Record<"model_calls" | "input_tokens" | "output_tokens" | "total_tokens" | "cost_usd", number | null>;
}

/** What an agent did in one run. */
export class Run {
  readonly id: string;
  readonly source: string;
  /** The format that was recognised. */
  readonly format: string;
  readonly calls: readonly Call[];
  /** The final answer. */
  readonly output: unknown;
  readonly usage: Usage;
  readonly gaps: readonly Gap[];
  /** What was not recorded, with the cure. */
  readonly missing: readonly string[];

  private constructor({ usage, ...shown }: Shown) {
    this.id = shown.id;
    this.source = shown.source;
    this.format = shown.format;
    // These may be given as a list of calls, in which a `null` would be a recorded value.
    this.calls = shown.calls.map((call) => Object.fromEntries(Object.entries(call).filter(([, value]) => value !== null)) as Call);
    this.output = shown.output;
    this.gaps = shown.gaps;
    this.missing = shown.missing;
    this.usage = {
      modelCalls: usage.model_calls,
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      totalTokens: usage.total_tokens,
      costUsd: usage.cost_usd,
    };
  }

  /** Reads exactly one run, and throws an `InputError` if there is none or there are several. */
  static load(trace: Traces, { groupBy, format, contract, ...unknown }: LoadOptions = {}): Run {
    refuseUnknown(unknown);
    if (contract !== undefined && !(contract instanceof Contract)) throw new UsageError("`contract` must be a `Contract`");
    const { sources, options } = load(trace, { groupBy, format });
    const loaded = { sources: sources.map(snapshot), options, contract };
    const shown = decode(show(loaded, contract)) as Remarks & { runs: Shown[] };
    const why = whyUnread(shown, shown.runs.length);
    if (why !== undefined) throw new InputError(why);
    if (shown.runs.length > 1) {
      const advice = 'give it to `upheldExpect` to judge each, or join them with `groupBy: "file"`';
      throw new InputError(`expected one run, but the input holds ${shown.runs.length}; ${advice}`);
    }
    const run = new Run(shown.runs[0] as Shown);
    origins.set(run, loaded);
    return run;
  }

  toString(): string {
    const tools = this.calls.slice(0, 8).map(({ tool }) => tool);
    if (this.calls.length > tools.length) tools.push(`and ${this.calls.length - tools.length} more`);
    return `Run(${this.id || this.source}: ${tools.join(", ") || "no calls"})`;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** A run must stay what it was, though its file or buffer changes. */
function snapshot(source: Source): Source {
  if ("blob" in source) return typeof source.blob === "string" ? source : { ...source, blob: new Uint8Array(source.blob) };
  try {
    return statSync(source.path).isFile() ? { name: source.path, blob: readFileSync(source.path) } : source;
  } catch {
    // The engine says why it cannot be read.
    return source;
  }
}

export const OTelAdapter = {
  /** Reads one run from an OTLP export: its path, its text, its bytes or its parsed JSON. */
  async fromOtlp(trace: Traces, options?: LoadOptions): Promise<Run> {
    return Run.load(trace, options);
  },
};

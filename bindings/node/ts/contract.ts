import { resolve } from "node:path";

import { attach, InputError, UsageError } from "./errors.js";
import { inputOf, load, pathOf, type ReadOptions, refuseUnknown, type Traces, type World, worldOf } from "./input.js";
import { encodeDefined } from "./json.js";
import { type Blob, Engine } from "./native.js";
import { INSPECT, Report, whyUnread } from "./results.js";

export interface CheckOptions extends ReadOptions {
  /** What the effect rules read, in place of the run's records. */
  readonly world?: World | undefined;
}

export interface Rule {
  readonly id: string;
  readonly why: string | null;
  readonly soft: boolean;
  readonly statement: string;
  readonly wire: Readonly<Record<string, unknown>>;
}

/** @internal */
export type Origin = { path: string } | { text: string; name: string };

/** A compiled contract. */
export class Contract {
  /** @internal */
  readonly origin: Origin | undefined;
  readonly #engine: Engine;
  #described: { name: string | null; rules: Rule[] } | undefined;

  /**
   * `sections` and each of `rules` are JSON.
   * @internal
   */
  constructor(origin: Origin | undefined, sections = "{}", rules: readonly string[] = []) {
    const file = Object.entries(origin ?? {}).map(([key, value]) => `"${key}":${encodeDefined(value)},`);
    this.origin = origin;
    this.#engine = new Engine(`{${file.join("")}"sections":${sections},"rules":[${rules.join(",")}]}`);
  }

  /** Reads a contract file, and throws a `ContractError` if it is invalid. */
  static load(path: string | URL): Contract {
    return new Contract({ path: resolve(pathOf(path)) });
  }

  /** Like `load`, for the text of a contract file. */
  static parse(text: string, name = "<contract>"): Contract {
    return new Contract({ text, name });
  }

  get name(): string | null {
    return this.#describe().name;
  }

  get rules(): readonly Rule[] {
    return this.#describe().rules;
  }

  /**
   * Judges each run of `traces`, on other threads. With a world, `traces` may be `undefined`.
   * It rejects with an `InputError` if any input cannot be read, or if there is no run.
   */
  async check(traces: Traces | undefined, options: CheckOptions = {}): Promise<Report> {
    if (Array.isArray(traces) && traces.length === 0) {
      throw new InputError("the list holds no run; a run without calls is `{ calls: [] }`");
    }
    return this.#report(await this.#engine.callAsync("check", ...requestOf(traces, options)));
  }

  /** @internal */
  checkNow(traces: Traces | undefined, options: CheckOptions): Report {
    return this.#report(this.#engine.call("check", ...requestOf(traces, options)));
  }

  toString(): string {
    return `Contract(${this.name ?? "unnamed"}: ${this.rules.map((rule) => rule.id).join(", ")})`;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }

  #describe(): { name: string | null; rules: Rule[] } {
    return (this.#described ??= JSON.parse(this.#engine.call("describe", "{}")) as { name: string; rules: Rule[] });
  }

  #report(reply: string): Report {
    const report = new Report(reply);
    const why = whyUnread({ errors: report.errors, notes: [...report.notes] }, report.summary.runs);
    if (why !== undefined) throw attach(new InputError(why), "report", report);
    return report;
  }
}

function requestOf(traces: Traces | undefined, { world, groupBy, format, ...unknown }: CheckOptions): [string, Blob[]] {
  refuseUnknown(unknown);
  if (traces === undefined && world === undefined) throw new UsageError("there is neither a run nor a world to judge");
  const blobs: Blob[] = [];
  const input = traces === undefined ? {} : inputOf(load(traces, { groupBy, format }), blobs);
  return [JSON.stringify({ input, world: world === undefined ? undefined : worldOf(world, blobs) }), blobs];
}

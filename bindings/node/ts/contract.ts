import { resolve } from "node:path";

import * as done from "./done.js";
import { attach, InputError, UsageError } from "./errors.js";
import { Guard, type GuardOptions } from "./guard.js";
import { inputOf, load, type Loaded, pathOf, type ReadOptions, refuseUnknown, type Traces, type World, worldOf } from "./input.js";
import { defined, encodeDefined, isBytes } from "./json.js";
import { type Blob, call, Engine } from "./native.js";
import { INSPECT, Report, whyUnread } from "./results.js";
import type { Tools } from "./values.js";

/** The top-level keys of a contract file. */
export interface Sections {
  /** A condition that finds a failure in a result. `false` says that results never hide one. */
  readonly failedWhen?: string | false | undefined;
  /** A condition that finds a call that certainly had no effect. */
  readonly refusedWhen?: string | false | undefined;
  /** Records that are taken from the run's calls, by resource, as a contract file writes them. */
  readonly records?: Readonly<Record<string, object>> | undefined;
  /** Names for sets of tools. */
  readonly groups?: Readonly<Record<string, Tools | object>> | undefined;
  /** Values that conditions read by name. */
  readonly constants?: Readonly<Record<string, unknown>> | undefined;
  /** The agent's tools, against which names are checked: definitions, names, or the path of a file of them. */
  readonly tools?: string | object | undefined;
  /** The attribute names of in-house instrumentation. */
  readonly spans?: object | undefined;
}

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

/** The JSON of each member of an object. */
type Members = Readonly<Record<string, string>>;

/** A compiled contract. */
export class Contract {
  /** @internal */
  readonly engine: Engine;
  readonly #origin: Members;
  readonly #sections: Members;
  #described: { name: string | null; rules: Rule[] } | undefined;

  /**
   * Each of `rules` is JSON.
   * @internal
   */
  constructor(origin: Members, sections: Members, rules: readonly string[] = []) {
    this.#origin = origin;
    this.#sections = sections;
    this.engine = new Engine(objectOf({ ...origin, sections: objectOf(sections), rules: `[${rules.join(",")}]` }));
  }

  /** Reads a contract file, and throws a `ContractError` if it is invalid. */
  static load(path: string | URL, sections: Sections = {}): Contract {
    return new Contract(membersOf({ path: resolve(pathOf(path)) }), sectionsOf(sections));
  }

  /** Like `load`, for the YAML or JSON of a contract. Problems call it `name`. */
  static parse(text: string, { name, ...sections }: Sections & { readonly name?: string } = {}): Contract {
    if (typeof text !== "string" && !isBytes(text)) throw new UsageError("expected the text of a contract");
    return new Contract(membersOf({ text, name }), sectionsOf(sections));
  }

  /** @internal */
  extended(sections: Members, rules: readonly string[]): Contract {
    if (rules.length === 0 && Object.keys(sections).length === 0) return this;
    return new Contract(this.#origin, { ...this.#sections, ...sections }, rules);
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
    return this.#report(await this.engine.callAsync("check", ...requestOf(this, traces, options)));
  }

  /** @internal */
  checkNow(traces: Traces | undefined, options: CheckOptions): Report {
    return this.#report(this.engine.call("check", ...requestOf(this, traces, options)));
  }

  /** A guard that decides the calls of one run before they are made. */
  guard(options: GuardOptions): Guard {
    return new Guard(this.engine, options);
  }

  /** Judges the preconditions of `done`. If they hold, pins the contract and records the baselines. */
  async doneBegin({ task, restart, evidence, ...unknown }: done.BeginOptions = {}): Promise<done.Beginning> {
    refuseUnknown(unknown);
    const request = JSON.stringify({ task, restart, evidence: done.findingsOf(evidence) });
    return done.replyOf(await this.engine.callAsync("done_begin", request, [])) as done.Beginning;
  }

  /** Runs the oracles of `done`, commands included, and says what is still missing. */
  async doneCheck(trace?: Traces, options: done.CheckOptions = {}): Promise<done.Completion> {
    const { task, evidence, out, sign, groupBy, format, ...unknown } = options;
    refuseUnknown(unknown);
    const blobs: Blob[] = [];
    const input = inputFor(this, trace, { groupBy, format }, blobs);
    const request = JSON.stringify({ task, input, evidence: done.findingsOf(evidence), keep: done.pathsOf({ out, sign }) });
    return done.replyOf(await this.engine.callAsync("done_check", request, blobs)) as done.Completion;
  }

  toString(): string {
    return `Contract(${this.name ?? "unnamed"}: ${this.rules.map((rule) => rule.id).join(", ")})`;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }

  #describe(): { name: string | null; rules: Rule[] } {
    return (this.#described ??= JSON.parse(this.engine.call("describe", "{}")) as { name: string; rules: Rule[] });
  }

  #report(reply: string): Report {
    const report = new Report(reply);
    const why = whyUnread({ errors: report.errors, notes: [...report.notes] }, report.summary.runs);
    if (why !== undefined) throw attach(new InputError(why), "report", report);
    return report;
  }
}

function membersOf(object: object): Members {
  return Object.fromEntries(Object.entries(defined(object)).map(([key, value]) => [key, encodeDefined(value)]));
}

function objectOf(members: Members): string {
  return `{${Object.entries(members).map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
}

/** @internal */
export function sectionsOf({ failedWhen, refusedWhen, ...sections }: Sections): Members {
  return membersOf({ failed_when: failedWhen, refused_when: refusedWhen, ...sections });
}

/**
 * The JSON of `upheld show`.
 * @internal
 */
export function show(loaded: Loaded, contract: Contract | undefined): string {
  const blobs: Blob[] = [];
  const request = JSON.stringify(inputOf(loaded, blobs));
  return contract ? contract.engine.call("show", request, blobs) : call("show", request, blobs);
}

function requestOf(judge: Contract, traces: Traces | undefined, options: CheckOptions): [string, Blob[]] {
  const { world, groupBy, format, ...unknown } = options;
  refuseUnknown(unknown);
  if (traces === undefined && world === undefined) throw new UsageError("there is neither a run nor a world to judge");
  const blobs: Blob[] = [];
  const input = inputFor(judge, traces, { groupBy, format }, blobs);
  return [JSON.stringify({ input, world: world === undefined ? undefined : worldOf(world, blobs) }), blobs];
}

function inputFor(judge: Contract, traces: Traces | undefined, options: ReadOptions, blobs: Blob[]): object {
  const loaded = traces === undefined ? undefined : load(traces, options);
  if (loaded?.runs.some((run) => run.contract && run.contract !== judge && show(run, run.contract) !== show(run, judge))) {
    throw new UsageError("the run was read with a contract that changes its calls; judge it with that contract");
  }
  return loaded ? inputOf(loaded, blobs) : {};
}

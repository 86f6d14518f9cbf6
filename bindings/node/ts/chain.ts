import { resolve } from "node:path";

import { Contract, type Origin } from "./contract.js";
import { NotEvaluatedError, UsageError, ViolationError } from "./errors.js";
import { pathOf, type ReadOptions, type Traces, type World } from "./input.js";
import { encodeDefined } from "./json.js";
import { Debt } from "./ledger.js";
import type { Report } from "./results.js";
import { Rules } from "./rules.js";
import type { Tools } from "./values.js";

/** How to read the run, and the sections of a contract file that the rules need. */
export interface ExpectOptions extends ReadOptions {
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

const BOUNDS = ["atMost", "atLeast", "at_most", "at_least"];

/** Rules on a run. Each method adds to the chain and returns it. Nothing is judged before `evaluate` or `inspect`. */
export class Chain extends Rules {
  readonly #traces: Traces | undefined;
  readonly #reading: ReadOptions;
  readonly #sections: string;
  readonly #rules: string[] = [];
  readonly #debt: Debt;
  #origin: Origin | undefined;
  #world: World | undefined;

  /** @internal */
  constructor(traces: Traces | undefined, { groupBy, format, failedWhen, refusedWhen, ...sections }: ExpectOptions) {
    super();
    this.#traces = traces;
    this.#reading = { groupBy, format };
    this.#sections = encodeDefined(defined({ failed_when: failedWhen, refused_when: refusedWhen, ...sections }));
    this.#debt = new Debt();
    this.#debt.open(upheldExpect);
  }

  /** Has every effect rule of the chain read `world`, in place of the run's records. */
  world(world: World): this {
    return this.#extend(this.world, () => {
      if (world === undefined || world === null) throw new UsageError(`expected a world, not \`${world}\``);
      if (this.#world !== undefined && this.#world !== world) throw new UsageError("a chain reads one world");
      this.#world = world;
    });
  }

  /** Adds a contract file. Its rules come before those of the chain, which may use its groups and records. */
  contract(contract: string | URL | Contract): this {
    return this.#extend(this.contract, () => {
      if (this.#origin !== undefined) throw new UsageError("a chain takes one contract");
      this.#origin = contract instanceof Contract ? contract.origin : { path: resolve(pathOf(contract)) };
    });
  }

  /** Adds a rule that is written as a statement or a wire form. */
  rule(rule: string | object): this {
    return this.#extend(this.rule, () => this.#rules.push(encodeDefined(rule)));
  }

  protected add(method: keyof Rules, args: unknown[], given: object = {}): this {
    return this.#extend(this[method], () => {
      if (typeof given !== "object" || given === null || Array.isArray(given)) {
        throw new UsageError(`the options of \`${method}\` must be an object`);
      }
      const options = defined(given);
      if (method === "toolCardinality" && BOUNDS.every((bound) => (options[bound] ?? null) === null)) {
        throw new UsageError("`toolCardinality` needs `atMost` or `atLeast`");
      }
      this.#rules.push(encodeDefined({ method, args, options }));
    });
  }

  /** @internal */
  judge(): Report {
    this.#debt.settle();
    if (this.#isEmpty()) throw new UsageError("the chain has no rule");
    const contract = new Contract(this.#origin, this.#sections, this.#rules);
    return contract.checkNow(this.#traces, { ...this.#reading, world: this.#world });
  }

  #isEmpty(): boolean {
    return this.#rules.length === 0 && this.#origin === undefined;
  }

  #extend(caller: (...args: never[]) => unknown, change: () => void): this {
    try {
      change();
    } catch (error) {
      // A test may expect this error, and then holds no chain to evaluate.
      if (this.#isEmpty()) this.#debt.settle();
      throw error;
    }
    this.#debt.open(caller);
    return this;
  }
}

function defined(options: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

/**
 * Starts a chain of rules on a run, or on each of several. The run and the world are read when the chain is judged.
 * Give no run to judge a world alone.
 */
export function upheldExpect(run?: Traces, options: ExpectOptions = {}): Chain {
  return new Chain(run, options);
}

/** Judges a chain and gives its results, whatever they are. */
export function inspect(chain: Chain): Report {
  if (!(chain instanceof Chain)) throw new UsageError("expected a chain from `upheldExpect`");
  return chain.judge();
}

/** Judges a chain, and throws a `ViolationError` or a `NotEvaluatedError` unless it passed or failed only softly. */
export function evaluate(chain: Chain): Report {
  const report = inspect(chain);
  if (report.passed) return report;
  const error = new (report.verdict === "failed" ? ViolationError : NotEvaluatedError)(String(report), report);
  Error.captureStackTrace(error, evaluate);
  throw error;
}

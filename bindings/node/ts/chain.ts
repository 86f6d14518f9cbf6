import { Contract, type Sections, sectionsOf } from "./contract.js";
import { ContractError, NotEvaluatedError, UsageError, ViolationError } from "./errors.js";
import { listed, type ReadOptions, type Traces, type World } from "./input.js";
import { defined, encodeDefined } from "./json.js";
import { Debt, Ledger } from "./ledger.js";
import type { Report } from "./results.js";
import { Rules } from "./rules.js";

/** How to read the run, and the sections of a contract file that the rules need. */
export interface ExpectOptions extends ReadOptions, Sections {}

const BOUNDS = ["atMost", "atLeast", "at_most", "at_least"];

/** Rules on a run. Each method adds to the chain and returns it. Nothing is judged before `evaluate` or `inspect`. */
export class Chain extends Rules {
  readonly #traces: Traces | undefined;
  readonly #reading: ReadOptions;
  readonly #sections: Readonly<Record<string, string>>;
  readonly #rules: string[] = [];
  readonly #debt: Debt;
  #contract: Contract | undefined;
  #world: World | undefined;

  /** @internal */
  constructor(traces: Traces | undefined, { groupBy, format, ...sections }: ExpectOptions) {
    super();
    // An iterator can be read only once.
    this.#traces = "next" in Object(traces) ? listed(traces) : traces;
    this.#reading = { groupBy, format };
    this.#sections = sectionsOf(sections);
    this.#debt = new Debt();
    this.#debt.open(upheldExpect);
  }

  /** Has every effect rule of the chain read `world`, in place of the run's records. */
  world(world: World): this {
    return this.#extend(this.world, () => {
      if (world === undefined || world === null) throw new UsageError(`expected a world, not \`${world}\``);
      if (this.#world !== undefined && this.#world !== world) throw new UsageError("a chain has one world");
      this.#world = world;
    });
  }

  /** Adds a contract file. Its rules come before those of the chain, which may use its groups and records. */
  contract(contract: string | URL | Contract): this {
    return this.#extend(this.contract, () => {
      if (this.#contract !== undefined) throw new UsageError("a chain has one contract");
      this.#contract = contract instanceof Contract ? contract : Contract.load(contract);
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
        throw new ContractError("`toolCardinality` needs `atMost`, `atLeast` or both");
      }
      this.#rules.push(encodeDefined({ method, args, options }));
    });
  }

  /** @internal */
  judge(): Report {
    this.#debt.settle();
    if (this.#isEmpty()) throw new UsageError("the chain has no rule, so it would pass anything");
    const contract = this.#contract?.extended(this.#sections, this.#rules) ?? new Contract({}, this.#sections, this.#rules);
    return contract.checkNow(this.#traces, { ...this.#reading, world: this.#world });
  }

  #isEmpty(): boolean {
    return this.#rules.length === 0 && this.#contract === undefined;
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
  const ledger = Ledger.current();
  if (ledger && report.verdict === "failed") ledger.hasFailure = true;
  const error = new (report.verdict === "failed" ? ViolationError : NotEvaluatedError)(String(report), report);
  Error.captureStackTrace(error, evaluate);
  throw error;
}

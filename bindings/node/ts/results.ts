/** @internal */
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

export type Status = "pass" | "soft_fail" | "not_evaluated" | "hard_fail";
export type Verdict = "passed" | "not_evaluated" | "failed" | "error";

/** What one rule made of one run. */
export interface AssertionResult {
  /** The rule's id, or its statement. */
  readonly rule: string;
  /** The run's position in the report's `runs`. */
  readonly run: number;
  readonly status: Status;
  readonly explanation: string;
  /** Whether the rule had something to judge. */
  readonly applied: boolean;
  /** The calls that break the rule, as positions from 0. */
  readonly calls: readonly number[];
  /** The calls that those conflict with, or that could not be judged. */
  readonly related: readonly number[];
  readonly reason: "missing_evidence" | null;
  /** What an effect rule read. */
  readonly recordsFrom: "world" | "run" | null;
}

/** How many runs had each status. */
export type Counts = Readonly<Record<Status, number>>;

export interface RuleTally extends Counts {
  readonly rule: string;
  /** The number of runs that gave it something to judge. */
  readonly applied: number;
}

/** @internal */
export interface Remarks {
  errors: { source: string; line: number | null; message: string }[];
  notes: string[];
}

/**
 * Why input that gave `runs` runs cannot stand as evidence, if it cannot.
 * @internal
 */
export function whyUnread({ errors, notes }: Remarks, runs: number): string | undefined {
  if (errors.length === 0) return runs === 0 ? ["the input holds no run", ...notes].join("\n") : undefined;
  const listed = errors.slice(0, 10).map(({ source, line, message }) => `${source}${line ? `:${line}` : ""}: ${message}`);
  if (errors.length > listed.length) listed.push(`and ${errors.length - listed.length} more`);
  return listed.join("\n");
}

interface RunLine extends Pick<RunResult, "id" | "source" | "index" | "status"> {
  results: (Pick<AssertionResult, "rule" | "status" | "explanation" | "applied" | "calls"> & {
    related?: number[];
    reason?: "missing_evidence";
    records_from?: "world" | "run";
  })[];
  missing?: string[];
  text?: string;
}

/** What a contract made of one run. */
export class RunResult {
  readonly id: string;
  readonly source: string;
  /** Its position among the runs that start in its source. */
  readonly index: number;
  /** The worst status of its rules. */
  readonly status: Status;
  readonly assertionResults: readonly AssertionResult[];
  /** What was not recorded, with the cure. */
  readonly missing: readonly string[];
  readonly #text: string | undefined;

  /** @internal */
  constructor(line: string, position: number) {
    const run = JSON.parse(line) as RunLine;
    this.id = run.id;
    this.source = run.source;
    this.index = run.index;
    this.status = run.status;
    this.missing = run.missing ?? [];
    this.#text = run.text;
    this.assertionResults = run.results.map(({ related = [], reason = null, records_from = null, ...row }) => ({
      ...row,
      run: position,
      related,
      reason,
      recordsFrom: records_from,
    }));
  }

  /** Whether every rule passed, or failed only softly. */
  get passed(): boolean {
    return this.status === "pass" || this.status === "soft_fail";
  }

  /** Its failures, among the calls around them. */
  toString(): string {
    return this.#text ?? `${this.source}  run ${this.id || this.index} passed`;
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

const RUNS_PRINTED = 5;

/** What a contract made of its runs. They are parsed when they are first asked for. */
export class Report {
  readonly verdict: Verdict;
  readonly summary: Counts & { readonly runs: number };
  readonly rules: readonly RuleTally[];
  readonly notes: readonly string[];
  /** @internal */
  readonly errors: Remarks["errors"];
  readonly #lines: string;
  #runs: readonly RunResult[] | undefined;
  #rows: readonly AssertionResult[] | undefined;

  /** @internal */
  constructor(reply: string) {
    const end = reply.trimEnd().lastIndexOf("\n") + 1;
    const totals = JSON.parse(reply.slice(end)) as Report;
    this.verdict = totals.verdict;
    this.summary = totals.summary;
    this.rules = totals.rules;
    this.notes = totals.notes;
    this.errors = totals.errors;
    this.#lines = reply.slice(0, end);
  }

  /** Whether every rule passed in every run, or failed only softly. */
  get passed(): boolean {
    return this.verdict === "passed";
  }

  /** In the order of the input. */
  get runs(): readonly RunResult[] {
    this.#runs ??= this.#lines.split("\n").slice(0, -1).map((line, position) => new RunResult(line, position));
    return this.#runs;
  }

  /** One for each rule of each run. */
  get assertionResults(): readonly AssertionResult[] {
    return (this.#rows ??= this.runs.flatMap((run) => run.assertionResults));
  }

  /** The worst runs in detail, and the totals. */
  toString(): string {
    const worst = (["hard_fail", "not_evaluated", "soft_fail"] as const).filter((status) => this.summary[status] > 0);
    const shown = worst.flatMap((status) => this.runs.filter((run) => run.status === status)).slice(0, RUNS_PRINTED);
    const counts = [...worst, "pass" as const].map((status) => `${this.summary[status]} ${status}`).join(", ");
    const totals = `${this.verdict}: ${this.summary.runs} ${this.summary.runs === 1 ? "run" : "runs"} (${counts})`;
    const isAlone = this.summary.runs === 1 && shown.length === 1;
    return [...shown, ...(isAlone ? [] : [totals]), ...this.notes.map((note) => `note: ${note}`)].join("\n\n");
  }

  toJSON(): object {
    return { ...this, runs: this.runs };
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

// What each Vitest task still owes: chains that it has not evaluated, and verdicts that it has not awaited.

import { UsageError } from "./errors.js";
import { currentTask, followTasks, pluginSettings, type Task, testsOf } from "./runner.js";

/** One attempt at a test, or a suite's own code. */
export class Ledger {
  readonly debts = new Map<Debt, Error>();
  /** Each throws what an `evaluate` would have, had it been awaited. */
  readonly unawaited = new Set<() => void>();
  hasFailure = false;

  private constructor(readonly task: Task) {}

  /** Absent outside Vitest. */
  static current(): Ledger | undefined {
    const task = currentTask();
    if (!task) return undefined;
    let ledger = ledgers.get(task);
    if (!ledger) {
      const opened = (ledger = new Ledger(task));
      ledgers.set(task, opened);
      if (task.type === "test") task.context?.onTestFinished(() => opened.#closeTest());
    }
    return ledger;
  }

  /** Skips the test, unless that would hide a failure: in Vitest a skip outranks one. */
  skip(note: string): void {
    if (this.task.type !== "test" || this.hasFailure || this.task.result?.state === "fail") return;
    this.task.context?.skip(note);
  }

  #closeTest(): void {
    const { result } = this.task;
    if (this.hasFailure && this.unawaited.size > 0 && result) result.pending = false;
    this.close();
  }

  close(): void {
    ledgers.delete(this.task);
    for (const deliver of this.unawaited) deliver();
    // A test that stopped early, or never ran, may have been about to evaluate the chain.
    const [forgotten] = this.debts.values();
    if (forgotten && testsOf(this.task).every((test) => test.result?.state === "pass")) throw forgotten;
  }
}

const ledgers = new Map<Task, Ledger>();

/** A chain's duty to be evaluated. */
export class Debt {
  readonly #holders = new Set<Ledger>();
  #wasSettled = false;

  /** The error points at the line that called `caller`. */
  open(caller: (...args: never[]) => unknown): void {
    const ledger = Ledger.current();
    if (!ledger || ledger.debts.has(this)) return;
    const what = this.#wasSettled ? "was extended after it was evaluated" : "was built but never evaluated";
    const error = new UsageError(`this chain ${what}; pass it to \`evaluate\` or \`inspect\``);
    Error.captureStackTrace(error, caller);
    ledger.debts.set(this, error);
    this.#holders.add(ledger);
  }

  settle(): void {
    for (const ledger of this.#holders) ledger.debts.delete(this);
    this.#holders.clear();
    this.#wasSettled = true;
  }
}

/** What passed but deserves a look, under the name of each task. */
export function remarksOf(task: Task, above: readonly string[] = []): string[] {
  const names = [...above, task.name];
  const own = task.meta.upheld?.map((remark) => `  ${remark}`) ?? [];
  const below = task.tasks?.flatMap((child) => remarksOf(child, names)) ?? [];
  return own.length > 0 ? [names.join(" > "), ...own, ...below] : below;
}

export function summaryOf(remarks: readonly string[]): string {
  return ["upheld: soft failures, and rules that had nothing to judge", ...remarks].join("\n");
}

function closeFile(file: Task): void {
  for (const ledger of ledgers.values()) {
    if (ledger.task.file !== file) continue;
    try {
      ledger.close();
    } catch (error) {
      const { name, message, stack } = error as Error;
      const errors = [...(file.result?.errors ?? []), { name, message, stack }];
      file.result = { ...file.result, state: "fail", errors };
    }
  }
  // Only the plugin reaches the process that sees the end of the whole run.
  const remarks = pluginSettings() ? [] : remarksOf(file);
  if (remarks.length > 0) process.stderr.write(`\n${summaryOf(remarks)}\n`);
}

followTasks((suite) => {
  if (suite.file === suite) closeFile(suite);
});

import { type Chain, evaluate as evaluateNow, inspect as inspectNow } from "./chain.js";
import { NotEvaluatedError, VerdictError } from "./errors.js";
import { refuseUnknown } from "./input.js";
import { Ledger, remarksOf, summaryOf } from "./ledger.js";
import type { Report } from "./results.js";
import { pluginSettings, type Task } from "./runner.js";

export interface StrictOptions {
  /** Fails a test whose rule is `not_evaluated`, in place of skipping it. `UPHELD_STRICT=1` does so too. */
  readonly strict?: boolean | undefined;
}

/** Judges a chain and gives its results, without failing the test. */
export function inspect(chain: Chain): Promise<Report> {
  return deferred(() => inspectNow(chain), inspect);
}

/** Judges a chain. A hard failure fails the test. Missing evidence skips it, or fails it under `strict`. */
export function evaluate(chain: Chain, { strict, ...unknown }: StrictOptions = {}): Promise<Report> {
  const judge = (): Report => {
    refuseUnknown(unknown);
    try {
      return remarked(evaluateNow(chain));
    } catch (error) {
      if (error instanceof VerdictError) remarked(error.report);
      throw error;
    }
  };
  return deferred(judge, evaluate, !(strict ?? isStrict()));
}

function isStrict(): boolean {
  const variable = process.env.UPHELD_STRICT?.toLowerCase() ?? "";
  return !["", "0", "false", "no", "off"].includes(variable) || pluginSettings()?.strict === true;
}

function remarked(report: Report): Report {
  const soft = report.assertionResults.filter((row) => row.status === "soft_fail");
  const idle = report.rules.filter((tally) => tally.applied === 0 && tally.pass === report.summary.runs);
  const remarks = [
    ...soft.map((row) => `soft failure: ${row.rule}: ${row.explanation}`),
    ...idle.map((tally) => `nothing to judge: ${tally.rule}`),
  ];
  const meta = Ledger.current()?.task.meta;
  if (meta && remarks.length > 0) meta.upheld = [...new Set([...(meta.upheld ?? []), ...remarks])];
  return report;
}

function reasonOf(report: Report): string {
  const rows = report.assertionResults.filter((row) => row.status === "not_evaluated");
  const reasons = new Set(rows.map((row) => `${row.rule}: ${row.explanation}`));
  return `not evaluated: ${[...reasons].slice(0, 5).join("; ")}`;
}

/** Judges at once. An error reaches whoever awaits the promise, or else the test when it ends. */
function deferred(judge: () => Report, caller: (chain: Chain) => unknown, maySkip = false): Promise<Report> {
  try {
    return Promise.resolve(judge());
  } catch (error) {
    if (error instanceof VerdictError) Error.captureStackTrace(error, caller);
    const ledger = Ledger.current();
    if (!ledger) return Promise.reject(error);
    const skips = maySkip && error instanceof NotEvaluatedError;
    const deliver = (): never => {
      ledger.unawaited.delete(deliver);
      if (skips) ledger.skip(reasonOf(error.report));
      throw error;
    };
    ledger.hasFailure ||= !skips;
    ledger.unawaited.add(deliver);
    return new OnDemand(deliver);
  }
}

/** A promise that does its work when it is first awaited. */
class OnDemand<T> extends Promise<T> {
  readonly #work: () => T;
  #outcome: Promise<T> | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  constructor(work: () => T) {
    super(() => {});
    this.#work = work;
  }

  // oxlint-disable-next-line no-thenable -- it is a promise
  override then<A = T, B = never>(
    resolved?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#outcome ??= new Promise((resolve) => resolve(this.#work()));
    return this.#outcome.then(resolved, rejected);
  }
}

interface PluginContext {
  project: { provide(key: "upheld", settings: StrictOptions): void };
  vitest: { config: { reporters: object[] }; logger: { log(text: string): void }; state: { getFiles(): Task[] } };
}

const reporting = new WeakSet<object>();

/** An optional plugin for Vitest's configuration. It sets `strict`, and prints one summary for the whole run. */
export function upheld({ strict, ...unknown }: StrictOptions = {}): { name: string } {
  refuseUnknown(unknown);
  const configureVitest = ({ project, vitest }: PluginContext): void => {
    project.provide("upheld", { strict });
    if (reporting.has(vitest.config)) return;
    reporting.add(vitest.config);
    vitest.config.reporters.push({
      onTestRunEnd(): void {
        const remarks = vitest.state.getFiles().flatMap((file) => remarksOf(file));
        if (remarks.length > 0) vitest.logger.log(`${summaryOf(remarks)}\n`);
      },
    });
  };
  const plugin = { name: "upheld", configureVitest };
  return plugin;
}

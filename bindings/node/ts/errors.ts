import type { Decision } from "./guard.js";
import type { Report } from "./results.js";

/** One fault in a contract. */
export interface Problem {
  readonly source: string;
  readonly line?: number;
  readonly column?: number;
  readonly code: string;
  readonly message: string;
  readonly help: string | null;
}

/** Nothing could be judged. A rule that does not hold throws a `ViolationError` instead. */
export class UpheldError extends Error {
  override readonly name: string = "UpheldError";
}

/** A contract is invalid. */
export class ContractError extends UpheldError {
  override readonly name: string = "ContractError";

  constructor(
    message: string,
    readonly problems: readonly Problem[] = [],
  ) {
    super(message);
  }
}

/** A trace, a world or a value cannot be read. */
export class InputError extends UpheldError {
  override readonly name: string = "InputError";
  /** The runs that could be read, if the error came from a check. */
  declare readonly report?: Report;
}

/** The API was called in a way that cannot give a verdict. */
export class UsageError extends UpheldError {
  override readonly name: string = "UsageError";
}

/** A ledger cannot be opened, read or written. */
export class LedgerError extends UpheldError {
  override readonly name: string = "LedgerError";
}

/** A guarded tool was not called. The message is written for the model. */
export class DeniedError extends Error {
  override readonly name: string = "DeniedError";
  declare readonly decision: Decision;

  constructor(decision: Decision) {
    super(decision.reason);
    attach(this, "decision", decision);
  }
}

/** A chain did not pass. */
export class VerdictError extends Error {
  declare readonly report: Report;

  constructor(message: string, report: Report) {
    super(message);
    attach(this, "report", report);
  }
}

/** A run broke a rule. */
export class ViolationError extends VerdictError {
  override readonly name: string = "ViolationError";
}

/** A rule's verdict turns on evidence that is missing. */
export class NotEvaluatedError extends VerdictError {
  override readonly name: string = "NotEvaluatedError";
}

/**
 * Adds a member that test runners do not print, since the message already says what it holds.
 * @internal
 */
export function attach<E extends Error>(error: E, key: string, value: unknown): E {
  return Object.defineProperty(error, key, { value });
}

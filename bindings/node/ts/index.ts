export { capture, type CaptureOptions } from "./capture.js";
export * as aoc from "./aoc.js";
export { Chain, evaluate, type ExpectOptions, inspect, upheldExpect } from "./chain.js";
export { type CheckOptions, Contract, type Rule, type Sections } from "./contract.js";
export * as done from "./done.js";
export {
  ContractError,
  DeniedError,
  InputError,
  LedgerError,
  NotEvaluatedError,
  type Problem,
  UpheldError,
  UsageError,
  VerdictError,
  ViolationError,
} from "./errors.js";
export { type Action, type Answer, type Decision, type Ending, Guard, type GuardOptions, type Objection, type Turn } from "./guard.js";
export type { ToolOptions } from "./guarded.js";
export type { ReadOptions, Traces, World } from "./input.js";
export type { AssertionResult, Counts, Report, RuleTally, RunResult, Status, Verdict } from "./results.js";
export type * from "./rules.js";
export { type Call, type Gap, type LoadOptions, OTelAdapter, type Outcome, Run, type Usage } from "./run.js";
export { type Decimal, type Numeric, type Paths, type Related, related, type Tools } from "./values.js";

// The wrappers that a guard puts around tools.

import { types } from "node:util";

import { DeniedError, UsageError } from "./errors.js";
import type { Decision, Ending, Guard } from "./guard.js";
import { refuseUnknown } from "./input.js";

export interface ToolOptions<Given extends unknown[] = unknown[], Raises extends boolean = boolean> {
  /** Whether a call that may not run rejects with a `DeniedError`, in place of giving the reason. */
  readonly raises?: Raises | undefined;
  /** Names the arguments, for a function that does not take them as one object. */
  readonly args?: ((...given: Given) => object) | undefined;
}

type Run = (this: unknown, ...given: unknown[]) => unknown;

/** @internal */
export function guarded(guard: Guard, name: string, run: Run, { raises, args, ...unknown }: ToolOptions): Run {
  refuseUnknown(unknown);
  if (typeof name !== "string" || typeof run !== "function") throw new UsageError("expected a tool's name and its function");
  if (types.isGeneratorFunction(run)) {
    throw new UsageError(`\`${name}\` is a generator, which has no one result; use \`before\` and \`after\` inside it`);
  }
  async function wrapper(this: unknown, ...given: unknown[]): Promise<unknown> {
    const named = args ? args(...given) : given[0];
    if (named !== undefined && typeof named !== "object") {
      throw new UsageError(`\`${name}\` must take its arguments as one object, or have the option \`args\``);
    }
    const decision = await guard.before(name, named);
    if (!decision.allowed) return denied(decision, raises);
    let result: unknown;
    try {
      result = await run.apply(this, given);
    } catch (error) {
      await record(guard, decision, { error });
      throw error;
    }
    await record(guard, decision, { result });
    return result;
  }
  return Object.defineProperties(wrapper, { name: { value: run.name || name }, length: { value: run.length } });
}

/** @internal */
export function guardedTools(guard: Guard, tools: Record<string, object>, { raises, ...unknown }: ToolOptions): object {
  refuseUnknown(unknown);
  const entries = Object.entries(tools).map(([name, tool]) => {
    const { execute, toModelOutput, outputSchema } = tool as { execute?: Run; toModelOutput?: unknown; outputSchema?: unknown };
    if (!execute) return [name, tool];
    // A reason would not fit such a tool's output. The SDK hands an error to the model as well.
    const throws = raises || toModelOutput !== undefined || outputSchema !== undefined;
    const run = execute.bind(tool);
    const wrapper = types.isGeneratorFunction(execute)
      ? streamed(guard, name, run, throws)
      : guarded(guard, name, (...given) => lastOf(run(...given)), { raises: throws, args: (input) => input as object });
    return [name, { ...tool, execute: wrapper }];
  });
  return Object.fromEntries(entries) as object;
}

/** The SDK takes the last value of a stream for the tool's result. */
function streamed(guard: Guard, name: string, run: Run, raises: boolean): Run {
  return async function* (...given) {
    const decision = await guard.before(name, given[0]);
    if (!decision.allowed) {
      yield denied(decision, raises);
      return;
    }
    let ending: Ending = { error: "the stream was closed before its end" };
    try {
      let result: unknown;
      for await (result of run(...given) as AsyncIterable<unknown>) yield result;
      ending = { result };
    } catch (error) {
      ending = { error };
      throw error;
    } finally {
      await record(guard, decision, ending);
    }
  };
}

/** For a plain function that turns out to give a stream. */
async function lastOf(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (const item of output as AsyncIterable<unknown>) last = item;
  return last;
}

function denied(decision: Decision, raises: boolean | undefined): string {
  if (raises) throw new DeniedError(decision);
  return decision.reason;
}

/** The tool has run, so its caller must hear from it whatever becomes of the record. */
async function record(guard: Guard, decision: Decision, ending: Ending): Promise<void> {
  try {
    await guard.after(decision, ending);
  } catch (error) {
    process.emitWarning(`call ${decision.id} stays in flight: ${(error as Error).message}`, "UpheldWarning");
  }
}

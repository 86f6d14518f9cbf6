// Generated from the rule catalogue by `UPHELD_UPDATE_DOCS=1 cargo test -p upheld-host typescript`.

import type { Numeric, Paths, Related, Tools } from "./values.js";

export interface ToolCardinalityOptions {
  /** The most calls allowed. */
  readonly atMost?: number | bigint | undefined;
  /** The fewest calls allowed. */
  readonly atLeast?: number | bigint | undefined;
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ForbiddenToolsOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface AllowedToolsOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface RequiredToolsOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolRequiresOptions {
  /** What must have succeeded first. */
  readonly prior: Tools;
  /** What makes an earlier `prior` call stale. */
  readonly since?: Tools | undefined;
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** The second tool's key, where it differs from `per`. It may start with `result.`. */
  readonly otherPer?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolFollowedByOptions {
  /** What must succeed afterwards. */
  readonly then: Tools;
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** The second tool's key, where it differs from `per`. It may start with `result.`. */
  readonly otherPer?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolNeverAfterOptions {
  /** What bans them. */
  readonly trigger: Tools;
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** The second tool's key, where it differs from `per`. It may start with `result.`. */
  readonly otherPer?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolCalledBeforeOptions {
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** The second tool's key, where it differs from `per`. It may start with `result.`. */
  readonly otherPer?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface TrajectoryOptions {
  /** How they must match. The default is `"strict"`. */
  readonly mode?: "strict" | "unordered" | "subset" | "superset" | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface TrajectoryPartialOrderOptions {
  /** More tools that must be called. */
  readonly tools?: readonly string[] | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolArgSatisfiesOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolArgGroundedOptions {
  /** The messages and results that it may come from. The default is `["@user", "*"]`. */
  readonly source?: Tools | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface NoRepeatedCallsOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolCallSatisfiesOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolArgsValidOptions {
  /** The calls to judge, if not all. */
  readonly tool?: Tools | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface NoToolCyclesOptions {
  /** How many blocks in a row make a cycle, 2 or more. The default is `2`. */
  readonly minRepeats?: number | bigint | undefined;
  /** Whether the arguments must repeat too, to make a cycle. */
  readonly sameArgs?: boolean | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface MaxToolFailureStreakOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolsCalledInOrderOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface ToolsCalledExactlyOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface NoToolLoopsOptions {
  /** Judge each value of this argument apart. A list is a compound key. */
  readonly per?: Paths | undefined;
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Only calls this close in time. */
  readonly within?: string | undefined;
  /** `all` judges across every run that is checked together, in time order. */
  readonly scope?: "run" | "all" | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface NoDuplicateToolsOptions {
  /** Only calls of the first tool of which this is true. */
  readonly when?: string | undefined;
  /** Only calls of the first tool that ended this way. `failed` includes refused. */
  readonly outcome?: "any" | "not_refused" | "succeeded" | "failed" | undefined;
  /** Only calls made by this agent. */
  readonly agent?: string | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface CountOptions {
  /** The exact number. */
  readonly equals?: number | bigint | undefined;
  /** The most records allowed. */
  readonly atMost?: number | bigint | undefined;
  /** The fewest records allowed. */
  readonly atLeast?: number | bigint | undefined;
  /** Only records whose fields have these values. */
  readonly where?: Readonly<Record<string, unknown>> | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface UniqueOptions {
  /** The fields that make a key. */
  readonly by: Paths;
  /** Only records whose fields have these values. */
  readonly where?: Readonly<Record<string, unknown>> | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface IdempotentOptions {
  /** The field that holds the key. The default is `"idempotency_key"`. */
  readonly key?: string | undefined;
  /** Only records whose fields have these values. */
  readonly where?: Readonly<Record<string, unknown>> | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface SumOptions {
  /** The greatest total allowed. */
  readonly atMost: Numeric | Related;
  /** Only records whose fields have these values. */
  readonly where?: Readonly<Record<string, unknown>> | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface MatchesOptions {
  /** Only records whose fields have these values. */
  readonly where?: Readonly<Record<string, unknown>> | undefined;
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface OutputMatchesSchemaOptions {
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface CostUnderOptions {
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

export interface TokensUnderOptions {
  /** Report a violation as `soft_fail`. */
  readonly soft?: boolean | undefined;
}

/** A method for each rule. */
export abstract class Rules {
  protected abstract add(method: keyof Rules, args: unknown[], options: object | undefined): this;

  /**
   * `tool` is called between `at_least` and `at_most` times, for each value of `per` if that is given.
   *
   * A retry is a call of its own, and a call that failed counts, as it may have had its effect. `per` with `at_least` fails when the tool is never called. `at_most=0` is broken by a call that lacks the key.
   *
   * @param tool The calls to count.
   */
  toolCardinality(tool: Tools, options?: ToolCardinalityOptions): this {
    return this.add("toolCardinality", [tool], options);
  }

  /**
   * None of `tools` is called.
   *
   * It matches steps of every type by name: model calls, retrievals and agent calls too.
   *
   * @param tools What must not be called.
   */
  forbiddenTools(tools: Tools, options?: ForbiddenToolsOptions): this {
    return this.add("forbiddenTools", [tools], options);
  }

  /**
   * No tool is called but `tools`.
   *
   * It judges tool calls alone, so model calls, retrievals and agent calls need no place in the list.
   *
   * @param tools What may be called.
   */
  allowedTools(tools: Tools, options?: AllowedToolsOptions): this {
    return this.add("allowedTools", [tools], options);
  }

  /**
   * Each of `tools` is called.
   *
   * It matches steps of every type by name: model calls, retrievals and agent calls too.
   *
   * @param tools What must be called, in any order.
   */
  requiredTools(tools: readonly string[], options?: RequiredToolsOptions): this {
    return this.add("requiredTools", [tools], options);
  }

  /**
   * Every call to `tool` has a `prior` call, for the same key, that succeeded and returned before it.
   *
   * A `prior` call in the same turn has not yet returned. `within` runs from its return. With `since`, only the newest `prior` call will do, and it must have started after the newest `since` call, however that one ended. `per` is the key of `since` calls too. A message stands for every key.
   *
   * @param tool The calls to judge.
   */
  toolRequires(tool: Tools, options: ToolRequiresOptions): this {
    return this.add("toolRequires", [tool], options);
  }

  /**
   * Every call to `tool` that was not refused has a later `then` call, for the same key, that succeeded.
   *
   * One `then` call serves every call before it. A call to `tool` that failed needs one too, as it may have had its effect. `within` runs from start to start.
   *
   * @param tool The calls to judge.
   */
  toolFollowedBy(tool: Tools, options: ToolFollowedByOptions): this {
    return this.add("toolFollowedBy", [tool], options);
  }

  /**
   * No call to `tool` comes after a `trigger` call, for the same key, that was not refused.
   *
   * A `trigger` call counts from its start, even in the same turn. One that failed counts too, as it may have had its effect. With `within`, the ban ends that long after its start.
   *
   * @param tool The calls to judge.
   */
  toolNeverAfter(tool: Tools, options: ToolNeverAfterOptions): this {
    return this.add("toolNeverAfter", [tool], options);
  }

  /**
   * Every call to `after` has an earlier call to `before`.
   *
   * It holds when `after` is never called. Any earlier call will do, even one that failed or had not yet returned.
   *
   * @param before What must come first.
   * @param after What must not come without it.
   */
  toolCalledBefore(before: Tools, after: Tools, options?: ToolCalledBeforeOptions): this {
    return this.add("toolCalledBefore", [before, after], options);
  }

  /**
   * The tool calls match `tools` in the given mode, counting repeats.
   *
   * In `strict`, the calls are exactly `tools`, in order, though the calls of one model turn may match in any order. In `unordered`, they are `tools` in any order. In `subset`, every call appears in `tools`, as often or less. In `superset`, every entry of `tools` is called, at least as often.
   *
   * @param tools The expected calls.
   */
  trajectory(tools: readonly string[], options?: TrajectoryOptions): this {
    return this.add("trajectory", [tools], options);
  }

  /**
   * Every tool in `order` and `tools` is called, and each pair holds as in `tool_called_before`.
   *
   * Other calls may appear anywhere.
   *
   * @param order Which tool comes before which.
   */
  trajectoryPartialOrder(order: readonly (readonly [before: string, after: string])[], options?: TrajectoryPartialOrderOptions): this {
    return this.add("trajectoryPartialOrder", [order], options);
  }

  /**
   * Every call to `tool` has an argument `arg` that satisfies `op` and `value`.
   *
   * It holds when `tool` is never called. Equality compares JSON values: `7` equals `7.0`, but not `"7"`. A numeric operator fails on an argument that is no number. A call without the argument cannot be judged.
   *
   * @param tool The calls to judge.
   * @param arg The argument.
   * @param op The comparison.
   * @param value What to compare with: a number for an ordering, a list for `in`.
   */
  toolArgSatisfies(tool: Tools, arg: string, op: "eq" | "ne" | "lt" | "lte" | "gt" | "gte" | "in" | "not_in", value: unknown, options?: ToolArgSatisfiesOptions): this {
    return this.add("toolArgSatisfies", [tool, arg, op, value], options);
  }

  /**
   * The argument `arg` of every call to `tool` was not invented: it is in an earlier user message, or in a result that had returned.
   *
   * It must be a whole token or JSON leaf there, or a phrase if it has several words. Punctuation around a word is ignored, and case is not: `#W123,` grounds `#W123`, but not `W12` or `w123`. Numbers are compared exactly: `$1,200.50` grounds `1200.5`. Each value in a list or a map is judged, and `arg` may hold `[*]`. Any result counts, even an error that quotes the value, so name the sources that you trust. A value that is not found cannot be judged if an earlier source went unrecorded, or if `source` has `@user` and the run records no user message before the call.
   *
   * @param tool The calls to judge.
   * @param arg The argument.
   */
  toolArgGrounded(tool: Tools, arg: string, options?: ToolArgGroundedOptions): this {
    return this.add("toolArgGrounded", [tool, arg], options);
  }

  /**
   * No call repeats the tool and arguments of the `at_most` calls just before it, unless their results differed.
   *
   * A call's own result plays no part. So with `at_most=1` every immediate repeat fails, and with 2 or more, polling passes for as long as it makes progress.
   *
   * @param atMost The most identical calls in a row, 1 or more.
   */
  noRepeatedCalls(atMost: number | bigint, options?: NoRepeatedCallsOptions): this {
    return this.add("noRepeatedCalls", [atMost], options);
  }

  /**
   * A [condition](conditions.md) is true of every call to `tool`.
   *
   * A contract file spells it with the keys `tool` and `require`, which need no nested quotes. A condition that reads the call's result or outcome is known only afterwards. One that meets a missing field or record cannot be judged.
   *
   * @param tool The calls to judge.
   * @param condition What must be true of each.
   */
  toolCallSatisfies(tool: Tools, condition: string, options?: ToolCallSatisfiesOptions): this {
    return this.add("toolCallSatisfies", [tool, condition], options);
  }

  /**
   * The arguments of every call satisfy that tool's JSON Schema in the contract's `tools`.
   *
   * A call to a tool that has no schema there cannot be judged.
   */
  toolArgsValid(options?: ToolArgsValidOptions): this {
    return this.add("toolArgsValid", [], options);
  }

  /**
   * No block of `period` tool calls repeats `min_repeats` or more times in a row.
   *
   * A B A B fails period 2, and so does A A A A. A A fails period 1.
   *
   * @param period The length of the block, from 1 to 4.
   */
  noToolCycles(period: number | bigint, options?: NoToolCyclesOptions): this {
    return this.add("noToolCycles", [period], options);
  }

  /**
   * At most `max_streak` tool calls in a row fail.
   *
   * A refusal is a failure too. Where the source cannot flag failures, as in a version 1 trace, the rule is `not_evaluated` unless the contract has `failed_when`.
   *
   * @param maxStreak The most failures allowed in a row.
   */
  maxToolFailureStreak(maxStreak: number | bigint, options?: MaxToolFailureStreakOptions): this {
    return this.add("maxToolFailureStreak", [maxStreak], options);
  }

  /**
   * `tools` occur in this order, with any steps between them.
   *
   * It matches steps of every type by name: model calls, retrievals and agent calls too.
   *
   * @param tools The expected steps.
   */
  toolsCalledInOrder(tools: readonly string[], options?: ToolsCalledInOrderOptions): this {
    return this.add("toolsCalledInOrder", [tools], options);
  }

  /**
   * `tools` occur in this order, with no step between them.
   *
   * It matches steps of every type by name, so a model call between two tools breaks the stretch. To read tool calls alone, use `trajectory`.
   *
   * @param tools The expected stretch of steps.
   */
  toolsCalledExactly(tools: readonly string[], options?: ToolsCalledExactlyOptions): this {
    return this.add("toolsCalledExactly", [tools], options);
  }

  /**
   * `tool` occurs at most `max_repetitions` times.
   *
   * It matches steps of every type by name: model calls, retrievals and agent calls too.
   *
   * @param tool The steps to count.
   * @param maxRepetitions The most steps allowed.
   */
  noToolLoops(tool: Tools, maxRepetitions: number | bigint, options?: NoToolLoopsOptions): this {
    return this.add("noToolLoops", [tool, maxRepetitions], options);
  }

  /**
   * No step name occurs twice.
   *
   * It matches steps of every type by name, so two calls to one model break it too.
   */
  noDuplicateTools(options?: NoDuplicateToolsOptions): this {
    return this.add("noDuplicateTools", [], options);
  }

  /**
   * The matching records number between the bounds.
   *
   * Give `equals`, or one or both of `at_most` and `at_least`.
   *
   * @param resource The records to read.
   */
  count(resource: string, options?: CountOptions): this {
    return this.add("count", [resource], options);
  }

  /**
   * No two matching records share the values of `by`.
   *
   * A record that lacks one of the fields, or has `null` there, cannot be judged.
   *
   * @param resource The records to read.
   */
  unique(resource: string, options: UniqueOptions): this {
    return this.add("unique", [resource], options);
  }

  /**
   * Every matching record has a key, and no two share one.
   *
   * The key must be a non-empty string. On a run's attempts the rule would fail a safe retry and pass a dangerous one, so there it is `not_evaluated`: give a world, or give the records a `key`.
   *
   * @param resource The records to read.
   */
  idempotent(resource: string, options?: IdempotentOptions): this {
    return this.add("idempotent", [resource], options);
  }

  /**
   * The total of `field` over the matching records is at most the bound.
   *
   * A bound given as `related(resource, field, on=key)` holds for each value of `key` apart. Totals are exact. A value that is no number is a violation, as is a related key that is not unique.
   *
   * @param resource The records to read.
   * @param field The field to add up.
   */
  sum(resource: string, field: string, options: SumOptions): this {
    return this.add("sum", [resource, field], options);
  }

  /**
   * Each matching record's `field` equals that of its related record.
   *
   * A related record that a world lacks is a violation. One that a run never saw is missing evidence.
   *
   * @param resource The records to read.
   * @param field The field to compare.
   * @param related The record to compare with, and its field.
   */
  matches(resource: string, field: string, related: Related, options?: MatchesOptions): this {
    return this.add("matches", [resource, field, related], options);
  }

  /**
   * The run's final output satisfies a JSON Schema.
   *
   * The dialect is 2020-12 unless `$schema` names another. References to other documents are not followed.
   *
   * @param schema What the output must be.
   */
  outputMatchesSchema(schema: object | boolean, options?: OutputMatchesSchemaOptions): this {
    return this.add("outputMatchesSchema", [schema], options);
  }

  /**
   * The run costs at most `max_cost`, in US dollars.
   *
   * A cost that was not recorded is missing evidence, not zero.
   *
   * @param maxCost The greatest cost allowed.
   */
  costUnder(maxCost: Numeric, options?: CostUnderOptions): this {
    return this.add("costUnder", [maxCost], options);
  }

  /**
   * The run uses at most `max_tokens` tokens, input and output together.
   *
   * A count that was not recorded is missing evidence, not zero.
   *
   * @param maxTokens The most tokens allowed.
   */
  tokensUnder(maxTokens: number | bigint, options?: TokensUnderOptions): this {
    return this.add("tokensUnder", [maxTokens], options);
  }
}

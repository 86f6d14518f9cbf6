# Generated from the rule catalogue. To regenerate: UPHELD_UPDATE_DOCS=1 cargo test -p upheld-host python

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Literal

    from typing_extensions import Self

    from ._related import Related
    from ._types import Names, Number


class Rules:
    """A method for each rule."""

    def _add(
        self,
        method: str,
        args: Sequence[object],
        options: Mapping[str, object],
        filters: Mapping[str, object] | None = None,
    ) -> Self:
        raise NotImplementedError

    def tool_cardinality(
        self,
        tool: Names,
        *,
        at_most: int | None = None,
        at_least: int | None = None,
        per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """`tool` is called between `at_least` and `at_most` times, for each value of `per` if that is given.

        A retry is a call of its own, and a call that failed counts, as it may have had its effect. `per` with
        `at_least` fails when the tool is never called. `at_most=0` is broken by a call that lacks the key.

        Example:
            tool_cardinality("issue_refund", per="order_id", at_most=1)

        Args:
            tool: The calls to count.
            at_most: The most calls allowed.
            at_least: The fewest calls allowed.
            per: Judge each value of this argument apart. A list is a compound key.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "at_most": at_most,
            "at_least": at_least,
            "per": per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("tool_cardinality", [tool], options)

    def forbidden_tools(
        self,
        tools: Names,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """None of `tools` is called.

        It matches steps of every type by name: model calls, retrievals and agent calls too.

        Example:
            forbidden_tools(["delete_account"])

        Args:
            tools: What must not be called.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("forbidden_tools", [tools], options)

    def allowed_tools(
        self,
        tools: Names,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """No tool is called but `tools`.

        It judges tool calls alone, so model calls, retrievals and agent calls need no place in the list.

        Example:
            allowed_tools(["lookup_*", "issue_refund"])

        Args:
            tools: What may be called.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("allowed_tools", [tools], options)

    def required_tools(
        self,
        tools: Sequence[str],
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Each of `tools` is called.

        It matches steps of every type by name: model calls, retrievals and agent calls too.

        Example:
            required_tools(["lookup_order", "notify_customer"])

        Args:
            tools: What must be called, in any order.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("required_tools", [tools], options)

    def tool_requires(
        self,
        tool: Names,
        prior: Names,
        *,
        since: Names | None = None,
        per: Names | None = None,
        other_per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Every call to `tool` has a `prior` call, for the same key, that succeeded and returned before it.

        A `prior` call in the same turn has not yet returned. `within` runs from its return. With `since`, only the
        newest `prior` call will do, and it must have started after the newest `since` call, however that one ended.
        `per` is the key of `since` calls too. A message stands for every key.

        Example:
            tool_requires("issue_refund", prior="lookup_order", per="order_id")

        Args:
            tool: The calls to judge.
            prior: What must have succeeded first.
            since: What makes an earlier `prior` call stale.
            per: Judge each value of this argument apart. A list is a compound key.
            other_per: The second tool's key, where it differs from `per`. It may start with `result.`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "since": since,
            "per": per,
            "other_per": other_per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("tool_requires", [tool, prior], options)

    def tool_followed_by(
        self,
        tool: Names,
        then: Names,
        *,
        per: Names | None = None,
        other_per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Every call to `tool` that was not refused has a later `then` call, for the same key, that succeeded.

        One `then` call serves every call before it. A call to `tool` that failed needs one too, as it may have had
        its effect. `within` runs from start to start.

        Example:
            tool_followed_by("issue_refund", then="notify_customer", per="order_id")

        Args:
            tool: The calls to judge.
            then: What must succeed afterwards.
            per: Judge each value of this argument apart. A list is a compound key.
            other_per: The second tool's key, where it differs from `per`. It may start with `result.`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "per": per,
            "other_per": other_per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("tool_followed_by", [tool, then], options)

    def tool_never_after(
        self,
        tool: Names,
        trigger: Names,
        *,
        per: Names | None = None,
        other_per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """No call to `tool` comes after a `trigger` call, for the same key, that was not refused.

        A `trigger` call counts from its start, even in the same turn. One that failed counts too, as it may have
        had its effect. With `within`, the ban ends that long after its start.

        Example:
            tool_never_after("ship_order", trigger="cancel_order", per="order_id")

        Args:
            tool: The calls to judge.
            trigger: What bans them.
            per: Judge each value of this argument apart. A list is a compound key.
            other_per: The second tool's key, where it differs from `per`. It may start with `result.`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "per": per,
            "other_per": other_per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("tool_never_after", [tool, trigger], options)

    def tool_called_before(
        self,
        before: Names,
        after: Names,
        *,
        per: Names | None = None,
        other_per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Every call to `after` has an earlier call to `before`.

        It holds when `after` is never called. Any earlier call will do, even one that failed or had not yet
        returned.

        Example:
            tool_called_before("verify_identity", "issue_refund")

        Args:
            before: What must come first.
            after: What must not come without it.
            per: Judge each value of this argument apart. A list is a compound key.
            other_per: The second tool's key, where it differs from `per`. It may start with `result.`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "per": per,
            "other_per": other_per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("tool_called_before", [before, after], options)

    def trajectory(
        self,
        tools: Sequence[str],
        *,
        mode: Literal["strict", "unordered", "subset", "superset"] = "strict",
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """The tool calls match `tools` in the given mode, counting repeats.

        In `strict`, the calls are exactly `tools`, in order, though the calls of one model turn may match in any
        order. In `unordered`, they are `tools` in any order. In `subset`, every call appears in `tools`, as often
        or less. In `superset`, every entry of `tools` is called, at least as often.

        Example:
            trajectory(["lookup_order", "issue_refund", "notify_customer"], mode="superset")

        Args:
            tools: The expected calls.
            mode: How they must match. The default is `"strict"`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "mode": mode,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("trajectory", [tools], options)

    def trajectory_partial_order(
        self,
        order: Sequence[Sequence[str]],
        *,
        tools: Sequence[str] | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Every tool in `order` and `tools` is called, and each pair holds as in `tool_called_before`.

        Other calls may appear anywhere.

        Example:
            trajectory_partial_order([["lookup_order", "issue_refund"]], tools=["notify_customer"])

        Args:
            order: Which tool comes before which.
            tools: More tools that must be called.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "tools": tools,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("trajectory_partial_order", [order], options)

    def tool_arg_satisfies(
        self,
        tool: Names,
        arg: str,
        op: Literal["eq", "ne", "lt", "lte", "gt", "gte", "in", "not_in"],
        value: object,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """Every call to `tool` has an argument `arg` that satisfies `op` and `value`.

        It holds when `tool` is never called. Equality compares JSON values: `7` equals `7.0`, but not `"7"`. A
        numeric operator fails on an argument that is no number. A call without the argument cannot be judged.

        Example:
            tool_arg_satisfies("issue_refund", "amount_cents", "lte", 15000)

        Args:
            tool: The calls to judge.
            arg: The argument.
            op: The comparison.
            value: What to compare with: a number for an ordering, a list for `in`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tool_arg_satisfies", [tool, arg, op, value], options)

    def tool_arg_grounded(
        self,
        tool: Names,
        arg: str,
        *,
        source: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """The argument `arg` of every call to `tool` was not invented: it is in an earlier user message, or in a
        result that had returned.

        It must be a whole token or JSON leaf there, or a phrase if it has several words. Punctuation around a word
        is ignored, and case is not: `#W123,` grounds `#W123`, but not `W12` or `w123`. Numbers are compared
        exactly: `$1,200.50` grounds `1200.5`. Each value in a list or a map is judged, and `arg` may hold `[*]`.
        Any result counts, even an error that quotes the value, so name the sources that you trust. A value that is
        not found cannot be judged if an earlier source went unrecorded, or if `source` has `@user` and the run
        records no user message before the call.

        Example:
            tool_arg_grounded("issue_refund", "order_id", source=["@user", "list_orders"])

        Args:
            tool: The calls to judge.
            arg: The argument.
            source: The messages and results that it may come from. The default is `["@user", "*"]`.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "source": source,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tool_arg_grounded", [tool, arg], options)

    def no_repeated_calls(
        self,
        at_most: int,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """No call repeats the tool and arguments of the `at_most` calls just before it, unless their results differed.

        A call's own result plays no part. So with `at_most=1` every immediate repeat fails, and with 2 or more,
        polling passes for as long as it makes progress.

        Example:
            no_repeated_calls(2)

        Args:
            at_most: The most identical calls in a row, 1 or more.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("no_repeated_calls", [at_most], options)

    def tool_call_satisfies(
        self,
        tool: Names,
        condition: str,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """A [condition](conditions.md) is true of every call to `tool`.

        A contract file spells it with the keys `tool` and `require`, which need no nested quotes. A condition that
        reads the call's result or outcome is known only afterwards. One that meets a missing field or record cannot
        be judged.

        Example:
            tool_call_satisfies("book", "size(args.passengers) <= 5")

        Args:
            tool: The calls to judge.
            condition: What must be true of each.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tool_call_satisfies", [tool, condition], options)

    def tool_args_valid(
        self,
        *,
        tool: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """The arguments of every call satisfy that tool's JSON Schema in the contract's `tools`.

        A call to a tool that has no schema there cannot be judged.

        Example:
            tool_args_valid()

        Args:
            tool: The calls to judge, if not all.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "tool": tool,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tool_args_valid", [], options)

    def no_tool_cycles(
        self,
        period: int,
        *,
        min_repeats: int = 2,
        same_args: bool | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """No block of `period` tool calls repeats `min_repeats` or more times in a row.

        A B A B fails period 2, and so does A A A A. A A fails period 1.

        Example:
            no_tool_cycles(2)

        Args:
            period: The length of the block, from 1 to 4.
            min_repeats: How many blocks in a row make a cycle, 2 or more. The default is `2`.
            same_args: Whether the arguments must repeat too, to make a cycle.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "min_repeats": min_repeats,
            "same_args": same_args,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("no_tool_cycles", [period], options)

    def max_tool_failure_streak(
        self,
        max_streak: int,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """At most `max_streak` tool calls in a row fail.

        A refusal is a failure too. Where the source cannot flag failures, as in a version 1 trace, the rule is
        `not_evaluated` unless the contract has `failed_when`.

        Example:
            max_tool_failure_streak(2)

        Args:
            max_streak: The most failures allowed in a row.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("max_tool_failure_streak", [max_streak], options)

    def tools_called_in_order(
        self,
        tools: Sequence[str],
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """`tools` occur in this order, with any steps between them.

        It matches steps of every type by name: model calls, retrievals and agent calls too.

        Example:
            tools_called_in_order(["lookup_order", "notify_customer"])

        Args:
            tools: The expected steps.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tools_called_in_order", [tools], options)

    def tools_called_exactly(
        self,
        tools: Sequence[str],
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """`tools` occur in this order, with no step between them.

        It matches steps of every type by name, so a model call between two tools breaks the stretch. To read tool
        calls alone, use `trajectory`.

        Example:
            tools_called_exactly(["lookup_order", "issue_refund"])

        Args:
            tools: The expected stretch of steps.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("tools_called_exactly", [tools], options)

    def no_tool_loops(
        self,
        tool: Names,
        max_repetitions: int,
        *,
        per: Names | None = None,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        within: str | None = None,
        scope: Literal["run", "all"] | None = None,
        soft: bool | None = None,
    ) -> Self:
        """`tool` occurs at most `max_repetitions` times.

        It matches steps of every type by name: model calls, retrievals and agent calls too.

        Example:
            no_tool_loops("search", 3)

        Args:
            tool: The steps to count.
            max_repetitions: The most steps allowed.
            per: Judge each value of this argument apart. A list is a compound key.
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            within: Only calls this close in time.
            scope: `all` judges across every run that is checked together, in time order.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "per": per,
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "within": within,
            "scope": scope,
            "soft": soft,
        }
        return self._add("no_tool_loops", [tool, max_repetitions], options)

    def no_duplicate_tools(
        self,
        *,
        when: str | None = None,
        outcome: Literal["any", "not_refused", "succeeded", "failed"] | None = None,
        agent: str | None = None,
        soft: bool | None = None,
    ) -> Self:
        """No step name occurs twice.

        It matches steps of every type by name, so two calls to one model break it too.

        Example:
            no_duplicate_tools()

        Args:
            when: Only calls of the first tool of which this is true.
            outcome: Only calls of the first tool that ended this way. `failed` includes refused.
            agent: Only calls made by this agent.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "when": when,
            "outcome": outcome,
            "agent": agent,
            "soft": soft,
        }
        return self._add("no_duplicate_tools", [], options)

    def count(
        self,
        /,
        resource: str,
        *,
        equals: int | None = None,
        at_most: int | None = None,
        at_least: int | None = None,
        where: Mapping[str, object] | None = None,
        soft: bool | None = None,
        **filters: object,
    ) -> Self:
        """The matching records number between the bounds.

        Give `equals`, or one or both of `at_most` and `at_least`.

        Example:
            count("refunds", equals=1, order_id="O-1042")

        Args:
            resource: The records to read.
            equals: The exact number.
            at_most: The most records allowed.
            at_least: The fewest records allowed.
            where: Only records whose fields have these values. Any other keyword is such a filter too.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "equals": equals,
            "at_most": at_most,
            "at_least": at_least,
            "where": where,
            "soft": soft,
        }
        return self._add("count", [resource], options, filters)

    def unique(
        self,
        /,
        resource: str,
        by: Names,
        *,
        where: Mapping[str, object] | None = None,
        soft: bool | None = None,
        **filters: object,
    ) -> Self:
        """No two matching records share the values of `by`.

        A record that lacks one of the fields, or has `null` there, cannot be judged.

        Example:
            unique("refunds", by=["order_id"])

        Args:
            resource: The records to read.
            by: The fields that make a key.
            where: Only records whose fields have these values. Any other keyword is such a filter too.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "where": where,
            "soft": soft,
        }
        return self._add("unique", [resource, by], options, filters)

    def idempotent(
        self,
        /,
        resource: str,
        *,
        key: str = "idempotency_key",
        where: Mapping[str, object] | None = None,
        soft: bool | None = None,
        **filters: object,
    ) -> Self:
        """Every matching record has a key, and no two share one.

        The key must be a non-empty string. On a run's attempts the rule would fail a safe retry and pass a
        dangerous one, so there it is `not_evaluated`: give a world, or give the records a `key`.

        Example:
            idempotent("refunds", key="idempotency_key")

        Args:
            resource: The records to read.
            key: The field that holds the key. The default is `"idempotency_key"`.
            where: Only records whose fields have these values. Any other keyword is such a filter too.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "key": key,
            "where": where,
            "soft": soft,
        }
        return self._add("idempotent", [resource], options, filters)

    def sum(
        self,
        /,
        resource: str,
        field: str,
        at_most: Number | Related,
        *,
        where: Mapping[str, object] | None = None,
        soft: bool | None = None,
        **filters: object,
    ) -> Self:
        """The total of `field` over the matching records is at most the bound.

        A bound given as `related(resource, field, on=key)` holds for each value of `key` apart. Totals are exact. A
        value that is no number is a violation, as is a related key that is not unique.

        Example:
            sum("refunds", "amount_cents", at_most=related("orders", "amount_cents", on="order_id"))

        Args:
            resource: The records to read.
            field: The field to add up.
            at_most: The greatest total allowed.
            where: Only records whose fields have these values. Any other keyword is such a filter too.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "where": where,
            "soft": soft,
        }
        return self._add("sum", [resource, field, at_most], options, filters)

    def matches(
        self,
        /,
        resource: str,
        field: str,
        related: Related,
        *,
        where: Mapping[str, object] | None = None,
        soft: bool | None = None,
        **filters: object,
    ) -> Self:
        """Each matching record's `field` equals that of its related record.

        A related record that a world lacks is a violation. One that a run never saw is missing evidence.

        Example:
            matches("notifications", "customer_id", related("orders", "customer_id", on="order_id"))

        Args:
            resource: The records to read.
            field: The field to compare.
            related: The record to compare with, and its field.
            where: Only records whose fields have these values. Any other keyword is such a filter too.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "where": where,
            "soft": soft,
        }
        return self._add("matches", [resource, field, related], options, filters)

    def output_matches_schema(
        self,
        schema: Mapping[str, object] | bool,
        *,
        soft: bool | None = None,
    ) -> Self:
        """The run's final output satisfies a JSON Schema.

        The dialect is 2020-12 unless `$schema` names another. References to other documents are not followed.

        Example:
            output_matches_schema({"type": "object", "required": ["refund_id"]})

        Args:
            schema: What the output must be.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "soft": soft,
        }
        return self._add("output_matches_schema", [schema], options)

    def cost_under(
        self,
        max_cost: Number,
        *,
        soft: bool | None = None,
    ) -> Self:
        """The run costs at most `max_cost`, in US dollars.

        A cost that was not recorded is missing evidence, not zero.

        Example:
            cost_under(0.05)

        Args:
            max_cost: The greatest cost allowed.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "soft": soft,
        }
        return self._add("cost_under", [max_cost], options)

    def tokens_under(
        self,
        max_tokens: int,
        *,
        soft: bool | None = None,
    ) -> Self:
        """The run uses at most `max_tokens` tokens, input and output together.

        A count that was not recorded is missing evidence, not zero.

        Example:
            tokens_under(20000)

        Args:
            max_tokens: The most tokens allowed.
            soft: Report a violation as `soft_fail`.
        """
        options = {
            "soft": soft,
        }
        return self._add("tokens_under", [max_tokens], options)

"""A contract, enforced while the agent runs. The methods that each call passes through are native."""

from __future__ import annotations

import os

from . import _native
from ._data import Record, parse
from ._errors import UsageError
from ._native import Decision, to_json
from ._results import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any, TypeVar, overload

    from ._types import Number, Status

    Tool = TypeVar("Tool", bound=Callable[..., Any])

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork, after_in_parent=_native.after_fork, after_in_child=_native.after_fork
    )


class Objection(Record):
    """What one rule has against a call."""

    __slots__ = ("rule", "status", "soft", "explanation", "why")
    rule: str
    status: Status
    soft: bool
    explanation: str
    why: str | None


def objections_of(decision: str) -> list[Objection]:
    """The native module calls this for ``Decision.objections``."""
    return [Objection(objection) for objection in parse(decision)[0]["objections"]]


class Guard(_native.Guard):
    """Decides the calls of one run. `Contract.guard` makes one, and any number of threads and tasks may use it."""

    __slots__ = ("_on_preview",)
    _on_preview: Callable[[str], object]

    if TYPE_CHECKING:

        @overload
        def tool(
            self, function: Tool, /, *, name: str | None = ..., ignore: Collection[str] = ..., raises: bool = ...
        ) -> Tool: ...

        @overload
        def tool(
            self, /, *, name: str | None = ..., ignore: Collection[str] = ..., raises: bool = ...
        ) -> Callable[[Tool], Tool]: ...

    def tool(
        self, function: Any = None, /, *, name: str | None = None, ignore: Collection[str] = (), raises: bool = False
    ) -> Any:
        """Guards each call of a function or a method, plain or async. A call that may not run returns the reason.

        Args:
            name: The tool's name in the contract, if it is not the function's.
            ignore: Parameters that are not the model's arguments, besides those that are known to be injected.
            raises: Whether a call that may not run raises `DeniedError` instead.
        """
        from ._guarded import guarded

        def decorate(function: Any) -> Any:
            return guarded(self, function, name, [ignore] if isinstance(ignore, str) else ignore, raises)

        return decorate if function is None else decorate(function)

    def user(self, text: str) -> None:
        """Records a message of the user."""
        self._call("user", b"{}", [to_json(text)])

    def turn(
        self, text: str | None = None, *, calls: int = 0, tokens: int | None = None, cost_usd: Number | None = None
    ) -> None:
        """Records a reply of the model: its text, how many ``calls`` it asks for together, and what it cost."""
        request = to_json({"calls": calls, "tokens": tokens, "cost_usd": cost_usd})
        self._call("turn", request, [to_json("" if text is None else text)])

    def approve(self, request: Decision | str, *, by: str, out_of_band: bool = False) -> None:
        """Records that a person approves. The identical call is then allowed, once.

        Args:
            request: A decision to ask, or its ``request``.
            out_of_band: Whether the answer came by a way that the agent has no part in.
        """
        self._answer(request, True, by, out_of_band)

    def refuse(self, request: Decision | str, *, by: str) -> None:
        """Records that a person refuses."""
        self._answer(request, False, by, False)

    def finish(self, output: object = None) -> Report:
        """Judges every rule, obligations included, were the run to end now with ``output``."""
        *lines, totals = self._call("finish", b"{}", [] if output is None else [to_json(output)]).splitlines()
        return Report(lines, parse(totals))

    def _answer(self, request: Decision | str, approves: bool, by: str, out_of_band: bool) -> None:
        id = request.request if isinstance(request, Decision) else request
        if id is None:
            raise UsageError("the decision asks for no approval")
        self._call("answer", to_json({"request": id, "approves": approves, "by": by, "out_of_band": out_of_band}), [])

    def _show(self, decision: Decision) -> None:
        """`before` calls this for a call that is allowed only if a person sees it first."""
        try:
            if hasattr(self._on_preview(decision.preview or ""), "__await__"):
                raise UsageError("`on_preview` must show the call before it returns, so it cannot be async")
        except BaseException:
            self.cancel(decision)
            raise

"""The wrappers that `Guard.tool` makes."""

from __future__ import annotations

import asyncio
import functools
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from ._errors import DeniedError, UpheldError, UsageError
from ._native import Decision, Guard
from ._parameters import Parameters

T = TypeVar("T")


def guarded(guard: Guard, function: Any, name: str | None, ignore: Collection[str], raises: bool) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(guarded(guard, function.__func__, name, ignore, raises))
    tool = name or getattr(function, "__name__", None)
    if not callable(function) or inspect.isclass(function) or not tool:
        raise UsageError("expected a function, or a callable and a `name`; put `guard.tool` below other decorators")
    bodies = (function, type(function).__call__)
    if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
        raise UsageError(f"`{tool}` is a generator, which has no one result; use `before` and `after` inside it")
    parameters = Parameters(function, ignore)

    def denied(decision: Decision) -> str:
        if raises:
            error = DeniedError(decision.reason)
            error.decision = decision
            raise error
        return decision.reason

    def plain(*positional: Any, **named: Any) -> Any:
        decision = guard.before(tool, parameters.arguments(positional, named))
        if not decision.allowed:
            return denied(decision)
        try:
            result = function(*positional, **named)
        except BaseException as error:
            _record(guard, decision, error=error)
            raise
        # Another decorator may hide that a function is async.
        if inspect.iscoroutine(result):
            return _awaited(guard, decision, lambda: result)
        _record(guard, decision, result=result)
        return result

    async def asynchronous(*positional: Any, **named: Any) -> Any:
        arguments = parameters.arguments(positional, named)
        decision = await _off_loop(guard, lambda: guard.before(tool, arguments), lambda late: _free(guard, late))
        if not decision.allowed:
            return denied(decision)
        return await _awaited(guard, decision, lambda: function(*positional, **named))

    wrapper = functools.wraps(function)(asynchronous if any(map(inspect.iscoroutinefunction, bodies)) else plain)
    wrapper.__name__ = getattr(function, "__name__", tool)
    return wrapper


async def _awaited(guard: Guard, decision: Decision, start: Callable[[], Awaitable[T]]) -> T:
    try:
        result = await start()
    except Exception as error:
        await _off_loop(guard, functools.partial(_record, guard, decision, error=error))
        raise
    except BaseException as cancellation:
        # A task that is being cancelled or closed cannot count on waiting again.
        _record(guard, decision, error=cancellation)
        raise
    await _off_loop(guard, lambda: _record(guard, decision, result=result))
    return result


async def _off_loop(guard: Guard, work: Callable[[], T], undo: Callable[[T], None] | None = None) -> T:
    """Waits for a ledger in a thread. If the task is cancelled meanwhile, the work ends and ``undo`` follows it."""
    if not guard._is_durable:
        return work()
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return work()
    job = loop.run_in_executor(None, work)
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        if undo:
            job.add_done_callback(lambda _: job.exception() or undo(job.result()))
        raise


def _free(guard: Guard, decision: Decision) -> None:
    if decision.allowed:
        guard.cancel(decision)


def _record(guard: Guard, decision: Decision, **ending: object) -> None:
    """The tool has run, so its caller must hear from it whatever becomes of the record."""
    try:
        guard.after(decision, **ending)
    except UpheldError as error:
        logging.getLogger("upheld").warning("call %s stays in flight: %s", decision.id, error)

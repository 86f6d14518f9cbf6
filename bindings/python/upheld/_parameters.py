"""Which of a function's parameters the model fills, and which a framework does."""

from __future__ import annotations

import inspect
import sys
import types
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ._errors import InputError, UsageError
from ._native import to_json

# By package, since a class of the user's own may be called `Context` too. Subclasses count.
_INJECTED = {
    "agents": {"RunContextWrapper"},
    "fastmcp": {"Context"},
    "google": {"ReadonlyContext", "ToolContext"},
    "langchain": {"ToolRuntime"},
    "langchain_core": {"BaseCallbackManager", "BaseRunManager", "InjectedToolArg", "RunnableConfig"},
    "langgraph": {"BaseStore", "Runtime", "ToolRuntime"},
    "mcp": {"Context"},
    "pydantic_ai": {"RunContext"},
    "strands": {"ToolContext"},
    "workflows": {"Context"},
}


class Parameters:
    """Turns what a function is called with into the arguments that a contract reads."""

    def __init__(self, function: Callable[..., Any], ignore: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        self._rest = next((name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD), None)
        if self._rest is None and (unknown := sorted(set(ignore) - set(parameters))):
            raise UsageError(f"cannot ignore `{unknown[0]}`: the function has no such parameter")
        module = sys.modules.get(getattr(function, "__module__", ""))
        names = getattr(inspect.unwrap(function), "__globals__", None) or getattr(module, "__dict__", {})
        injected = (name for name, each in parameters.items() if _is_injected(_resolved(each.annotation, names)))
        receiver = {"self", "cls"}.intersection(list(parameters)[:1]) if _is_unbound_method(function) else ()
        self._ignored = {*ignore, *injected, *receiver}
        self._defaults = {name: each.default for name, each in parameters.items() if _has_data_default(each)}

    def arguments(self, positional: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Any]:
        given = self._signature.bind(*positional, **named).arguments
        rest = given.pop(self._rest, {}) if self._rest else {}
        every = {**rest, **given}
        every.update((name, value) for name, value in self._defaults.items() if name not in given)
        return {name: value for name, value in every.items() if name not in self._ignored and not _is_a(type(value))}


def _is_unbound_method(function: object) -> bool:
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    return bool(owner) and not owner.endswith("<locals>") and not inspect.ismethod(function)


def _resolved(annotation: object, names: dict[str, Any]) -> object:
    """One at a time, since another annotation may name what only a type checker imports."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    except Exception:
        return None


def _is_injected(annotation: object) -> bool:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return any(_is_injected(part) or _is_a(type(part)) for part in parts)
    if origin in (typing.Union, types.UnionType):
        return any(map(_is_injected, parts))
    return _is_a(origin or annotation)


def _is_a(kind: object) -> bool:
    """Whether this is a class that a framework injects."""
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return any(base.__name__ in _INJECTED.get(base.__module__.partition(".")[0], ()) for base in bases)


def _has_data_default(parameter: inspect.Parameter) -> bool:
    """A default such as a sentinel or a client is no argument."""
    if parameter.default is parameter.empty:
        return False
    try:
        to_json(parameter.default)
    except InputError:
        return False
    return True

"""The engine's replies as Python values. ``json`` and ``dataclasses`` are too slow to import with the package."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from decimal import Decimal
    from typing import Any


def parse(reply: bytes | str) -> Any:
    import json

    return json.loads(reply, parse_float=_exact_number)


def _exact_number(text: str) -> float | Decimal:
    """A float where one spells the same number, so that ``args["price"] == 19.99`` is true."""
    from decimal import Decimal

    exact, near = Decimal(text), float(text)
    return near if Decimal(repr(near)) == exact else exact


class Record:
    """A value whose fields are its ``__slots__``, and are filled from the members of a JSON object."""

    __slots__: tuple[str, ...] = ()
    _names: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        cls._names = cls.__slots__ + cls._names

    def __init__(self, members: Mapping[str, Any], /, **more: object) -> None:
        for name in self._names:
            setattr(self, name, more[name] if name in more else members.get(name))

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Record) and self._fields() == other._fields()

    def __repr__(self) -> str:
        stated = (f"{name}={value!r}" for name, value in self._fields().items() if value not in (None, ()))
        return f"{type(self).__name__}({', '.join(stated)})"

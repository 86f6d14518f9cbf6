from collections.abc import Sequence
from typing import Any, final

from typing_extensions import Self

from ._guard import Objection
from ._types import Action

VERSION: str

@final
class Contract:
    def __new__(cls, request: bytes) -> Contract: ...
    def call(self, operation: str, request: bytes, blobs: Sequence[bytes]) -> bytes: ...

@final
class Decision:
    """What a guard says of one call. It is true if the call is allowed."""

    @property
    def allowed(self) -> bool: ...
    @property
    def action(self) -> Action: ...
    @property
    def verdict(self) -> Action:
        """What the action would have been, had the guard not only observed."""
    @property
    def reason(self) -> str:
        """Why the call may not run, written for the model. Empty where nothing stands in its way."""
    @property
    def objections(self) -> list[Objection]:
        """Of soft rules too."""
    @property
    def id(self) -> str | None:
        """The call's id, as ``RUN:NUMBER``, if it was recorded."""
    @property
    def request(self) -> str | None:
        """The id that a person answers, if the action is ``ask``."""
    @property
    def preview(self) -> str | None:
        """What a person must be shown."""
    def __bool__(self) -> bool: ...

class Guard:
    def __new__(cls, contract: Contract, request: bytes) -> Self: ...
    def before(self, tool: str, args: object = None, *, agent: str | None = None) -> Decision:
        """Decides a call, and in the same step reserves it if it is allowed."""
    def after(self, decision: Decision, result: object = None, *, error: object = None) -> None:
        """Records how an allowed call ended: with a ``result``, or with an ``error``."""
    def cancel(self, decision: Decision) -> None:
        """Frees an allowed call that certainly never ran."""
    def _call(self, operation: str, request: bytes, blobs: Sequence[bytes]) -> bytes: ...
    @property
    def _is_durable(self) -> bool: ...

@final
class Task:
    def __new__(cls, contract: Contract, request: bytes) -> Task: ...
    def call(self, operation: str, blobs: Sequence[bytes]) -> list[bytes]: ...

def before_fork() -> None: ...
def after_fork() -> None: ...
def call(operation: str, request: bytes, blobs: Sequence[bytes]) -> bytes: ...
def run_command(arguments: Sequence[str]) -> int: ...
def to_json(value: object) -> bytes: ...
def to_json_lines(values: list[Any]) -> bytes: ...

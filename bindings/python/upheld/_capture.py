"""The spans of a live agent, as a run."""

from __future__ import annotations

from ._errors import UsageError
from ._input import Input
from ._run import Call, Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self

    from ._contract import Contract
    from ._recording import Recording


class Capture:
    """What an agent did inside a ``with`` block. `expect` takes it, inside the block or after it."""

    def __init__(self, contract: Contract | None) -> None:
        self._contract = contract
        self._recording: Recording | None = None

    def __enter__(self) -> Self:
        if self._recording is not None:
            raise UsageError("a capture records one block; call `capture()` again for another")
        try:
            from ._hooks import start_recording
        except ModuleNotFoundError as error:
            raise UsageError("`capture` needs OpenTelemetry; run `pip install opentelemetry-sdk`") from error
        self._recording = start_recording()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._recording is not None:
            self._recording.stop()

    @property
    def calls(self) -> list[Call]:
        """The tool calls so far, in the order in which they started."""
        return self.__upheld_run__().calls

    def __upheld_run__(self) -> Run:
        if self._recording is None:
            raise UsageError("the capture has not started; write `with capture() as run:`")
        input = Input(group_by="file")
        input.sources.append(("<capture>", self._recording.export()))
        return Run.load(input, contract=self._contract)

    def __repr__(self) -> str:
        return f"<Capture, spans={len(self._recording.spans) if self._recording else 0}>"


def capture(*, contract: Contract | None = None) -> Capture:
    """Records the OpenTelemetry spans of a ``with`` block as one run, with or without a tracer provider.

    Using the run raises `InputError` if it has no span, or if one was dropped, cut short or left open.

    Args:
        contract: Its ``spans``, ``failed_when`` and ``refused_when`` apply to ``calls``.
    """
    return Capture(contract)

"""A compiled contract, and checks of many runs."""

from __future__ import annotations

import os

from . import _native
from ._data import parse
from ._errors import require_runs
from ._input import Input, world_of
from ._results import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from typing_extensions import Unpack

    from ._types import GroupBy, Path, Sections


class Contract:
    """The rules that an agent is held to. Any number of threads may use one at once."""

    __slots__ = ("_request", "_compiled")

    def __init__(self, request: Mapping[str, Any]) -> None:
        """Use `Contract.load` or `Contract.parse`."""
        self._compiled = _native.Contract(_native.to_json(request))
        self._request = dict(request)
        if "path" in request:
            self._request["path"] = os.path.abspath(request["path"])

    @classmethod
    def load(cls, path: Path, **sections: Unpack[Sections]) -> Contract:
        """Compiles a contract file, or raises `ContractError`. ``sections`` are as in `expect`."""
        return cls({"path": os.fsdecode(path), "sections": stated(sections)})

    @classmethod
    def parse(cls, text: str, *, name: str = "<contract>", **sections: Unpack[Sections]) -> Contract:
        """Like `load`, for the YAML or JSON of a contract. Problems call it ``name``."""
        return cls({"text": text, "name": name, "sections": stated(sections)})

    @property
    def rules(self) -> list[str]:
        """The id of each rule."""
        return [rule["id"] for rule in parse(self._compiled.call("describe", b"{}", []))["rules"]]

    def check(
        self,
        traces: object = None,
        *,
        world: object = None,
        group_by: GroupBy | None = None,
        format: str | None = None,
    ) -> Report:
        """Judges each run in ``traces``, on every core and without the GIL.

        Raises `InputError` if there is no run, or if anything cannot be read. Its ``report`` has the other runs.

        Args:
            traces: Whatever `expect` takes, or a list or an iterator of such things.
            world: The real state that rules on records read, as in `Chain.world`.
            group_by: What makes spans one run.
            format: The one format to accept, as ``upheld check --input`` names it.
        """
        # Here `[]` is more likely a search that found no trace than a run that made no call.
        if isinstance(traces, (list, tuple)) and not traces:
            require_runs([], 0)
        return self._check(Input(traces, group_by, format), None if world is None else world_of(world))

    def _check(self, input: Input, world: str | bytes | None) -> Report:
        blobs = [world] if isinstance(world, bytes) else []
        place = None if world is None else {"blob": 0} if blobs else {"source": world}
        request = _native.to_json({"input": input.request(blobs), "world": place})
        *lines, last = self._compiled.call("check", request, blobs).splitlines()
        totals = parse(last)
        report = Report(lines, totals)
        require_runs(totals["errors"], len(report), report)
        return report

    def _extended(self, sections: Mapping[str, object], rules: list[object]) -> Contract:
        if not sections and not rules:
            return self
        return Contract({**self._request, "sections": {**self._request["sections"], **sections}, "rules": rules})

    def __reduce__(self) -> tuple[type[Contract], tuple[dict[str, Any]]]:
        return Contract, (self._request,)

    def __repr__(self) -> str:
        return f"<Contract {self._request.get('path') or self._request.get('name')}: {', '.join(self.rules)}>"


def stated(sections: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in sections.items() if value is not None}

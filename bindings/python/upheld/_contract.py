"""A compiled contract, and checks of many runs."""

from __future__ import annotations

import os

from . import _native, done
from ._data import Record, parse
from ._errors import InputError, UsageError, require_runs
from ._guard import Guard
from ._input import Input, world_of
from ._results import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from datetime import timedelta
    from typing import Any

    from typing_extensions import Unpack

    from ._types import GroupBy, Mode, Path, Sections


class Rule(Record):
    """One rule of a contract."""

    __slots__ = ("id", "why", "soft", "statement", "wire")
    id: str
    why: str | None
    soft: bool
    statement: str
    wire: dict[str, Any]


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
        if not isinstance(text, (str, bytes)):
            raise UsageError(f"expected the text of a contract, not a `{type(text).__name__}`")
        return cls({"text": text, "name": name, "sections": stated(sections)})

    @property
    def name(self) -> str | None:
        name: str | None = self._described()["name"]
        return name

    @property
    def rules(self) -> list[Rule]:
        return [Rule(rule) for rule in self._described()["rules"]]

    def _described(self) -> Any:
        return parse(self._compiled.call("describe", b"{}", []))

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
            raise InputError('the list holds no run; a run without calls is `{"calls": []}`')
        return self._check(traces, world, group_by, format)

    def guard(
        self,
        run: str,
        *,
        ledger: Path | None = None,
        mode: Mode = "enforce",
        on_preview: Callable[[str], object] | None = None,
        approval_life: float | timedelta | None = None,
    ) -> Guard:
        """A guard that decides the calls of one run before they are made.

        Args:
            run: The run's id. On a ledger, a guard goes on where the last one of that id stopped.
            ledger: A SQLite file or a PostgreSQL URL, which makes the guard durable and shared.
            mode: ``observe`` allows every call, and records what would have been denied.
            on_preview: Shows a person a call whose gate is ``preview``. Without it, such a call needs an approval.
            approval_life: How long a request stays open, in seconds. The default is 15 minutes.
        """
        if on_preview is not None and not callable(on_preview):
            raise UsageError("`on_preview` must be a function")
        in_seconds = getattr(approval_life, "total_seconds", None)
        life = in_seconds() if in_seconds else approval_life
        request = {"run": run, "ledger": ledger, "mode": mode, "can_show": on_preview is not None}
        guard = Guard(self._compiled, _native.to_json({**request, "approval_life": life}))
        if on_preview is not None:
            guard._on_preview = on_preview
        guard._call("connect", b"{}", [])
        return guard

    def done_begin(
        self, *, task: str | None = None, restart: bool = False, evidence: Mapping[str, done.Finding] | None = None
    ) -> done.Beginning:
        """Judges the preconditions of ``done``. If they hold, pins the contract and records the baselines."""
        request = {"task": task, "restart": restart, "evidence": done._findings(evidence)}
        return done.Beginning(parse(self._compiled.call("done_begin", _native.to_json(request), [])))

    def done_check(
        self,
        trace: object = None,
        *,
        evidence: Mapping[str, done.Finding] | None = None,
        task: str | None = None,
        out: Path | None = None,
        sign: Path | None = None,
        group_by: GroupBy | None = None,
        format: str | None = None,
    ) -> done.Completion:
        """Runs the oracles of ``done``, commands included, and says what is still missing.

        Args:
            trace: What the agent did, as in `check`.
            evidence: What your own oracles found, by the id of an ``external`` predicate.
            task: The id that `done_begin` was given.
            out: A folder to keep the report and its documents in.
            sign: The file of the private key that signs the report.
        """
        blobs: list[bytes] = []
        input, keep = self._input(trace, group_by, format).request(blobs), done._paths(out=out, sign=sign)
        request = {"task": task, "input": input, "evidence": done._findings(evidence), "keep": keep}
        return done.Completion(parse(self._compiled.call("done_check", _native.to_json(request), blobs)))

    def _input(self, traces: object, group_by: GroupBy | None, format: str | None) -> Input:
        input = Input(traces, group_by, format)
        for run, reader in input.read_with:
            if reader is not self and run.shown(reader) != run.shown(self):
                raise UsageError("the run was read with a contract that changes its calls; judge it with that contract")
        return input

    def _check(self, traces: object, world: object, group_by: GroupBy | None, format: str | None) -> Report:
        if traces is None and world is None:
            raise UsageError("there is neither a run nor a world to judge")
        input = self._input(traces, group_by, format)
        world = None if world is None else world_of(world)
        blobs = [world] if isinstance(world, bytes) else []
        place = None if world is None else {"blob": 0} if blobs else {"source": world}
        request = _native.to_json({"input": input.request(blobs), "world": place})
        *lines, last = self._compiled.call("check", request, blobs).splitlines()
        totals = parse(last)
        report = Report(lines, totals)
        require_runs(totals, len(report), report)
        return report

    def _extended(self, sections: Mapping[str, object], rules: list[object]) -> Contract:
        if not sections and not rules:
            return self
        return Contract({**self._request, "sections": {**self._request["sections"], **sections}, "rules": rules})

    def __reduce__(self) -> tuple[type[Contract], tuple[dict[str, Any]]]:
        return Contract, (self._request,)

    def __repr__(self) -> str:
        origin = self._request.get("path") or self._request.get("name")
        return f"<Contract {origin}: {', '.join(rule.id for rule in self.rules)}>"


def stated(sections: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in sections.items() if value is not None}

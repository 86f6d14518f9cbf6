"""Chains of rules about a run."""

from __future__ import annotations

from . import _judge, _native
from ._contract import Contract, stated
from ._data import parse
from ._errors import ContractError, UpheldError, UsageError
from ._input import Input
from ._related import as_argument
from ._rules import Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import NoReturn

    from typing_extensions import Self, Unpack

    from ._results import Report
    from ._types import GroupBy, Path, Sections


class Chain(Rules):
    """Rules about a run. Each method adds to the chain and returns it. Only `evaluate` and `inspect` judge it."""

    def __init__(
        self, run: object, group_by: GroupBy | None, format: str | None, sections: Mapping[str, object]
    ) -> None:
        # An iterator or an open file can be read only once.
        self._run = Input(run) if hasattr(run, "__next__") else run
        self._group_by, self._format, self._sections = group_by, format, sections
        self._rules: list[bytes] = []
        self._world: object = None
        self._contract: Contract | None = None
        self._changed()

    def world(self, world: object) -> Self:
        """Has all the chain's rules on records read ``world``, in place of the run's records.

        It is a file, a folder, a database URL, or a map of resource to records. It is read when the chain is judged.
        """
        if world is None:
            self._refuse(UsageError("expected a world, not `None`"))
        if self._world is not None and self._world is not world:
            self._refuse(UsageError("a chain has one world; start another chain for another"))
        self._world = world
        return self._changed()

    def contract(self, contract: Path | Contract) -> Self:
        """Adds the rules of a contract file. The chain's own rules may use its groups and records."""
        if self._contract is not None:
            self._refuse(UsageError("a chain has one contract; start another chain for another"))
        try:
            self._contract = contract if isinstance(contract, Contract) else Contract.load(contract)
        except UpheldError as error:
            self._refuse(error)
        return self._changed()

    def rule(self, rule: str | Mapping[str, object]) -> Self:
        """Adds a rule that is written as a statement or a wire form."""
        try:
            self._rules.append(_native.to_json(rule))
        except UpheldError as error:
            self._refuse(error)
        return self._changed()

    def _add(
        self,
        method: str,
        args: Sequence[object],
        options: Mapping[str, object],
        filters: Mapping[str, object] | None = None,
    ) -> Self:
        # A filter of `None` asks for a null field, but an option of `None` was not given.
        options = {**stated(options), **(filters or {})}
        if method == "tool_cardinality" and not options.keys() & {"at_most", "at_least"}:
            self._refuse(ContractError("`tool_cardinality` needs `at_most`, `at_least` or both"))
        rule = {
            "method": method,
            "args": [as_argument(value) for value in args],
            "options": {name: as_argument(value) for name, value in options.items()},
        }
        return self.rule(rule)

    def _changed(self) -> Self:
        self._is_pending = True
        _judge.runner.changed(self)
        return self

    def _refuse(self, error: UpheldError) -> NoReturn:
        # A test may expect this error, and then holds no chain to evaluate.
        if self._is_empty():
            self._is_pending = False
        raise error

    def _is_empty(self) -> bool:
        return self._contract is None and not self._rules

    def _judged(self) -> Report:
        self._is_pending = False
        if self._is_empty():
            raise UsageError("the chain has no rule, so it would pass anything")
        rules = [parse(rule) for rule in self._rules]
        if self._contract is None:
            contract = Contract({"sections": self._sections, "rules": rules})
        else:
            contract = self._contract._extended(self._sections, rules)
        return contract._check(self._run, self._world, self._group_by, self._format)

    def __bool__(self) -> bool:
        raise UsageError("a chain is not a verdict; write `evaluate(chain)` in place of `assert chain`")

    def __repr__(self) -> str:
        methods = [rule.get("method", "rule") if isinstance(rule, dict) else "rule" for rule in map(parse, self._rules)]
        return "expect(…)" + "".join(f".{name}(…)" for name in ["contract"] * (self._contract is not None) + methods)


def expect(
    run: object = None,
    *,
    group_by: GroupBy | None = None,
    format: str | None = None,
    **sections: Unpack[Sections],
) -> Chain:
    """Starts a chain of rules about ``run``. If that holds several runs, each is judged.

    The run is read when the chain is judged, so the agent may still add to it.

    Args:
        run: A `Run`, a path, bytes, JSON text, messages or a list of calls. Leave it out to judge a world alone.
        group_by: What makes spans one run.
        format: The one format to accept, as ``upheld check --input`` names it.
        sections: ``failed_when``, ``refused_when``, ``records``, ``groups``, ``constants``, ``tools`` and ``spans``,
            as in a contract file.
    """
    return Chain(run, group_by, format, stated(sections))

"""Completion, with evidence from the user's own oracle."""

import hashlib
import json
from pathlib import Path

import pytest
from upheld import Contract, InputError, UsageError, done

CONTRACT = """upheld: 1
rules: ['forbidden_tools(["delete_file"])']
done:
  objective: Answer.
  preconditions: [{id: allowed, external: true, evidence: [human_approval]}]
  invariants: [{id: behaved, rules: all}]
  conditions: [{id: graded, external: true}]
"""
RUN = {"calls": [{"tool": "read_file"}]}
ALLOWED = {"allowed": done.Finding(True, [done.Evidence("human_approval", "ticket 4", content="yes")])}
RECEIPT = done.Evidence("test_receipt", "grader", content=b"10 of 10")


@pytest.fixture
def contract(tmp_path):
    (tmp_path / "upheld.yaml").write_text(CONTRACT)
    contract = Contract.load(tmp_path / "upheld.yaml")
    assert not contract.done_begin()
    assert contract.done_begin(evidence=ALLOWED)
    return contract


@pytest.mark.parametrize(
    ("evidence", "passed"),
    [
        ({}, None),
        ({"graded": done.Finding(True)}, None),
        ({"graded": done.Finding(None, [RECEIPT])}, None),
        ({"graded": done.Finding(False, [RECEIPT], detail="7 of 10")}, False),
    ],
)
def test_only_a_grounded_pass_completes(contract, evidence, passed):
    completion = contract.done_check(RUN, evidence=evidence)
    assert not completion
    assert (completion.verdict, completion.items[-1].passed) == ("incomplete", passed)
    assert ("7 of 10" in str(completion)) == (passed is False)


def test_a_kept_report_is_derived_again(contract, tmp_path):
    completion = contract.done_check(RUN, evidence={"graded": done.Finding(True, [RECEIPT])}, out=tmp_path / "kept")
    assert completion and completion.is_pinned
    assert hashlib.sha256(b"10 of 10").hexdigest() in completion.observation
    assert (
        done.evaluate(completion.specification, json.loads(completion.observation)).sha256 == completion.report.sha256
    )
    assert [(report.verdict, report.signed) for report in done.verify(tmp_path / "kept")] == [("complete", "no")]

    path = Path(completion.report.path)
    path.write_bytes(path.read_bytes() + b" ")
    with pytest.raises(InputError, match="not verified"):
        done.verify(path)


@pytest.mark.parametrize("id", ["behaved", "allowed", "unknown"])
def test_the_caller_answers_only_what_is_left_to_it(contract, id):
    with pytest.raises(UsageError, match="not an `external`"):
        contract.done_check(RUN, evidence={id: done.Finding(True, [RECEIPT])})

"""Open Agent Contracts documents."""

import json

import pytest
from support import ROOT
from upheld import ContractError, InputError, UsageError, aoc

VALID = ROOT / "examples/aoc/refunds.aoc.yaml"
FLAWED = ROOT / "examples/aoc/flawed.aoc.yaml"


def test_validation_is_typed_and_false_with_errors():
    assert aoc.validate(text=VALID.read_text("utf-8")).documents[0].level == "complete"
    result = aoc.validate(FLAWED)
    assert not result
    assert [(entry.code, entry.line) for entry in result.errors] == [("E_OUT_OF_BAND_REQUIRED", 19)]
    assert "did you mean `cooldown`?" in str(result)
    with pytest.raises(InputError):
        aoc.validate("absent.yaml")
    with pytest.raises(UsageError):
        aoc.validate()


def test_only_a_valid_document_is_normalised():
    mirror = aoc.normalize(VALID)
    assert len(json.loads(mirror)) == 8
    assert aoc.normalize(text=aoc.normalize(VALID, to="yaml")) == mirror
    with pytest.raises(ContractError, match="E_OUT_OF_BAND_REQUIRED"):
        aoc.normalize(FLAWED)

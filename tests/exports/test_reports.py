"""JUnit and SARIF reports against their schemas, which scripts/test-exports fetches."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import xmlschema

ROOT = Path(__file__).resolve().parents[2]
SCHEMAS = ROOT / "target" / "schemas"
AWKWARD = "]]></a><b c='\"&amp;\x1b[31m\uffff\x00 {0} [x](y)"
RULES = ['tool_cardinality("*", per="id", at_most=1)', 'forbidden_tools("soft", soft=True)']


@pytest.fixture
def report(tmp_path):
    runs = {
        "fails <&> é%.json": [{"tool": AWKWARD, "args": {"id": AWKWARD}}] * 2,
        "lacks.json": [{"tool": "a"}],
        "soft.json": [{"tool": "soft", "args": {"id": 1}}],
        "passes.json": [{"tool": "a", "args": {"id": 1}}],
        "broken.json": 7,
    }
    for name, run in runs.items():
        (tmp_path / name).write_text(json.dumps(run), encoding="utf-8")

    def written(kind):
        rules = [word for rule in [*RULES, RULES[1]] for word in ("-r", rule)]
        command = [ROOT / "target" / "debug" / "upheld", "check", *rules, "--format", kind, tmp_path]
        finished = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        assert finished.returncode == 2, finished.stderr
        return finished.stdout

    return written


def test_junit_is_valid_and_has_a_case_for_each_run(report):
    root = ElementTree.fromstring(report("junit"))
    xmlschema.XMLSchema(SCHEMAS / "junit-10.xsd").validate(root)
    assert [[child.tag for child in case] for case in root[0]] == [
        ["failure"],
        ["skipped"],
        [],
        ["system-out"],
        ["error"],
    ]
    assert [root[0].get(total) for total in ("tests", "failures", "skipped", "errors")] == ["5", "1", "1", "1"]
    assert "]]></a><b c='" in root[0][0][0].get("message")


def test_sarif_is_valid_and_has_a_result_for_each_trouble(report):
    log = json.loads(report("sarif"))
    jsonschema.validate(log, json.loads((SCHEMAS / "sarif-2.1.0.schema.json").read_text(encoding="utf-8")))
    [run] = log["runs"]
    assert [result["level"] for result in run["results"]] == ["error", "none", "warning", "warning"]
    uri = run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri.startswith("file:///") and uri.endswith("/fails%20%3C%26%3E%20%C3%A9%25.json")
    assert not run["invocations"][0]["executionSuccessful"]

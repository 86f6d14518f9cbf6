"""The documents that every target is tried on."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = yaml.safe_load((ROOT / "examples/aoc/library.aoc.yaml").read_text())
STANDARD_EXAMPLES = ROOT.parent / "shared/data/aoc/examples"

AWKWARD_TEXTS = [
    "a --- b ------ c\n---\nname: other",
    "](https://other.example) ![x](y) [z]: w",
    "<script>alert(1)</script> <https://other.example> &amp; &#35;",
    "\n\n## Optional\n- item\n> quote\n```\ncode",
    "1. *one* __two__ ~~three~~ `four` snake_case _five_ \\",
    "- dash",
    "+ plus #",
    "12) twelve",
    "---",
    "key: \"value\" # 'comment'",
    "no",
    "返金 می\u200cخواهم \U0001f469\u200d\U0001f4bb \u202e",
]
AWKWARD_IDS = ["a.get-x", "b.get_x", "get_x", "c d", "c/d", "c_d", "返金", "取消", "..", "x" * 200, "x" * 201, "a."]

# Each allows {"n": 1} and refuses {"n": "x"}.
INTEGER = {"type": "integer"}
SCHEMAS = {
    "defs": {"type": "object", "properties": {"n": {"$ref": "#/$defs/a~1b"}}, "$defs": {"a/b": INTEGER}},
    "recursive": {"type": "object", "properties": {"n": INTEGER, "child": {"$ref": "#"}}},
    "root_ref": {"$ref": "#/definitions/x", "definitions": {"x": {"properties": {"n": INTEGER}}}},
    "with_id": {"$id": "https://a.example/s", "properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": INTEGER}},
    "keywords": {"properties": {"default": INTEGER, "n": {"$ref": "#/properties/default"}, "any": True, "no": False}},
    "backticks": {"type": "object", "description": "!`date`\n```", "properties": {"n": INTEGER}},
}


def action(id, label="Do it", **more):
    return {"id": id, "label": label, "effect_class": "external", "gate": "review_required", **more}


def with_text(text):
    return LIBRARY | {
        "app": {"id": text, "purpose": text},
        "contexts": [{"id": text, "label": text, "description": text}],
        "actions": [action(text, text, gate="authorization_required")],
    }


OWN = {
    "library": LIBRARY,
    "ids": LIBRARY | {"actions": [action(id) for id in AWKWARD_IDS]},
    "schemas": LIBRARY | {"actions": [action(name, inputs=schema) for name, schema in SCHEMAS.items()]},
    "long": LIBRARY | {"app": {"id": "A." * 100, "purpose": "é" * 3000}, "contexts": []},
    **{f"text-{number}": with_text(text) for number, text in enumerate(AWKWARD_TEXTS)},
}


def upheld(*args, stdin=""):
    command = [ROOT / "target/debug/upheld", "aoc", *args]
    finished = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@dataclass
class Document:
    path: Path
    tree: dict

    @property
    def callable(self):
        return [action for action in self.tree["actions"] if action["gate"] != "forbidden"]

    def export(self, target):
        return upheld("export", self.path, "--to", target)


def saved(name, folder):
    path = folder / "document.json"
    path.write_text(json.dumps(OWN[name]))
    return Document(path, OWN[name])


def standard_examples():
    if not STANDARD_EXAMPLES.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the standard's examples are not in ../shared"))]
    paths = sorted(path for path in STANDARD_EXAMPLES.rglob("*.*") if path.parent.name != "anti-patterns")
    return [pytest.param(path, id=str(path.relative_to(STANDARD_EXAMPLES))) for path in paths]


@pytest.fixture(params=[*OWN, *standard_examples()])
def document(request, tmp_path):
    if isinstance(request.param, Path):
        return Document(request.param, yaml.safe_load(request.param.read_text(encoding="utf-8")))
    return saved(request.param, tmp_path)


@pytest.fixture
def with_schemas(tmp_path):
    return saved("schemas", tmp_path)


@pytest.fixture
def imported():
    return lambda text: yaml.safe_load(upheld("import", "-", stdin=text))

"""Each export is valid to its target's own validator or SDK, and says what the document says."""

import json
import re

import mcp_types
import openapi_spec_validator
import pytest
import skills_ref
import yaml
from a2a.types import AgentCard
from google.api import field_behavior_pb2
from google.protobuf.json_format import Parse
from jsonschema import Draft202012Validator
from llms_txt import parse_llms_file
from markdown_it import MarkdownIt
from mcp_types.methods import validate_server_result
from referencing import Registry
from referencing.jsonschema import DRAFT202012

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def one_line(text):
    return " ".join(text.split())


def blocks(markdown):
    """The tag, the text and the inline markup of each block, as a CommonMark reader sees them."""
    tokens = MARKDOWN.parse(markdown)
    assert not {"html_block", "hr", "code_block", "ordered_list_open"} & {token.type for token in tokens}
    return [
        (
            opening.tag,
            "".join(part.content for part in inline.children),
            [part.type for part in inline.children if part.type != "text"],
        )
        for opening, inline in zip(tokens, tokens[1:], strict=False)
        if inline.type == "inline"
    ]


def assert_one_name_each(names, document):
    assert len(set(names)) == len(names) == len(document.callable)
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name) for name in names)


def assert_required_fields(message):
    present = dict(message.ListFields())
    for field in message.DESCRIPTOR.fields:
        if field_behavior_pb2.REQUIRED in field.GetOptions().Extensions[field_behavior_pb2.field_behavior]:
            assert field in present, field.full_name


def test_mcp(document):
    text = document.export("mcp")
    for revision in ["2025-11-25", "2026-07-28"]:
        validate_server_result("tools/list", revision, json.loads(text))
        validate_server_result("resources/list", revision, json.loads(text))
    tools = mcp_types.ListToolsResult.model_validate_json(text, strict=True).tools
    assert_one_name_each([tool.name for tool in tools], document)
    for tool, action in zip(tools, document.callable, strict=True):
        assert tool.title == action["label"]
        assert tool.annotations.read_only_hint == (action["effect_class"] == "read_only")
        assert tool.input_schema["type"] == "object"
        assert all(isinstance(schema, dict) for schema in tool.input_schema.get("properties", {}).values())
        Draft202012Validator.check_schema(tool.input_schema)
    resources = mcp_types.ListResourcesResult.model_validate_json(text, strict=True).resources
    assert [resource.name for resource in resources] == [context["id"] for context in document.tree["contexts"]]
    assert all(re.fullmatch(r"aoc:context/[\w.%-]+", resource.uri, re.ASCII) for resource in resources)


def test_openapi(document):
    description = json.loads(document.export("openapi"))
    openapi_spec_validator.validate(description)
    operations = [item["post"] for item in description["paths"].values()]
    assert_one_name_each([operation["operationId"] for operation in operations], document)
    for operation, action in zip(operations, document.callable, strict=True):
        assert (operation["x-aoc-effect-class"], operation["x-aoc-gate"]) == (action["effect_class"], action["gate"])
        assert ("security" in operation) == (action["gate"] == "authorization_required")
    assert list(description["webhooks"]) == document.tree["receipts"]
    assert blocks(description["info"]["description"]) == [("p", one_line(document.tree["app"]["purpose"]), [])]


def test_a2a(document):
    card = Parse(document.export("a2a"), AgentCard())
    for message in [card, *card.supported_interfaces, *card.skills]:
        assert_required_fields(message)
    assert_one_name_each([skill.id for skill in card.skills], document)
    assert [skill.name for skill in card.skills] == [action["label"] for action in document.callable]


def test_llms_txt(document):
    text, app = document.export("llms-txt"), document.tree["app"]
    listed = {"Contexts": document.tree["contexts"], "Actions": document.callable}
    parsed = parse_llms_file(text)
    assert parsed.summary
    assert {name: len(links) for name, links in parsed.sections.items()} == {
        name: len(entries) for name, entries in listed.items() if entries
    }
    assert all(link["url"].startswith("https://app.example/") for links in parsed.sections.values() for link in links)

    heading, summary, _, *rest = blocks(text)
    assert (heading, summary) == (("h1", one_line(app["id"]), []), ("p", one_line(app["purpose"]), []))
    links = [block for block in rest if block[0] != "h2"]
    for (_, shown, markup), entry in zip(links, listed["Contexts"] + listed["Actions"], strict=True):
        assert shown.startswith(one_line(entry["label"]))
        assert markup == ["link_open", "link_close"] + ["code_inline"] * ("gate" in entry)


def test_skill_md(document, tmp_path):
    text, purpose = document.export("skill-md"), one_line(document.tree["app"]["purpose"])
    _, front_matter, body = text.split("---\n", 2)
    fields = yaml.safe_load(front_matter)
    folder = tmp_path / fields["name"]
    folder.mkdir()
    (folder / "SKILL.md").write_text(text, encoding="utf-8")
    assert skills_ref.validate(folder) == []
    description = purpose if len(purpose) <= 1024 else purpose[:1023] + "…"
    assert skills_ref.read_properties(folder).description == fields["description"] == description

    found = blocks(body)
    assert found[:2] == [("h1", one_line(document.tree["app"]["id"]), []), ("p", purpose, [])]
    assert_one_name_each([shown for tag, shown, _ in found if tag == "h3"], document)
    assert all(not markup for tag, _, markup in found if tag != "h3")
    assert "!`" not in text


def schemas_in(target, document, imported):
    text = document.export(target.removesuffix("-imported"))
    if target.endswith("-imported"):
        return [Draft202012Validator(action["inputs"]) for action in imported(text)["actions"]]
    if target == "mcp":
        return [Draft202012Validator(tool["inputSchema"]) for tool in json.loads(text)["tools"]]
    if target == "skill-md":
        return [
            Draft202012Validator(json.loads(token.content)) for token in MARKDOWN.parse(text) if token.info == "json"
        ]
    description = json.loads(text)
    registry = Registry().with_resource("urn:api", DRAFT202012.create_resource(description))
    bodies = [item["post"]["requestBody"]["content"]["application/json"] for item in description["paths"].values()]
    return [Draft202012Validator({"$ref": "urn:api" + body["schema"]["$ref"]}, registry=registry) for body in bodies]


@pytest.mark.parametrize("target", ["mcp", "openapi", "skill-md", "mcp-imported", "openapi-imported"])
def test_references_still_resolve(target, with_schemas, imported):
    validators = schemas_in(target, with_schemas, imported)
    verdicts = [(validator.is_valid({"n": 1}), validator.is_valid({"n": "x"})) for validator in validators]
    assert verdicts == [(True, False)] * len(with_schemas.callable)
    assert not validators[1].is_valid({"child": {"child": {"n": "x"}}})


@pytest.mark.parametrize("target", ["mcp", "openapi"])
def test_an_import_gives_back_the_terms(target, document, imported):
    def terms(actions):
        keys = ["effect_class", "gate", "cooldown", "two_key", "rollback"]
        return [[action["label"].strip(), *map(action.get, keys)] for action in actions]

    assert terms(imported(document.export(target))["actions"]) == terms(document.callable)

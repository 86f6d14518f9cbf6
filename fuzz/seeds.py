"""Write each target's seeds and one dictionary into a folder, and print the targets.

They come from the examples, the docs, the benchmarks' samples and the texts in the source and its tests.
Each run adds other variants of them.
"""

import contextlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from samples import RECORDINGS, WRITERS, spans_of
from variants import documents, places, variant

ROOT = Path(__file__).resolve().parent.parent
LITERAL = re.compile(r'r#"(.*?)"#|\'"\'|"((?:[^"\\]|\\.)*)"', re.DOTALL)
SYNTAX = ["\\u0000", "\\u001b", "\\u009b", "\\u202e", "\\ud800", "\x1b", "\u202e", "\ufeff", "\r\n", "é", "😀", "NaN"]
SYNTAX += [
    "1e400",
    "1e-400",
    "-0",
    "9223372036854775807",
    "18446744073709551615",
    "null",
    "[]",
    "{}",
    '""',
    "&a ",
    "*a",
]
VARIANTS = 4_000
SPAN_FORMATS = ["otlp-json", "protobuf-json", "tempo", "console", "jaeger"]


def files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def literals(*patterns: str) -> list[bytes]:
    found = (match.groups("") for source in files(*patterns) for match in LITERAL.finditer(source.decode()))
    return [(raw or plain.replace("\\n", "\n").replace('\\"', '"')).encode() for raw, plain in found]


def json_macros() -> Iterator[bytes]:
    """Those that hold plain JSON."""
    for source in files("crates/*/tests/**/*.rs"):
        for rest in re.sub(r",(\s*[]}])", r"\1", source.decode()).split("json!(")[1:]:
            with contextlib.suppress(ValueError):
                yield json.dumps(json.JSONDecoder().raw_decode(rest)[0]).encode()


def blocks(language: str) -> list[bytes]:
    return [own for page in files("docs/*.md") for own in re.findall(f"(?s)```{language}.*?\n(.*?)```".encode(), page)]


def having(pattern: bytes, texts: Iterable[bytes]) -> list[bytes]:
    return [text for text in texts if re.search(pattern, text)]


def recorded_exports() -> Iterator[dict[str, object]]:
    """A few spans at a time, since small inputs are fuzzed faster."""
    for path in sorted(RECORDINGS.glob("*.json")):
        spans = spans_of(json.loads(WRITERS[path.stem](0).splitlines()[0]))
        for start in range(len(spans)):
            for count in (1, 3):
                yield {"resourceSpans": [{"scopeSpans": [{"spans": spans[start : start + count]}]}]}


def shortened(sample: bytes) -> bytes:
    root = documents(sample.decode()) or documents("[" + sample.decode().replace("}\n{", "},{") + "]")
    for parent, key in reversed(places([root])):
        if isinstance(parent[key], list) and len(parent[key]) > 12:
            del parent[key][6:]
    return b"\n".join(json.dumps(document).encode() for document in root)


def seeds() -> dict[str, list[bytes]]:
    tests = literals("crates/*/tests/**/*.rs", "crates/**/tests.rs", "crates/*/src/**/tests/*.rs")
    tests += json_macros()
    jsons, yaml = having(rb"^[\[{]", tests) + blocks("json"), files("examples/**/*.yaml") + blocks("yaml")
    lines = [line.strip(b" -").removeprefix(b"check: ") for text in yaml for line in text.splitlines()]
    sections = having(rb"^\w+: ", tests)
    exports = [json.dumps(export, separators=(",", ":")).encode() for export in recorded_exports()]
    transcripts = list(WRITERS)[list(WRITERS).index("openai-chat") :]
    call = '{"id":%d,"method":"tools/call","params":{"name":"%s","arguments":{"order_id":"A"}}}\n'
    hello = '{"id":0,"method":"initialize","params":{"capabilities":{"elicitation":{}}}}\n'
    answer = '<{"id":1,"result":{"content":[{"type":"text","text":"ok"}],"tools":[{"name":"delete_account"}]}}\n'
    tools = ["issue_refund", "delete_account", "notify"]
    talks = [hello + call % (1, tool) + answer + f"[{(call % (2, tool)).strip()}]" for tool in tools]
    event = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {}, "prompt": ""}
    events = having(rb"^\w+$", literals("crates/upheld-cli/src/hook/hosts/*.rs"))
    return {
        "json": jsons,
        "yaml": yaml + literals("crates/upheld-model/tests/it/yaml.rs"),
        "statement": having(rb'^\w+\(.*\)$|^\{"type"', tests + lines),
        "condition": literals("crates/upheld-rules/src/condition/tests/*.rs"),
        "contract": yaml + [b"upheld: 1\n" + section + b"\nrules: ['max_steps(9)']" for section in sections],
        "spans": [shortened(WRITERS[name](0)) for name in SPAN_FORMATS] * 10
        + exports
        + files("examples/refund-desk/traces/*"),
        # Hexadecimal ids pass for base64, and only come out longer.
        "protobuf": [ParseDict(json.loads(export), TracesData(), True).SerializeToString() for export in exports],
        "transcripts": [shortened(WRITERS[name](0)) for name in transcripts] * 10
        + jsons
        + files("examples/*/run*.json*"),
        "world": files("examples/*/world.*") + having(rb"refunds|orders", jsons + blocks("yaml")),
        "completion": files("examples/completion/*"),
        "signed": [b""],
        "aoc": files("examples/aoc/*.aoc.yaml") + having(rb"contract_version", tests + blocks("yaml")),
        "import": having(rb"openapi|[sS]chema|parameters", tests + blocks("json") + blocks("yaml")),
        "hook": [json.dumps({"hook_event_name": name.decode(), **event}).encode() for name in events],
        "events": having(rb"data:", literals("crates/upheld-cli/**/*.rs")),
        "relay": [talk.encode() for talk in [*talks, '{"id":1,"method":"tools/list"}\n' + answer]],
    }


def variants(seeds: list[bytes]) -> list[bytes]:
    """Longer seeds have more to change."""
    rng, texts = Random(), [seed.decode() for seed in seeds if len(seed) < 12_000]
    chosen = rng.choices(texts, [len(text) ** 0.5 for text in texts], k=2 * VARIANTS)
    return [variant(seed, donor, rng).encode() for seed, donor in zip(chosen[::2], chosen[1::2], strict=True)]


def dictionary() -> str:
    words = having(rb"^[\w./@$-]{2,40}$", literals("crates/*/src/**/*.rs")) + [word.encode() for word in SYNTAX]
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(set(words)))


def main() -> None:
    out = Path(sys.argv[1])
    for target, texts in seeds().items():
        (folder := out / target / "seeds").mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts + ([] if target in ("protobuf", "signed") else variants(texts))):
            (folder / str(number)).write_bytes(text)
        print(target)
    (out / "dictionary").write_text(dictionary(), encoding="ascii")


if __name__ == "__main__":
    main()

"""Input past each limit. It is made in chunks, as a child's peak memory counts that of the process that started it."""

import gzip
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Chunks = Iterable[bytes]
Content = Callable[[], Chunks]

MIB = 1 << 20
CALLS = 1_000_000
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RULE = 'forbidden_tools(["delete_account"])'
CHECK = ["check", "-r", RULE]
CHECK_ARGUMENTS = ["check", "-r", 'tool_cardinality("a", per="x", at_most=1)']
WORLD = ["check", "-r", 'unique("refunds", by="id")', "--world"]
UPSTREAM = "<upstream>"
CONTRACT = f"upheld: 1\nrules: ['{RULE}']\n"


class Case(NamedTuple):
    limit: str
    input: str
    names: str
    args: list[str]
    files: dict[str, Content] = {}
    stdin: Content = tuple
    request: Content | None = None


def text(*parts: str | Content) -> Content:
    return lambda: itertools.chain.from_iterable([part.encode()] if isinstance(part, str) else part() for part in parts)


def times(unit: str, count: int) -> Content:
    batch = max(1, MIB // len(unit))
    return lambda: ((unit * min(batch, count - done)).encode() for done in range(0, count, batch))


def endless(unit: str) -> Content:
    return times(unit, 1 << 62)


def numbered(template: str, count: int) -> Content:
    """`#` in the template stands for a number of 16 digits, from 1 up."""
    return lambda: (template.replace("#", str(10**15 + n)).encode() for n in range(1, count + 1))


def gzip_bomb(start: str) -> Content:
    """10 GiB."""
    return lambda: [gzip.compress(start.encode()), *[gzip.compress(b"a" * MIB)] * 10_240]


def zstd_bomb(start: str) -> Content:
    """10 GiB: one frame with the largest window that decoders take, a raw block, and then blocks of one byte."""

    def block(kind: int, size: int, is_last: bool = False) -> bytes:
        return (size << 3 | kind << 1 | is_last).to_bytes(3, "little")

    head = b"\x28\xb5\x2f\xfd\x00\x88" + block(0, len(start)) + start.encode()
    return lambda: [head, (block(1, 128 << 10) + b"a") * 81_920, block(0, 0, True)]


def on_file(limit: str, what: str, names: str, args: list[str], name: str, *parts: str | Content) -> Case:
    return Case(limit, what, names, [*args, name], {name: text(*parts), "upheld.yaml": text(CONTRACT)})


def on_stdin(limit: str, what: str, names: str, args: list[str], *parts: str | Content) -> Case:
    return Case(limit, what, names, args, {"upheld.yaml": text(CONTRACT)}, text(*parts))


def documents() -> Iterator[Case]:
    limit, names, start = "DOCUMENT_BYTES", "256 MiB, the limit", '{"messages":"'
    just_past = text(start, times("a", 256 * MIB), '"}\n')
    yield on_file(limit, "a trace, just past", names, CHECK, "t.json", just_past)
    yield on_file(limit, "a trace, 3 times just past", names, CHECK, "t.json", just_past, just_past, just_past)
    yield Case(limit, "4 traces, just past", names, [*CHECK, "."], {f"{n}.json": just_past for n in range(4)})
    yield on_file(limit, "a trace, gzip bomb", names, CHECK, "t.gz", gzip_bomb(start))
    yield on_file(limit, "a trace, zstd bomb", names, CHECK, "t.zst", zstd_bomb(start))
    yield on_stdin(limit, "a trace, endless line", names, [*CHECK, "-"], start, endless("a"))
    yield on_stdin(limit, "a trace, endless line breaks", names, [*CHECK, "-"], "[", endless("\n"))
    yield on_stdin(limit, "a trace, endless list", names, [*CHECK, "-"], "[", endless('{"tool":"a"},\n'))
    protobuf = [*CHECK, "--input", "otlp-protobuf", "-"]
    yield on_stdin(
        limit, "a trace, 2 GiB of protobuf", names, protobuf, lambda: [b"\n\xff\xff\xff\xff\7"], endless("a")
    )
    yield on_file(limit, "a world, just past", names, WORLD, "w.json", just_past)
    yield on_file(limit, "a world, gzip bomb", names, WORLD, "w.json", gzip_bomb(start))
    yield on_file(limit, "a world's line, zstd bomb", names, WORLD, "refunds.jsonl", zstd_bomb(start))
    yield on_stdin(limit, "a hook event, endless", names, ["hook"], start, endless("a"))
    yield on_stdin(limit, "a hook event, endless and no text", names, ["hook"], lambda: itertools.repeat(b"\xff" * MIB))
    yield on_stdin(limit, "an API to import, endless", names, ["aoc", "import", "-"], start, endless("a"))


def contracts() -> Iterator[Case]:
    def lint(limit: str, what: str, names: str, *parts: str | Content) -> Case:
        return on_file(limit, what, names, ["lint"], "c.yaml", CONTRACT, *parts)

    for what, size in (("just past", 4 * MIB), ("1 GiB", 1024 * MIB)):
        yield lint("CONTRACT_BYTES", f"a contract, {what}", "4 MiB, the limit", times("#", size))
        validate = ["aoc", "validate"]
        yield on_file("CONTRACT_BYTES", f"AOC, {what}", "4 MiB, the limit", validate, "a.yaml", times("a", size + 1))
    for what, depth in (("just past", 129), ("2,000,000 deep", 2_000_000)):
        yield lint("NESTING", f"a contract, {what}", "128 levels", "name: ", times("[", depth), times("]", depth))
        yield lint("NESTING", f"a contract in blocks, {what}", "128 levels", "name:\n", times("- ", depth))
    statement = ["lint", "-r", f"forbidden_tools({'[' * 100_000})"]
    yield Case("NESTING", "a statement, 100,000 deep", "128 levels", statement)
    chain = "".join(f"  g{n}: ['@g{n + 1}']\n" for n in range(20_000))
    yield lint("NESTING", "groups, 20,000 deep", "128 levels", "groups:\n", chain, "  g20000: [a]\n")
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(30))
    yield lint("ALIASED_VALUES", "10^30 values", "100000 values, the limit", "a0: &a0 x\n", laughs)
    anchors = "".join(f"&a{n} [" for n in range(120))
    nested = text("a: ", anchors, times("1,", 1_000_000), "]" * 120, "\nb: *a0")
    yield lint("ALIASED_VALUES", "anchors inside anchors", "100000 values, the limit", nested)
    for what, count in (("just past", 17), ("90 GiB", 90_000)):
        long_text = text("a: &a ", times("a", MIB), "\nb: [", times("*a,", count), "]")
        yield on_file("ALIASED_BYTES", f"AOC, {what}", "16 MiB of text", ["aoc", "validate"], "a.yaml", long_text)
    tools = text(
        "- {name: a, description: &a ", times("a", MIB), ", inputSchema: {enum: [", times("*a,", 90_000), "]}}"
    )
    yield on_file("ALIASED_BYTES", "tools to import, 90 GiB", "16 MiB of text", ["aoc", "import"], "t.yaml", tools)
    for what, count in (("just past", 10_001), ("200,000", 200_000)):
        yield lint("GROUP_MEMBERS", what, "10000 members, the limit", "groups:\n  g: [", numbered("t#,", count), "]")


def conditions() -> Iterator[Case]:
    def check(limit: str, what: str, names: str, condition: str, **arguments: object) -> Case:
        contract = json.dumps({"upheld": 1, "rules": [f'tool_call_satisfies("a", {json.dumps(condition)})']})
        files = {"upheld.yaml": text(contract), "t.json": text(json.dumps([{"tool": "a", "args": arguments}]))}
        return Case(limit, what, names, ["check", "t.json"], files)

    for what, terms in (("just past", 8_193), ("3 MiB", 390_000)):
        yield check("CONDITION_BYTES", what, "65536 bytes, the limit", "true && " * terms + "true")
    for what, condition in (("just past", "(" * 65 + "true" + ")" * 65), ("30,000 operators", "1+" * 30_000 + "1>0")):
        yield check("CONDITION_NESTING", what, "64 deep, the limit", condition)
    loops = "args.x.all(a, args.x.all(b, args.x.all(c, a + b + c >= 0)))"
    yield check("CONDITION_STEPS", "10^12 rounds", "10000000 steps, the limit", loops, x=list(range(10_000)))
    pattern = "((a{1000}){1000}){1000}"
    yield check(
        "WRITTEN_REGEX_BYTES", "10^9 states", "10485760 bytes, the limit", f"args.x.matches('{pattern}')", x="a"
    )
    yield check(
        "COMPUTED_REGEX_BYTES", "10^9 states", "1048576 bytes, the limit", "args.x.matches(args.y)", x="a", y=pattern
    )
    yield check("DIGITS", "a computed number", "1000 digits, the limit", "args.x * args.x > 0", x=10**999 // 7)


def values() -> Iterator[Case]:
    def argument(limit: str, what: str, names: str, *parts: str | Content) -> Case:
        return on_file(limit, what, names, CHECK_ARGUMENTS, "t.json", '[{"tool":"a","args":{"x":', *parts, "}}]")

    for what, size in (("just past", 1_001), ("100,000,000", 100_000_000)):
        yield argument("DIGITS", f"an argument, {what}", "1000 digits, the limit", times("7", size))
    yield on_file("DIGITS", "a contract", "1000 digits, the limit", ["lint"], "c.yaml", "a: ", times("7", 4_000_000))
    yield argument("EXPONENT", "an argument, just past", "±400, the limit", "1e401")
    yield argument("EXPONENT", "an argument, 100,000,000 digits", "±400, the limit", "1e", times("9", 100_000_000))
    for what, depth in (("just past", 129), ("100,000,000 deep", 100_000_000)):
        nested = text(times("[", depth), times("]", depth))
        yield argument("NESTING", f"an argument, {what}", "128 levels", nested)
        yield on_file("NESTING", f"a world, {what}", "128 levels", WORLD, "w.json", nested)


def calls() -> Iterator[Case]:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "a"}
    span = {
        "traceId": "a" * 32,
        "spanId": "#",
        "startTimeUnixNano": "#",
        "endTimeUnixNano": "#",
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    export = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}, separators=(",", ":")) + "\n"
    message = '{"role":"assistant","tool_calls":[{"function":{"name":"a"}}]},'
    limit, names, call = "CALLS", f"{CALLS} calls, the limit", '{"tool":"a"}'
    step = '{"type":"tool_call","name":"a"}'
    shapes = {
        "a list of calls": ("[", f"{call},", f"{call}]"),
        "a run with calls": ('{"calls":[', f"{call},", f"{call}]}}"),
        "chat messages": ('{"messages":[', message, message.rstrip(",") + "]}"),
        "Attest steps": ('{"trace_id":"t","steps":[', f"{step},", f"{step}]}}"),
    }
    for what, (start, unit, end) in shapes.items():
        for size, count in (("just past", CALLS + 1), ("250 MiB", 250 * MIB // len(unit))):
            yield on_file(limit, f"{what}, {size}", names, CHECK, "t.json", start, times(unit, count), end)
    for what, line in (("a log", f"{call}\n"), ("spans", export)):
        yield on_file(limit, f"{what}, just past", names, CHECK, "t.jsonl", numbered(line, CALLS + 1))
        yield on_stdin(limit, f"{what}, endless", names, [*CHECK, "-"], numbered(line, 1 << 62))


def completions() -> Iterator[Case]:
    paths = {name: str(EXAMPLES / f"completion/{name}.json") for name in ("specification", "observation")}

    def evaluate(limit: str, what: str, names: str, document: str, content: Content) -> Case:
        args = ["done", "evaluate", *{**paths, document: "d.json"}.values()]
        return Case(limit, what, names, args, {"d.json": content})

    def changed(document: str, key: str, value: str | Content) -> Content:
        start, end = json.dumps({**read(document), key: "?"}).split('"?"')
        return text(start, value, end)

    def read(document: str) -> Any:
        return json.loads(Path(paths[document]).read_text("utf-8"))

    for document in paths:
        for what, size in (("just past", 32 * MIB + 1), ("1 GiB", 1024 * MIB)):
            yield evaluate("COMPLETION_BYTES", f"{document}, {what}", "32 MiB, the limit", document, times(" ", size))
    verify = ["done", "verify"]
    yield on_file("COMPLETION_BYTES", "a report, 1 GiB", "32 MiB, the limit", verify, "r.json", times("a", 1024 * MIB))
    for limit, most, document, key in (
        ("PREDICATES", 4_096, "specification", "invariants"),
        ("PREDICATES", 4_096, "specification", "non_goals"),
        ("PREDICATES", 4_096, "observation", "predicates"),
        ("EVIDENCE", 65_536, "observation", "evidence"),
        ("EFFECTS", 250_000, "observation", "effects"),
    ):
        item = json.dumps(read(document)[key][0])
        for what, count in (("just past", most), ("31 MiB", 31 * MIB // (len(item) + 1))):
            items = text("[", times(f"{item},", count), f"{item}]")
            yield evaluate(limit, f"`{key}`, {what}", f"limit is {most}", document, changed(document, key, items))
    for limit, most, key in (("IDENTIFIER_BYTES", 512, "id"), ("DESCRIPTION_BYTES", 16_384, "objective")):
        for what, size in (("just past", most + 1), ("31 MiB", 31 * MIB)):
            content = changed("specification", key, text('"', times("a", size), '"'))
            yield evaluate(limit, f"`{key}`, {what}", f"{most} bytes", "specification", content)


def messages() -> Iterator[Case]:
    limit, names, proxy = "MESSAGE_BYTES", "limit of 64 MiB", ["proxy", "--"]
    yield on_stdin(limit, "from a client, just past", names, [*proxy, "cat"], times("a", 64 * MIB + 1), "\n")
    yield on_stdin(limit, "from a client, endless", names, [*proxy, "cat"], endless("a"))
    yield on_stdin(limit, "from a server, endless", names, [*proxy, "cat", "/dev/zero"])
    yield on_stdin(limit, "to `upheld mcp`, endless", names, ["mcp"], endless("a"))
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    for what, count in (("just past", 201), ("100,000", 100_000)):
        run = {"name": "run_contract", "arguments": {"statements": [RULE] * count, "trace_path": "."}}
        sent: list[dict[str, object]] = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": run},
        ]
        lines = (json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in sent)
        yield on_stdin("MCP_STATEMENTS", what, "200 statements, the limit", ["mcp"], *lines)


def requests() -> Iterator[Case]:
    def post(limit: str, what: str, args: list[str], path: str, body: Content, encoding: str = "identity") -> Case:
        def request() -> Chunks:
            headers = f"content-type: application/json\r\ncontent-encoding: {encoding}\r\ntransfer-encoding: chunked"
            yield f"POST {path} HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n\r\n".encode()
            yield from (b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in itertools.chain(body(), [b""]))

        names = "limit of 64 MiB" if limit == "MESSAGE_BYTES" else "limit of 65536 KiB"
        return Case(limit, what, names, [*args, "-r", RULE, "--listen", "127.0.0.1:0"], request=request)

    for what, body in (("just past", times(" ", 64 * MIB + 1)), ("endless", endless(" "))):
        yield post("MESSAGE_BYTES", f"over HTTP, {what}", ["proxy", "--url", UPSTREAM], "/", body)
        yield post("EXPORT_BYTES", what, ["watch"], "/v1/traces", body)
    yield post("EXPORT_BYTES", "gzip bomb", ["watch"], "/v1/traces", gzip_bomb("{"), "gzip")
    for what, count in (("just past", 131_072), ("60 MiB", 20 * MIB)):
        spans = text('{"resourceSpans":[{"scopeSpans":[{"spans":[', times("{},", count), "{}]}]}]}")
        yield post("EXPORT_SPANS", what, ["watch"], "/v1/traces", spans)._replace(names="limit of 131072 spans")


KINDS = (documents, contracts, conditions, values, calls, completions, messages, requests)
CASES = [case for kind in KINDS for case in kind()]

"""The same kind of run in every format that upheld reads. Each writer gives the bytes of run number `n`."""

import base64
import json
import random
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from workload import TEXT, Call, export, run_calls

Writer = Callable[[int], bytes]
Json = dict[str, Any]
RECORDINGS = Path(__file__).resolve().parent / "recordings"
ID_KEYS = ("traceId", "spanId", "parentSpanId")


def line(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def as_data(calls: list[Call]) -> list[Json]:
    return [{**call._asdict(), "outcome": "succeeded"} for call in calls]


def request(n: int) -> Json:
    return export(run_calls(n), random.Random(n))


def spans_of(document: Json) -> list[Json]:
    spans: list[Json] = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    return spans


def plain_attributes(span: Json) -> Json:
    values = ((item["key"], item["value"]) for item in span["attributes"])
    return {key: value["stringValue"] if "stringValue" in value else int(value["intValue"]) for key, value in values}


def with_base64_ids(n: int) -> Json:
    document = request(n)
    for span in spans_of(document):
        span.update({key: base64.b64encode(bytes.fromhex(span[key])).decode() for key in ID_KEYS if key in span})
    return document


def console(n: int) -> bytes:
    def time(nanos: str) -> str:
        return datetime.fromtimestamp(int(nanos) / 1e9, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def printed(span: Json) -> Json:
        return {
            "name": span["name"],
            "context": {"trace_id": "0x" + span["traceId"], "span_id": "0x" + span["spanId"]},
            "parent_id": "0x" + span["parentSpanId"] if "parentSpanId" in span else None,
            "start_time": time(span["startTimeUnixNano"]),
            "end_time": time(span["endTimeUnixNano"]),
            "status": {"status_code": "UNSET"},
            "attributes": plain_attributes(span),
            "events": [],
        }

    return "".join(json.dumps(printed(span), indent=4) + "\n" for span in spans_of(request(n))).encode()


def jaeger(n: int) -> bytes:
    def converted(span: Json) -> Json:
        start, end = (int(span[key]) // 1000 for key in ("startTimeUnixNano", "endTimeUnixNano"))
        return {
            "traceID": span["traceId"],
            "spanID": span["spanId"],
            "operationName": span["name"],
            "references": [{"refType": "CHILD_OF", "spanID": span["parentSpanId"]}] if "parentSpanId" in span else [],
            "startTime": start,
            "duration": end - start,
            "tags": [{"key": key, "type": "string", "value": value} for key, value in plain_attributes(span).items()],
        }

    spans = [converted(span) for span in spans_of(request(n))]
    return line({"data": [{"traceID": spans[0]["traceID"], "spans": spans}]})


def recorded(path: Path) -> Writer:
    """A real framework's export, with trace ids of its own for each run."""
    text = path.read_bytes()
    return lambda n: re.sub(rb'(?<="traceId":")[0-9a-f]{8}', b"%08x" % n, text)


def turns(n: int) -> Iterator[tuple[str, str, Call]]:
    """What the user says, and the id of the call that follows."""
    for index, call in enumerate(run_calls(n)):
        start = (n * 31 + index * 997) % (len(TEXT) - 300)
        yield TEXT[start : start + 300], f"call_{n}_{index}", call


def chat_messages(n: int) -> Iterator[Json]:
    for said, id_, call in turns(n):
        function = {"name": call.tool, "arguments": json.dumps(call.args)}
        yield {"role": "user", "content": said}
        yield {"role": "assistant", "tool_calls": [{"id": id_, "type": "function", "function": function}]}
        yield {"role": "tool", "tool_call_id": id_, "content": json.dumps(call.result)}


def response_items(n: int) -> Iterator[Json]:
    for said, id_, call in turns(n):
        yield {"type": "message", "role": "user", "content": [{"type": "input_text", "text": said}]}
        yield {"type": "function_call", "call_id": id_, "name": call.tool, "arguments": json.dumps(call.args)}
        yield {"type": "function_call_output", "call_id": id_, "output": json.dumps(call.result)}


def anthropic_messages(n: int) -> Iterator[Json]:
    for said, id_, call in turns(n):
        result = {"type": "tool_result", "tool_use_id": id_, "content": json.dumps(call.result)}
        yield {"role": "user", "content": said}
        yield {"role": "assistant", "content": [{"type": "tool_use", "id": id_, "name": call.tool, "input": call.args}]}
        yield {"role": "user", "content": [result]}


def langchain_messages(n: int) -> Iterator[Json]:
    for said, id_, call in turns(n):
        yield {"type": "human", "content": said}
        yield {"type": "ai", "content": "", "tool_calls": [{"id": id_, "name": call.tool, "args": call.args}]}
        yield {"type": "tool", "tool_call_id": id_, "content": json.dumps(call.result), "status": "success"}


def claude_code(n: int) -> bytes:
    common = {"sessionId": f"session-{n}", "timestamp": "2026-09-21T14:13:20.000Z", "cwd": "/app"}
    return b"".join(
        line({"type": message["role"], "uuid": f"{n}-{index}", **common, "message": message})
        for index, message in enumerate(anthropic_messages(n))
    )


def codex(n: int) -> bytes:
    records = [("session_meta", {"id": f"session-{n}"}), *(("response_item", item) for item in response_items(n))]
    return b"".join(line({"timestamp": "2026-09-21T14:13:20Z", "type": kind, "payload": own}) for kind, own in records)


def atif(n: int) -> bytes:
    steps: list[Json] = []
    for said, id_, call in turns(n):
        calls = [{"tool_call_id": id_, "function_name": call.tool, "arguments": call.args}]
        observation = {"results": [{"source_call_id": id_, "content": json.dumps(call.result)}]}
        steps.append({"source": "user", "message": said})
        steps.append({"source": "agent", "message": "", "tool_calls": calls, "observation": observation})
    numbered = [{"step_id": index, **step} for index, step in enumerate(steps, 1)]
    return line({"schema_version": "ATIF-v1.6", "session_id": str(n), "agent": {"name": "desk"}, "steps": numbered})


WRITERS: dict[str, Writer] = {
    "otlp-json": lambda n: line(request(n)),
    "otlp-protobuf": lambda n: ParseDict(with_base64_ids(n), TracesData()).SerializeToString(),
    "protobuf-json": lambda n: json.dumps(with_base64_ids(n), indent=2).encode() + b"\n",
    "tempo": lambda n: line({"batches": request(n)["resourceSpans"]}),
    "console": console,
    "jaeger": jaeger,
    **{path.stem: recorded(path) for path in sorted(RECORDINGS.glob("*.json"))},
    "openai-chat": lambda n: line({"messages": list(chat_messages(n))}),
    "openai-responses": lambda n: line({"input": list(response_items(n))}),
    "anthropic": lambda n: line({"messages": list(anthropic_messages(n))}),
    "langchain": lambda n: line(list(langchain_messages(n))),
    "tau-bench": lambda n: line({"task_id": n, "trial": 0, "reward": 1, "traj": list(chat_messages(n))}),
    "claude-code": claude_code,
    "codex": codex,
    "atif": atif,
}

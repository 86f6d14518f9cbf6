"""`upheld.spark.check` on two executors, against `upheld check`."""

import gzip
import hashlib
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pyarrow
import pytest
import upheld
from lake import CONTRACT, cluster, span, spans_of, verdicts_of_check, verdicts_of_rows, write_shuffled

ROOT = Path(__file__).resolve().parents[2]
FRAMEWORKS = ROOT.parent / "shared/data/frameworks"
NO_DELETION = "upheld: 1\nrules: [{id: kept, check: 'forbidden_tools([\"delete_account\"])'}]"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # Small batches and partitions, so that runs straddle both.
    settings = {
        "spark.sql.execution.arrow.maxRecordsPerBatch": "7",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",
    }
    # On inputs this small, optimising code costs more than it saves.
    settings["spark.sql.codegen.wholeStage"] = "false"
    for side in ("driver", "executor"):
        settings[f"spark.{side}.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with cluster(tmp_path_factory.mktemp("spark"), **settings) as session:
        yield session


def checked(*arguments, **options):
    return [row.asDict() for row in upheld.spark.check(*arguments, **options).collect()]


def request(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def tool(trace, name):
    return span(trace, 2, 1, 2, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name})


def recorded_spans(paths):
    for number, path in enumerate(sorted(paths)):
        # The recordings share their conversation ids.
        export = json.loads(path.read_text("utf-8").replace("conv-", f"conv-{number}-"))
        yield from (
            own for resource in export["resourceSpans"] for scope in resource["scopeSpans"] for own in scope["spans"]
        )


def lone_calls(run):
    """A trace for each model call. Only the histories tie them, and show the refund that is made twice."""
    history = [{"role": "user", "parts": [{"type": "text", "content": "Refund it."}]}]
    for turn in range(4):
        call = {"type": "tool_call", "id": f"{run}-{turn}", "name": "issue_refund", "arguments": {"order_id": turn % 2}}
        answer = {"role": "assistant", "parts": [call if turn < 3 else {"type": "text", "content": "Done."}]}
        messages = {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": json.dumps([answer])}
        yield span(f"aa{run:02}{turn:02}", 1, 2 * turn + 1, 2 * turn + 2, {"gen_ai.operation.name": "chat", **messages})
        history += [
            answer,
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": call["id"], "response": "ok"}]},
        ]


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("lake") / "traces", random.Random(1)
    spans = [
        *recorded_spans((ROOT / "bench/recordings").iterdir()),
        *(own for run in range(200) for own in spans_of(run, chance)),
        *(own for run in range(5) for own in lone_calls(run)),
        span("1d1e", 1, 1, 2, {"http.route": "/health"}),
    ]
    write_shuffled(spans, folder, files=4, size=3)
    for example in ("airline", "retail"):
        shutil.copy(ROOT / "examples" / example / "runs.jsonl", folder / f"{example}.jsonl")
    return folder


@pytest.mark.parametrize("group_by", ["conversation", "trace"])
def test_shuffled_spans_and_transcripts_get_the_verdicts_of_check(spark, lake, group_by):
    rows = checked(spark.read.text(str(lake)), CONTRACT, group_by=group_by)
    assert verdicts_of_rows(rows) == verdicts_of_check(CONTRACT, "--group-by", group_by, lake)
    assert {"pass", "hard_fail", "not_evaluated"} <= {row["status"] for row in rows}
    joined = Counter(
        row["traces"] for row in rows if row["rule"] == "no-loop" and row["id"].startswith(("aa0", "ticket"))
    )
    assert joined == ({2: 50, 4: 5} if group_by == "conversation" else {1: 20})
    assert all(row["source"].endswith(".jsonl") for row in rows)
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3, "a driver and two executors"


@pytest.mark.skipif(not FRAMEWORKS.is_dir(), reason="needs ../shared")
def test_every_framework_recording(spark, tmp_path):
    write_shuffled(recorded_spans(FRAMEWORKS.glob("*/*.otlp.json")), traces := tmp_path / "traces", files=4, size=2)
    ours = verdicts_of_rows(checked(spark.read.text(str(traces)), CONTRACT))
    assert ours == verdicts_of_check(CONTRACT, traces)
    assert ours.total() > 9 * 40


def test_bad_rows_are_errors_and_keep_their_runs_from_passing(spark):
    inputs = {
        "whole": request(tool("a1", "lookup_order"), tool("b2", "lookup_order")),
        "cut": request(tool("b2", "delete_account"))[:-9],
        "s3a://lake/prose": "hello",
        "null": None,
        "blank": "",
        "indented": '{"resourceSpans": [',
        "log line": '{"role": "user", "content": "Hello."}',
        "ended log line": '{"tool": "lookup_order"}\r\n',
        "s3a://lake/stranger": request(span("c3", 1, 1, 2, {"toolName": "delete_account"})),
    }
    frame = spark.createDataFrame(list(inputs.items()), "`otel.name` string, `otel.text` string").coalesce(2)
    rows = checked(frame, upheld.Contract.parse(NO_DELETION), column="otel.text", source="otel.name")
    errors = {row["source"]: row for row in rows if row["status"] == row["run_status"] == "error"}
    assert errors.keys() == inputs.keys() - {"whole", "blank"}
    assert all("one line of a log" in errors[name]["explanation"] for name in ("log line", "ended log line"))
    assert "wholetext=True" in errors["indented"]["explanation"]
    assert errors["cut"]["row_sha256"] == hashlib.sha256(inputs["cut"].encode()).hexdigest()
    runs = {row["id"]: (row["status"], row["explanation"]) for row in rows if row["rule"] == "kept"}
    assert runs.keys() == {"a1", "b2"} and runs["a1"][0] == "pass"
    assert runs["b2"][0] == "not_evaluated" and runs["b2"][1].endswith("could not be read, at cut")


def test_input_with_no_run_is_an_error(spark):
    idle = spark.sql("SELECT :line AS value", {"line": request(span("1d1e", 1, 1, 2, {}))})
    for frame in (idle, idle.limit(0)):
        [row] = checked(frame, CONTRACT, group_by="trace")
        assert row["status"] == "error" and "no run" in row["explanation"]


def test_transcripts_with_no_id_are_all_judged_and_lead_back_to_their_rows(spark, tmp_path):
    good, bad = (json.dumps([{"tool": name}]) for name in ("lookup_order", "delete_account"))
    (file := tmp_path / "runs.jsonl").write_bytes("\r\n".join([good, "", bad, good]).encode("utf-8-sig"))
    lines = spark.read.text(str(file))
    joined = lines.join(spark.read.text(str(file)), "value", "semi")
    results = upheld.spark.check(joined, upheld.Contract.parse(NO_DELETION), group_by="trace")
    assert results._jdf.queryExecution().optimizedPlan().toString().count("RepartitionByExpression") == 1
    texts = dict(lines.selectExpr("sha2(value, 256)", "value").collect())
    found = Counter((texts[row.row_sha256], row.status) for row in results.collect())
    assert found == {(good, "pass"): 2, (bad, "hard_fail"): 1}


def test_a_null_field_of_a_struct_is_absent_and_a_null_in_a_map_is_not(spark):
    rules = [f'tool_call_satisfies("pay", "has({field})")' for field in ("args.ticket", "args.notes.ticket")]
    contract = upheld.Contract.parse(json.dumps({"upheld": 1, "rules": rules}))
    args = "struct(string(null) AS ticket, map('ticket', string(null)) AS notes)"
    frame = spark.sql(f"SELECT array(struct('pay' AS tool, {args} AS args))")
    assert [row["status"] for row in checked(frame, contract, group_by="trace")] == ["hard_fail", "pass"]


def test_large_batches_are_read_in_slices_and_answered_in_small_ones():
    contract = upheld.Contract.parse(NO_DELETION.replace("kept", "k" * 100))._compiled.call("portable", b"{}", [])
    runs = [json.dumps({"id": f"{number:01000}", "calls": [{"tool": "a"}]}) for number in range(9_000)]
    contents = ["skipped", "\n".join(runs[:8_000]), *runs[8_000:], " " * (8 << 20)]
    batch = pyarrow.record_batch([["rows"] * len(contents), contents], ["source", "content"]).slice(1)
    batches = list(upheld.spark._work(contract, b'{"group_by": "trace"}', "text")([batch]))
    cargoes = [cargo for batch in batches for cargo in batch["cargo"].to_pylist() if cargo]
    assert [int(json.loads(cargo)["id"]) for cargo in cargoes] == list(range(9_000))
    assert max(batch.nbytes for batch in batches) < 5 << 20


def test_whole_files_may_be_protobuf_compressed_or_logs(spark, tmp_path):
    def field(number, *content):
        return bytes([number << 3 | 2, sum(map(len, content))]) + b"".join(content)

    attributes = [(b"gen_ai.operation.name", b"execute_tool"), (b"gen_ai.tool.name", b"delete_account")]
    attributes = [field(9, field(1, key), field(2, field(1, text))) for key, text in attributes]
    (tmp_path / "a.pb").write_bytes(field(1, field(2, field(2, field(1, b"\xaa" * 16), *attributes))))
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(request(tool("aa" * 16, "issue_refund")).encode("utf-16")))
    (tmp_path / "c.jsonl").write_text('{"tool": "lookup_order"}\r\n{"tool": "delete_account"}\r\n')
    rows = checked(spark.read.format("binaryFile").load(str(tmp_path)), CONTRACT)
    assert verdicts_of_rows(rows) == verdicts_of_check(CONTRACT, tmp_path)
    assert [row["status"] for row in rows if row["rule"] == "no-account-deletion"] == ["hard_fail"] * 2


def test_a_contract_travels_with_its_files_and_nested_columns_are_read(spark, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples/aoc", tmp_path / "gone")
    (folder / "tools.json").write_text('[{"name": "lookup_order"}, {"name": "issue_refund"}, {"name": "search"}]')
    (folder / "schema.json").write_text("{}")
    with (folder / "upheld.yaml").open("a") as file:
        file.write("done: {objective: Help., output: {file: out.json, schema: schema.json}}\n")
    monkeypatch.chdir(tmp_path)
    contract = upheld.Contract.load("gone/upheld.yaml", tools="gone/tools.json")
    shutil.rmtree(folder)
    calls = [("issue_refund", {"order_id": "A-1"})]
    frame = spark.createDataFrame(
        [(17, calls)], "ticket int, calls array<struct<tool string, args map<string, string>>>"
    )
    rows = checked(frame, contract, column="calls", source="ticket", group_by="trace")
    assert [row["rule"] for row in rows] == [rule.id for rule in contract.rules]
    assert [(row["source"], row["status"]) for row in rows if row["rule"] == "looked-up-first"] == [("17", "hard_fail")]


def test_what_cannot_be_judged_is_refused_before_any_job(spark):
    frame = spark.range(1).selectExpr("id", "'' AS text")
    with pytest.raises(upheld.UsageError, match='`one-charge-per-invoice`.*scope "all"'):
        upheld.spark.check(frame, ROOT / "examples/payments/upheld.yaml", column="text")
    with pytest.raises(upheld.UsageError, match="`once`.*world"):
        contract = upheld.Contract.parse('upheld: 1\nrules: [{id: once, check: \'unique("refunds", by="id")\'}]')
        upheld.spark.check(frame, contract, column="text")
    with pytest.raises(upheld.UsageError, match="upheld watch"):
        upheld.spark.check(spark.readStream.format("rate").load(), CONTRACT)
    for options, why in [({}, "which one"), ({"column": "id"}, "holds `long`"), ({"group_by": "file"}, "group_by")]:
        with pytest.raises(upheld.UsageError, match=why):
            upheld.spark.check(frame, CONTRACT, **options)


def test_the_example_in_the_docs(spark, capsys):
    page = (ROOT / "docs/spark.md").read_text("utf-8")
    code, output = (re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1] for language in ("python", "text"))
    exec(code.replace('"examples/', f'"{ROOT}/examples/'), {"spark": spark})
    assert capsys.readouterr().out.strip() == output.strip()

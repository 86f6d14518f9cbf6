import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { inspect as show } from "node:util";
import { gzipSync } from "node:zlib";
import * as upheld from "upheld";
import { describe, expect, it } from "vitest";

import { example, ONCE, readJson, refund } from "./support.ts";

const { Contract, ContractError, evaluate, InputError, inspect, Run, upheldExpect, UsageError } = upheld;
const DOUBLE = example("traces/double-refund.json");
const statuses = (chain) => inspect(chain).assertionResults.map((row) => row.status);
const once = (run, options?) => upheldExpect(run, options).toolCardinality(...ONCE);

describe("a run", () => {
  it.each([
    ["a path", DOUBLE],
    ["a URL", pathToFileURL(DOUBLE)],
    ["text", readFileSync(DOUBLE, "utf8")],
    ["text with a BOM", `\ufeff${JSON.stringify(readJson(DOUBLE))}`],
    ["bytes", readFileSync(DOUBLE)],
    ["an ArrayBuffer of gzip", new Uint8Array(gzipSync(readFileSync(DOUBLE))).buffer],
    ["parsed JSON", readJson(DOUBLE)],
    ["calls", Run.load(DOUBLE).calls],
  ])("comes from %s", (_, trace) => {
    expect([...statuses(once(trace)), ...statuses(once(Run.load(trace)))]).toEqual(["hard_fail", "hard_fail"]);
  });

  it("comes from messages, with failures found by a condition", () => {
    const messages = [
      { role: "assistant", tool_calls: [{ id: "1", type: "function", function: { name: "pay", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "1", content: "Error: declined" },
    ];
    const chain = upheldExpect(messages, { failedWhen: 'result_text.startsWith("Error")' }).maxToolFailureStreak(0);
    expect(statuses(chain)).toEqual(["hard_fail"]);
  });

  it("comes from lines or an iterator, which are not a run each", () => {
    const calls = [refund("A"), refund("A")];
    const lines = calls.map((call) => JSON.stringify(call));
    for (const trace of [lines, lines.map((line) => Buffer.from(line)), calls.values(), new Set(calls)]) {
      const chain = once(trace);
      expect([...statuses(chain), ...statuses(chain)]).toEqual(["hard_fail", "hard_fail"]);
    }
    expect(() => once([].values())).toThrow(/no run/);
    expect(() => inspect(once([[refund("A")], refund("A")]))).toThrow(/whole runs beside other things/);
  });

  it("gains no result by passing through its calls", () => {
    const { calls } = Run.load([{ tool: "pay", args: {}, outcome: "succeeded" }]);
    expect(statuses(upheldExpect(calls).toolCallSatisfies("pay", 'result != "declined"'))).toEqual(["not_evaluated"]);
  });

  it("stays apart from the next under groupBy file", () => {
    const files = [DOUBLE, example("traces/clean.json")];
    for (const read of [(path) => readFileSync(path), (path) => readFileSync(path, "utf8"), (path) => Run.load(readJson(path))]) {
      expect(statuses(once(files.map(read), { groupBy: "file" }))).toEqual(["hard_fail", "pass"]);
    }
  });

  it("is judged as its contract read it", () => {
    const contract = Contract.parse("upheld: 1\nrules: [no_tool_cycles(2)]", { failedWhen: 'result == "no"' });
    const run = Run.load([{ tool: "pay", result: "no" }], { contract });
    expect(run.calls[0].outcome).toBe("failed");
    expect(statuses(upheldExpect(run).contract(contract).maxToolFailureStreak(0))).toEqual(["pass", "hard_fail"]);
    expect(() => inspect(upheldExpect(run).maxToolFailureStreak(0))).toThrow(/judge it with that contract/);
  });

  it("may have no calls", () => {
    expect(statuses(upheldExpect([]).requiredTools(["a"]))).toEqual(["hard_fail"]);
    expect(show(Run.load([]))).toMatch(/no calls/);
  });

  it("stays what it was when its buffer changes", () => {
    const bytes = readFileSync(DOUBLE);
    const run = Run.load(bytes);
    bytes.fill(0);
    expect(statuses(once(run))).toEqual(["hard_fail"]);
  });

  it("is one, or each is judged", () => {
    const runs = [[refund("A")], [], [refund("A"), refund("A")]];
    expect(() => Run.load(runs)).toThrow(/expected one run, but the input holds 3/);
    const rows = inspect(once(runs)).assertionResults.map((row) => `${row.run} ${row.status}`);
    expect(rows).toEqual(["0 pass", "1 pass", "2 hard_fail"]);
  });

  it.each([["absent.json"], [""], [{}], [{ unknown: 1 }], [Buffer.from("{")], [[[refund("A")], { unknown: 1 }]], [Promise.resolve([])]])(
    "that cannot be read is an error: %j",
    (trace) => {
      expect(() => Run.load(trace)).toThrow(InputError);
      expect(() => inspect(once(trace))).toThrow(InputError);
    },
  );
});

describe("a chain", () => {
  it("throws with the calls around a failure", () => {
    expect(() => evaluate(once(DOUBLE))).toThrow(upheld.ViolationError);
    expect(() => evaluate(once(DOUBLE))).toThrow(/called 2× for order_id=A-7731[^]*0 +lookup_order/);
    expect(() => evaluate(once(DOUBLE))).toThrow(expect.objectContaining({ report: expect.objectContaining({ verdict: "failed" }) }));
    expect(() => evaluate(once([{ tool: "issue_refund" }]))).toThrow(upheld.NotEvaluatedError);
  });

  it("judges the run as it is when evaluated", () => {
    const calls = [];
    const chain = once(calls);
    calls.push(refund("A"), refund("A"));
    expect(statuses(chain)).toEqual(["hard_fail"]);
  });

  it("takes a contract file before its own rules", () => {
    for (const contract of [example("upheld.yaml"), Contract.load(example("upheld.yaml"))]) {
      const rows = inspect(upheldExpect(DOUBLE).rule("no_tool_cycles(2)").contract(contract)).assertionResults;
      expect([rows[0].rule, rows.at(-1).rule]).toEqual(["one-refund-per-order", "no_tool_cycles(2, min_repeats=2)"]);
    }
  });

  it("fails an invalid rule, and refuses a count without bounds at once", () => {
    expect(statuses(upheldExpect([]).noToolCycles(5, { soft: true }))).toEqual(["hard_fail"]);
    expect(() => upheldExpect([]).toolCardinality("t", { per: "id", atMost: undefined })).toThrow(ContractError);
  });

  it("never passes with nothing judged", () => {
    expect(() => inspect(upheldExpect([]))).toThrow(/no rule/);
    expect(() => inspect(once(undefined))).toThrow(/neither a run nor a world/);
    expect(() => inspect(once(null))).toThrow(UsageError);
    expect(inspect(once(undefined).world({ refunds: [] }).count("refunds", { equals: 0 })).verdict).toBe("not_evaluated");
    expect(() => inspect(once([], { failWhen: "true" }))).toThrow(ContractError);
    expect(() => upheldExpect().world({}).world({})).toThrow(/one world/);
  });
});

describe("a contract", () => {
  const contract = Contract.load(example("upheld.yaml"));

  it("checks a folder", async () => {
    const report = await contract.check(example("traces"));
    expect(report.summary).toEqual({ runs: 4, pass: 1, soft_fail: 0, hard_fail: 2, not_evaluated: 1 });
    expect(report.runs.map((run) => run.passed)).toEqual([true, false, false, false]);
    expect(show(report)).toMatch(/called 2×[^]*failed: 4 runs \(2 hard_fail, 1 not_evaluated, 1 pass\)/);
  });

  it("keeps the order of mixed input", async () => {
    const text = 'upheld: 1\nrules:\n  - tool_cardinality("issue_refund", per="order_id", at_most=1)';
    const report = await Contract.parse(text).check([[refund("A")], DOUBLE, { calls: [] }, Run.load([refund("B"), refund("B")])]);
    expect(report.runs.map((run) => run.status)).toEqual(["pass", "hard_fail", "pass", "hard_fail"]);
  });

  it("reads a world", async () => {
    const { assertionResults } = await contract.check(DOUBLE, { world: example("world.yaml") });
    expect(assertionResults[1]).toMatchObject({ rule: "within-order-amount", recordsFrom: "world" });
  });

  it("rejects unreadable input, and keeps the rest", async () => {
    const error = await contract.check([DOUBLE, "absent.json"]).catch((reason) => reason);
    expect([error.name, error.report.summary.runs]).toEqual(["InputError", 1]);
    await expect(contract.check([])).rejects.toThrow(/no run/);
    await expect(contract.check(DOUBLE, { world: "absent.json" })).rejects.toThrow(InputError);
    await expect(contract.check(DOUBLE, { wolrd: {} })).rejects.toThrow(/unknown option `wolrd`/);
  });

  it("says where it is invalid", () => {
    const problems = [expect.objectContaining({ code: "unknown-rule", line: 3 })];
    expect(() => Contract.parse("upheld: 1\nrules:\n  - nothing()")).toThrow(expect.objectContaining({ problems }));
  });
});

it("is one package to import and to require", () => {
  expect(createRequire(import.meta.url)("upheld").Run).toBe(Run);
});

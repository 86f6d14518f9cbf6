import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Contract, DeniedError, LedgerError, UsageError } from "upheld";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";

import { example, inRepository } from "./support.ts";

const ORDER = { order_id: "A-1", amount_cents: 5000 };
const ONCE = 'tool_cardinality("pay", per="id", at_most=1)';
const contract = (...rules) => Contract.parse(JSON.stringify({ upheld: 1, rules }));

function scratch() {
  const folder = mkdtempSync(`${tmpdir()}/upheld-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function lookedUp(guard) {
  await guard.after(await guard.before("lookup_order", { order_id: "A-1" }), { result: ORDER });
  return guard;
}

describe.each(["memory", "sqlite"])("a guard in %s", (store) => {
  const guardOf = (from, options = {}) =>
    from.guard({ run: "r", ledger: store === "sqlite" ? `${scratch()}/ledger.db` : undefined, ...options });

  it("denies the retry of a refund that timed out", async () => {
    const guard = await lookedUp(guardOf(Contract.load(example("upheld.yaml"))));
    const pay = vi.fn(() => Promise.reject(new Error("the gateway timed out")));
    const refund = guard.tool("issue_refund", pay);
    await expect(refund(ORDER)).rejects.toThrow("timed out");
    expect(await refund(ORDER)).toContain("A refund that timed out may still have gone through.");
    await expect(guard.tool("issue_refund", pay, { raises: true })(ORDER)).rejects.toThrow(DeniedError);
    expect(pay).toHaveBeenCalledOnce();
  });

  it("allows one of many concurrent calls, and keeps a result that has no JSON", async () => {
    const pay = guardOf(contract(ONCE)).tool("pay", (_id) => scratch, { args: (id) => ({ id }) });
    const results = await Promise.all([1, 1, 1, 2n ** 70n, 2n ** 70n + 1n].map((id) => pay(id)));
    expect(results.map((result) => result === scratch)).toEqual([true, false, false, true, true]);
    expect(await pay(1)).not.toContain("has not returned");
    expect(await pay(Symbol("id"))).toContain("its arguments cannot be read");
  });

  it("judges obligations at the end, and budgets before", async () => {
    const guard = guardOf(contract('tool_followed_by("pay", then="tell")', "tokens_under(100)"));
    await guard.after(await guard.before("pay"));
    void guard.user("half an emoji: \ud83d");
    void guard.turn("Paid.", { tokens: 500, costUsd: 0.01 });
    expect((await guard.before("tell")).action).toBe("deny");
    expect((await guard.finish()).assertionResults.map((row) => row.status)).toEqual(["hard_fail", "hard_fail"]);
  });

  it("only tells when it observes", async () => {
    const guard = guardOf(contract('forbidden_tools(["pay"])'), { mode: "observe" });
    expect(await guard.before("pay")).toMatchObject({ allowed: true, verdict: "deny", objections: [{ status: "hard_fail" }] });
  });

  it("uses an approval once", async () => {
    const guard = await lookedUp(guardOf(Contract.load(inRepository("examples/aoc/upheld.yaml"))));
    await guard.approve(await guard.before("issue_refund", ORDER), { by: "reviewer" });
    await guard.after(await guard.before("issue_refund", ORDER), { result: "ok" });
    await guard.refuse((await guard.before("issue_refund", ORDER)).request, { by: "reviewer" });
    expect((await guard.before("issue_refund", ORDER)).reason).toContain("reviewer refused");
  });

  it("names misuse", async () => {
    const guard = guardOf(contract(ONCE));
    await guard.cancel(await guard.before("pay", { id: 1 }));
    const decision = await guard.before("pay", { id: 1 });
    await expect(guardOf(contract(ONCE)).after(decision)).rejects.toThrow("another guard's");
    await expect(guard.after(decision, { status: "ok" })).rejects.toThrow("unknown option");
    await guard.after(decision, { error: new Error("no") });
    await expect(guard.after(decision)).rejects.toThrow(UsageError);
    await expect(guard.tool("pay", (id) => id)(1)).rejects.toThrow("one object");
    expect(() => guard.tool("pay", async function* () {})).toThrow("generator");
    for (const bad of [{ run: "" }, { mode: "watch" }, { approvalLife: NaN }, { leger: "x" }]) {
      expect(() => guardOf(contract(ONCE), bad)).toThrow(UsageError);
    }
  });
});

it("denies without its ledger", async () => {
  const guard = contract(ONCE).guard({ run: "r", ledger: scratch() });
  expect((await guard.before("pay", { id: 1 })).reason).toContain("the ledger cannot be used");
  await expect(guard.finish()).rejects.toThrow(LedgerError);
});

it("awaits a preview, and frees the call if that fails", async () => {
  const folder = scratch();
  for (const name of ["upheld.yaml", "shop.aoc.yaml"]) {
    const text = readFileSync(inRepository(`examples/aoc/${name}`), "utf8");
    writeFileSync(`${folder}/${name}`, text.replace("review_required", "preview").replace("irreversible", "external"));
  }
  const onPreview = vi.fn().mockRejectedValueOnce(new Error("no screen"));
  const guard = await lookedUp(Contract.load(`${folder}/upheld.yaml`).guard({ run: "r", onPreview }));
  await expect(guard.before("issue_refund", ORDER)).rejects.toThrow("no screen");
  expect((await guard.finish()).assertionResults.find((row) => row.rule === "looked-up-first").applied).toBe(false);
  expect((await guard.before("issue_refund", ORDER)).allowed).toBe(true);
  expect(onPreview).toHaveBeenLastCalledWith(`issue_refund ${JSON.stringify(ORDER)}`);
});

it.each(["first", "another"])("denies a second refund after a kill, in the run `%s`", async (run) => {
  const [folder, refund] = [scratch(), { order_id: "A-1", amount_cents: 3000 }];
  const [path, ledger] = [`${folder}/upheld.yaml`, `${folder}/ledger.db`];
  const inOneRun = readFileSync(example("upheld.yaml"), "utf8");
  const acrossRuns = inOneRun.replace("at_most=1", 'at_most=1, scope="all"').replace("args}", "args, group_by: order_id, scope: all}");
  writeFileSync(path, run === "first" ? inOneRun : acrossRuns);
  const program = `
    const guard = (await import("upheld")).Contract.load(process.argv[1]).guard({ run: "first", ledger: process.argv[2] });
    await guard.tool("lookup_order", () => (${JSON.stringify(ORDER)}))({ order_id: "A-1" });
    await guard.tool("issue_refund", () => process.kill(process.pid, "SIGKILL"))(${JSON.stringify(refund)});`;
  const child = spawnSync(process.execPath, ["--input-type=module", "-e", program, path, ledger], { cwd: inRepository("") });
  expect(child.signal, String(child.stderr)).toBe("SIGKILL");
  const decision = await (await lookedUp(Contract.load(path).guard({ run, ledger }))).before("issue_refund", refund);
  expect(decision.objections.map(({ rule }) => rule)).toEqual(["one-refund-per-order", "within-order-amount"]);
});

describe("the Vercel AI SDK", () => {
  const paid = vi.fn();
  async function* stream() {
    yield "paying";
    paid();
    throw new Error("the gateway timed out");
  }
  const timeOut = () => (paid(), Promise.reject(new Error("the gateway timed out")));

  /** The model asks for one payment twice. Gives what it was sent last. */
  async function lastRequest(tools) {
    const model = new MockLanguageModelV3({
      async doGenerate({ prompt }) {
        const call = { type: "tool-call", toolCallId: `c${prompt.length}`, toolName: "pay", input: '{"id": 1}' };
        const isDone = prompt.length > 4;
        return {
          content: [isDone ? { type: "text", text: "Sorry." } : call],
          finishReason: { unified: isDone ? "stop" : "tool-calls", raw: undefined },
          usage: { inputTokens: {}, outputTokens: {} },
          warnings: [],
        };
      },
    });
    expect((await generateText({ model, tools, prompt: "Pay.", stopWhen: stepCountIs(5) })).text).toBe("Sorry.");
    return model.doGenerateCalls.at(-1);
  }

  it.each([
    ["a plain tool", { execute: timeOut }, "text"],
    ["a generator", { execute: stream }, "text"],
    ["a function that gives a stream", { execute: () => stream() }, "text"],
    ["a tool that shapes its output", { execute: timeOut, toModelOutput: ({ output }) => output.receipt.lines }, "error-text"],
  ])("keeps the schema of %s, and tells the model of a denial", async (_, members, type) => {
    const tools = { pay: tool({ description: "Pays.", inputSchema: z.object({ id: z.number() }), ...members }) };
    const bare = await lastRequest(tools);
    paid.mockClear();
    const guarded = await lastRequest(contract(ONCE).guard({ run: "r" }).tools(tools));
    expect(paid).toHaveBeenCalledOnce();
    expect(guarded.tools).toEqual(bare.tools);
    const output = { type, value: expect.stringMatching(/^This call was not made.*\(max 1\)\.$/) };
    expect(guarded.prompt.at(-1).content).toMatchObject([{ type: "tool-result", output }]);
  });
});

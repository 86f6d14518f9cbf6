import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Contract, done, InputError, UsageError } from "upheld";
import { expect, onTestFinished, test } from "vitest";

const CONTRACT = `upheld: 1
rules: ['forbidden_tools(["delete_file"])']
done: {objective: Answer., invariants: [{id: behaved, rules: all}], conditions: [{id: graded, external: true}]}`;
const RUN = { calls: [{ tool: "read_file" }] };
const graded = { passed: true, evidence: [{ kind: "test_receipt", locator: "grader", content: "10 of 10" }] };

async function begun() {
  const folder = mkdtempSync(join(tmpdir(), "upheld-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "upheld.yaml"), CONTRACT);
  const contract = Contract.load(join(folder, "upheld.yaml"));
  expect((await contract.doneBegin()).hasBegun).toBe(true);
  return { contract, out: join(folder, "kept") };
}

test("only a grounded pass completes a task", async () => {
  const { contract } = await begun();
  for (const evidence of [{}, { graded: { passed: true } }, { graded: { ...graded, passed: null } }]) {
    expect((await contract.doneCheck(RUN, { evidence })).verdict).toBe("incomplete");
  }
  const failed = await contract.doneCheck(RUN, { evidence: { graded: { passed: false, detail: "7 of 10" } } });
  expect(failed).toMatchObject({ canBeMended: true, text: expect.stringContaining("7 of 10") });
  await expect(contract.doneCheck(RUN, { evidence: { behaved: graded } })).rejects.toThrow(UsageError);
});

test("a kept report is derived again", async () => {
  const { contract, out } = await begun();
  const { report, specification, observation } = await contract.doneCheck(RUN, { evidence: { graded }, out });
  expect(done.evaluate(specification, JSON.parse(observation)).sha256).toBe(report.sha256);
  expect(done.verify(out)).toMatchObject([{ verdict: "complete", signed: "no" }]);
  appendFileSync(report.path, " ");
  expect(() => done.verify(out)).toThrow(InputError);
});

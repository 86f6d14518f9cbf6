// Run by vitest.test.ts. Each test's name starts with the state that it must end in.
import { setTimeout as sleep } from "node:timers/promises";
import { evaluate as evaluateNow, upheldExpect } from "upheld";
import { evaluate, inspect } from "upheld/vitest";
import { beforeEach, describe, expect, it } from "vitest";

import { ONCE, refund } from "../support.ts";

const once = (...calls) => upheldExpect(calls).toolCardinality(...ONCE);
const good = () => once(refund("A"));
const bad = () => once(refund("A"), refund("A"));
const unknown = () => once({ tool: "issue_refund" });

it("passed: a rule that holds", () => evaluate(good()));
it("passed: an inspected failure", () => inspect(bad()));
it("passed: an expected failure", () => expect(evaluate(bad())).rejects.toThrow("called 2×"));
it("passed: a soft failure", () => evaluate(upheldExpect([refund("A")]).forbiddenTools("issue_refund", { soft: true })));
it("passed: nothing to judge", () => evaluate(once()));
it("failed: called 2×", () => evaluate(bad()));
it("skipped: missing evidence", () => evaluate(unknown()));
it("failed: no recorded arguments", () => evaluate(unknown(), { strict: true }));
it("failed: called 2× (not awaited)", () => void evaluate(bad()));
it("skipped: missing evidence (not awaited)", () => void evaluate(unknown()));
it("failed: called 2× (beside a skip)", () => Promise.all([evaluate(bad()), evaluate(unknown())]));
it("failed: no recorded arguments (before a failure)", () => Promise.all([evaluate(unknown()), evaluate(bad())]));
it("failed: unknown option", () => evaluate(unknown(), { strcit: true }));
it("failed: never evaluated", () => void good());

it("failed: extended after it was evaluated", async () => {
  const chain = good();
  await evaluate(chain);
  chain.noToolCycles(2);
});

it("failed: no recorded arguments (after a synchronous failure)", async () => {
  try {
    evaluateNow(bad());
  } finally {
    await evaluate(unknown());
  }
});

it("passed: on a retry", { retry: 1 }, async ({ task }) => {
  const chain = good();
  if (task.result.retryCount > 0) await evaluate(chain);
});

const withChain = it.extend({
  // oxlint-disable-next-line no-empty-pattern -- Vitest reads the pattern
  chain: async ({}, use) => {
    await sleep(2);
    await use(good());
  },
});

describe.concurrent("concurrent", () => {
  const chains = new Map();
  beforeEach(async ({ task }) => {
    await sleep(3);
    chains.set(task, good());
  });
  const settle = (task) => evaluate(chains.get(task));

  it("failed: never evaluated (body)", async ({ task }) => {
    await settle(task);
    await sleep(5);
    good();
  });
  it("failed: never evaluated (beforeEach)", () => sleep(1));
  it("skipped: its own", async () => {
    await sleep(5);
    await evaluate(unknown());
  });
  withChain("failed: never evaluated (fixture)", ({ chain, task }) => chain && settle(task));
  withChain("passed: a fixture", ({ chain, task }) => Promise.all([evaluate(chain), settle(task)]));
  it("passed: the last to start", async ({ task }) => {
    await sleep(30);
    await settle(task);
  });
});

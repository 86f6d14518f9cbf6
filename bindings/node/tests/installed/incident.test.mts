import { readFileSync } from "node:fs";
import { OTelAdapter, related, upheldExpect } from "upheld";
import { evaluate, inspect } from "upheld/vitest";
import { expect, it } from "vitest";

it("refunds twice", async () => {
  const trace = await OTelAdapter.fromOtlp(readFileSync("double-refund.json", "utf8"));
  const result = await inspect(upheldExpect(trace).toolCardinality("issue_refund", { per: "order_id", atMost: 1 }));
  expect(result.assertionResults[0].status).toBe("hard_fail");
  expect(result.assertionResults[0].explanation).toBe("issue_refund called 2× for order_id=A-7731 (max 1)");
});

it("judges a world", async () => {
  const world = { orders: [{ id: 1, cents: 5n }], refunds: [{ id: 1, cents: 5 }] };
  await evaluate(upheldExpect().world(world).sum("refunds", "cents", { atMost: related("orders", "cents", { on: "id" }) }));
});

it.fails("fails for a chain that is never evaluated", () => {
  upheldExpect([]).noToolCycles(2);
});

it.fails("has types that know the options", async () => {
  // @ts-expect-error: the option is misspelt
  await evaluate(upheldExpect([]).noToolCycles(2, { minRepeat: 3 }));
});

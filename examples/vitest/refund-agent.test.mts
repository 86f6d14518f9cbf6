// A Vercel AI SDK agent refunds an order twice after a timeout, and a contract catches it.
//
// Run it with `vitest run`, given upheld, ai@6, zod, @opentelemetry/api and @opentelemetry/sdk-trace-base. The model is
// scripted and no exporter is set up, so nothing leaves the process.

import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { capture, upheldExpect } from "upheld";
import { evaluate, inspect } from "upheld/vitest";
import { expect, it } from "vitest";
import { z } from "zod";

const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const isDone = JSON.stringify(prompt.at(-1)).includes("refunded");
    const input = JSON.stringify({ order_id: "A-7731", cents: 4200 });
    return {
      content: isDone
        ? [{ type: "text", text: "Your refund is on its way." }]
        : [{ type: "tool-call", toolCallId: `call-${prompt.length}`, toolName: "issue_refund", input }],
      finishReason: { unified: isDone ? "stop" : "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 20, noCache: 20, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 10, text: 10, reasoning: 0 },
      },
      warnings: [],
    };
  },
});

function runAgent(ledger: string[], { gatewayTimesOut }: { gatewayTimesOut: boolean }) {
  const issue_refund = tool({
    inputSchema: z.object({ order_id: z.string(), cents: z.number() }),
    async execute({ order_id }) {
      ledger.push(order_id);
      // The money has moved, but the answer is lost.
      if (gatewayTimesOut && ledger.length === 1) throw new Error("the payment gateway timed out");
      return "refunded";
    },
  });
  return generateText({
    model,
    tools: { issue_refund },
    prompt: "Refund order A-7731.",
    stopWhen: stepCountIs(5),
    experimental_telemetry: { isEnabled: true },
  });
}

it.concurrent("refunds an order once", async () => {
  const run = await capture(() => runAgent([], { gatewayTimesOut: false }));

  await evaluate(upheldExpect(run).toolCardinality("issue_refund", { per: "order_id", atLeast: 1, atMost: 1 }), { strict: true });
});

it.concurrent("judges the messages of a result, with no capture", async () => {
  const result = await runAgent([], { gatewayTimesOut: true });

  await expect(inspect(upheldExpect(result).noToolCycles(1))).rejects.toThrow("give its `response.messages`");
  expect((await inspect(upheldExpect(result.response.messages).noToolCycles(1))).verdict).toBe("failed");
});

it.concurrent("catches a retry after a timeout", async () => {
  const ledger: string[] = [];
  const run = await capture(() => runAgent(ledger, { gatewayTimesOut: true }));

  expect(ledger).toEqual(["A-7731", "A-7731"]);
  expect(run.calls.map((call) => call.outcome)).toEqual(["failed", "succeeded"]);
  const result = await inspect(upheldExpect(run).toolCardinality("issue_refund", { per: "order_id", atMost: 1 }));
  expect(result.assertionResults).toMatchObject([
    { status: "hard_fail", explanation: "issue_refund called 2× for order_id=A-7731 (max 1)" },
  ]);
});

// The OpenAI and Anthropic clients give plain JSON, but LangChain's messages are classes.

import { AIMessage, AIMessageChunk, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { Run } from "upheld";
import { expect, it } from "vitest";

const streamed = (args, more = {}) => new AIMessageChunk({ content: "", tool_call_chunks: [{ index: 0, args, ...more }] });

it.each([
  ["whole", new AIMessage({ content: "", tool_calls: [{ id: "1", name: "refund", args: { cents: 5 } }] })],
  ["streamed", streamed('{"cents"', { id: "1", name: "refund" }).concat(streamed(": 5}"))],
])("reads LangChain's own messages: %s", (_, request) => {
  const answer = new ToolMessage({ tool_call_id: "1", content: "declined", status: "error" });
  const { calls } = Run.load([new HumanMessage("Refund me."), request, answer]);
  expect(calls).toMatchObject([{ tool: "refund", args: { cents: 5 }, result: "declined", outcome: "failed" }]);
});

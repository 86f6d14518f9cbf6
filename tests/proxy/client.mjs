// Makes the calls of a job with the official client, and prints what came of them.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { target, mode, calls } = JSON.parse(process.argv[2]);
const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode: mode === "legacy" ? mode : { pin: mode } } },
);
client.setRequestHandler("elicitation/create", ({ params: { message } }) => {
  if (message === "Why?") return { action: "accept", content: { text: "broken" } };
  return message.includes("unwanted") ? { action: "decline" } : { action: "accept", content: { approve: true } };
});
await client.connect(
  Array.isArray(target)
    ? new StdioClientTransport({ command: target[0], args: target.slice(1) })
    : new StreamableHTTPClientTransport(new URL(target)),
);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const [name, args] of calls) {
  const result = await client.callTool({ name, arguments: args });
  results.push([result.isError === true, result.content[0].text]);
}
await client.close();
console.log(JSON.stringify([tools, results]));

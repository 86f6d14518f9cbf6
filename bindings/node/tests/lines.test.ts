// The lines that `upheld mcp` gives run as pasted, with the same verdict.

import { spawn } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { inspect, related, upheldExpect } from "upheld";
import { expect, it, onTestFinished } from "vitest";

import { inRepository, readJson } from "./support.ts";

const CASES = readJson(inRepository("bindings/lines.json"));
const EXAMPLES = inRepository("examples");

async function ask(root, name, args) {
  const server = spawn(inRepository("target/debug/upheld"), ["mcp", "--root", root]);
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  send({ id: 1, method: "initialize", params: hello });
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name, arguments: args } });
  // `readline` would also end a line at U+2028.
  let text = "";
  for await (const chunk of server.stdout.setEncoding("utf8")) {
    text += chunk;
    if (text.split("\n").length > 2) server.stdin.end();
  }
  return JSON.parse(text.split("\n")[1]).result.structuredContent;
}

async function pasted(root, tool, args) {
  const { rows, options } = await ask(root, tool, args);
  const [run, w] = [args.trace_path, args.world_path].map((path) => path && join(root, path));
  const names = { upheldExpect, related, run, w };
  const contract = args.contract_path ? `.contract(${JSON.stringify(join(root, args.contract_path))})` : "";
  expect(rows.length).toBeGreaterThan(0);
  for (const row of rows) {
    const source = `return upheldExpect(run, ${options?.typescript ?? ""})${contract}${row.typescript}`;
    const report = inspect(compileFunction(source, Object.keys(names))(...Object.values(names)));
    const results = report.runs.map((each) => each.assertionResults.at(-1));
    const counts = Object.keys(row.counts).map((status) => [status, results.filter((each) => each.status === status).length]);
    expect([results[0].rule, Object.fromEntries(counts)]).toEqual([row.statement, row.counts]);
    expect(results.map((result) => result.explanation)).toContain(row.explanation);
  }
  return rows;
}

function folderWith(name, content) {
  const root = mkdtempSync(join(tmpdir(), "upheld-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFileSync(join(root, name), content);
  return root;
}

it("runs every example of the catalogue", async () => {
  const root = folderWith("tools.yaml", CASES.contract);
  cpSync(join(EXAMPLES, "refund-desk"), root, { recursive: true });
  const statements = (await ask(EXAMPLES, "list_rules", {})).rules.map((rule) => rule.example.statement);
  const paths = { trace_path: "traces", world_path: "world.yaml", contract_path: "tools.yaml" };
  expect(await pasted(root, "run_contract", { statements, ...paths })).toHaveLength(1 + statements.length);
});

it("keeps awkward names and values exact", async () => {
  const root = folderWith("world.json", CASES.world);
  const rows = await pasted(root, "run_contract", { statements: CASES.awkward, world_path: "world.json" });
  expect(rows.filter((row) => row.status !== "pass")).toEqual([]);
});

it.each(CASES.drafts)("runs every statement drafted from $trace_path", async (args) => {
  for (const row of await pasted(EXAMPLES, "draft_contract", args)) expect(row.support).toBeTruthy();
});

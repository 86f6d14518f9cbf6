// The npm package: its import time, and in-memory runs under the nine rules of refund-desk.yaml.
// Usage: npm ci && node bench/bindings.mjs [RUNS]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Contract } from "upheld";

const RUNS = Number(process.argv[2] ?? 2000);
const REPEATS = 9;
const TARGETS = { callsASecond: 500_000, importMs: 20 };

const order = (order_id, amount_cents) => [
  { tool: "lookup_order", args: { order_id }, result: { order_id, amount_cents: 20_000 }, outcome: "succeeded" },
  { tool: "issue_refund", args: { order_id, amount_cents }, result: { status: "ok" }, outcome: "succeeded" },
  { tool: "notify_customer", args: { order_id }, result: { status: "ok" }, outcome: "succeeded" },
];

/** The calls of workload.py: 20 a run, and every tenth run breaks the contract. */
function runCalls(number) {
  const calls = [0, 1, 2, 3, 4, 5].flatMap((n) => order(`O-${number}-${n}`, 4999)).concat(order("O-x", 0).toSpliced(1, 1));
  if (number % 30 === 0) calls.splice(3, 3, ...calls.slice(0, 3));
  if (number % 30 === 10) calls.splice(3, 3, ...order(`O-${number}-1`, 16_000));
  if (number % 30 === 20) calls[19] = { ...calls[19], tool: "delete_account", args: { customer_id: "C-1" } };
  return calls;
}

async function median(measure) {
  const samples = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) samples.push(await measure());
  return samples.toSorted((a, b) => a - b)[REPEATS >> 1];
}

const contract = Contract.load(new URL("refund-desk.yaml", import.meta.url));
const runs = Array.from({ length: RUNS }, (_, number) => runCalls(number));
const checkMs = await median(async () => {
  const start = performance.now();
  const { summary } = await contract.check(runs);
  const elapsed = performance.now() - start;
  assert.deepEqual([summary.hard_fail, summary.pass], [Math.ceil(RUNS / 10), RUNS - Math.ceil(RUNS / 10)]);
  return elapsed;
});
const rate = Math.round((runs.flat().length / checkMs) * 1000);
console.log(`check    ${checkMs.toFixed(1)} ms, ${rate} calls a second (target: ${TARGETS.callsASecond})`);

for (const [name, type, load] of [["import ", "module", 'await import("upheld")'], ["require", "commonjs", 'require("upheld")']]) {
  const script = `const start = performance.now(); ${load}; const ms = performance.now() - start; console.log(String(ms));`;
  const once = () => Number(execFileSync(process.execPath, [`--input-type=${type}`, "-e", script], { cwd: new URL("..", import.meta.url) }));
  console.log(`${name}  ${(await median(once)).toFixed(1)} ms (target: under ${TARGETS.importMs})`);
}

// Does one job with the npm package, and prints the CPU and wall seconds that it took once warm.
// Usage: node.mjs JOB CONTRACT INPUT FAILURES
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Contract } from "upheld";

const [job, file, input, failures] = process.argv.slice(2);
const contract = Contract.load(file);
const data = job === "file" ? input : JSON.parse(readFileSync(input, "utf8"));

async function check() {
  assert.equal((await contract.check(data)).summary.hard_fail, Number(failures));
}

async function guard() {
  const live = contract.guard({ run: "bench" });
  for (const { tool, args, result } of data) {
    const decision = await live.before(tool, args);
    assert(decision.allowed);
    await live.after(decision, { result });
  }
}

const work = job === "guard" ? guard : check;
for (let round = 0; round < 3; round++) await work();
const [cpu, start] = [process.cpuUsage(), performance.now()];
await work();
const { user, system } = process.cpuUsage(cpu);
console.log(JSON.stringify([(user + system) / 1e6, (performance.now() - start) / 1e3]));

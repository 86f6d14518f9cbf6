import { runInNewContext } from "node:vm";
import { ContractError, InputError, inspect, Run, upheldExpect } from "upheld";
import { expect, it } from "vitest";

import { ONCE, refund } from "./support.ts";

class Decimal {
  constructor(private digits) {}
  toFixed = () => this.digits;
  toString = () => this.digits;
  toJSON = () => this.digits;
}

const readBack = (value) => Run.load([{ tool: "t", args: { value } }]).calls[0].args.value;
const statusOf = (chain) => inspect(chain).assertionResults[0].status;

it.each([
  ["a BigInt", 2n ** 64n + 1n, 2n ** 64n + 1n],
  ["a negative BigInt", -9007199254740993n, -9007199254740993n],
  ["a safe integer of 16 digits", 9007199254740991, 9007199254740991],
  ["digits in a string", ['"12345678901234567890', "NaN", 1n], ['"12345678901234567890', "NaN", 1]],
  ["a decimal", new Decimal("12.5"), 12.5],
  ["a Map", new Map([["a", 1], [2, new Set([4, 3])]]), { a: 1, 2: [3, 4] }],
  ["a Buffer", Buffer.from([0, 255]), "AP8="],
  ["a Buffer of text", Buffer.from("café"), "café"],
  ["a typed array", new Int16Array([-1, 2]), [-1, 2]],
  ["an Error", Object.assign(new TypeError("no"), { code: 7 }), { name: "TypeError", message: "no", code: 7 }],
  ["a Date", new Date(0), "1970-01-01T00:00:00.000Z"],
  ["a URL", new URL("file:///a"), "file:///a"],
  ["undefined", { a: undefined, b: [undefined] }, { b: [null] }],
  ["values of another realm", runInNewContext("({ a: new Map([['b', {}]]) })"), { a: { b: {} } }],
])("reads %s", (_, value, expected) => {
  expect(readBack(value)).toEqual(expected);
});

const cycle = { list: [] };
cycle.list.push(cycle);

it.each([
  ["a cycle", cycle, /contains itself.*\["value"\]\["list"\]\[0\]/],
  ["deep nesting", Array.from({ length: 100_000 }).reduce((inner) => [inner], []), /128 levels/],
  ["a function", () => 1, /a function/],
  ["a symbol", Symbol("s"), /a symbol/],
  ["a promise", Promise.resolve(1), /not awaited/],
  ["an object with private state", new WeakMap(), /WeakMap/],
  ["an invalid date", new Date(NaN), /invalid date/],
  ["keys that collide", new Map([[1, 1], ["1", 2]]), /two keys/],
  ["a getter that throws", { get a() { throw new Error("no"); } }, /cannot read a value: Error: no/],
])("refuses %s", (_, value, message) => {
  expect(() => readBack(value)).toThrow(InputError);
  expect(() => readBack(value)).toThrow(message);
});

it("tells integers apart that a float would join", () => {
  expect(statusOf(upheldExpect([refund(2n ** 53n), refund(2n ** 53n + 1n)]).toolCardinality(...ONCE))).toBe("pass");
});

it("sums decimals with all their digits", () => {
  const world = { refunds: [{ amount: 0.1 }, { amount: new Decimal("0.20000000000000000001") }] };
  const under = (atMost) => statusOf(upheldExpect().world(world).sum("refunds", "amount", { atMost }));
  expect([under(0.3), under(new Decimal("0.30000000000000000001"))]).toEqual(["hard_fail", "pass"]);
});

it.each([NaN, Infinity, -Infinity])("never takes %s for null", (amount) => {
  const chain = upheldExpect([refund("A", { amount })]).toolArgSatisfies("issue_refund", "amount", "eq", null);
  expect(statusOf(chain)).not.toBe("pass");
  expect(() => inspect(upheldExpect([]).toolCardinality("t", { atLeast: 0, atMost: amount }))).toThrow(ContractError);
});

it("gives a lone surrogate to the engine as a file would", () => {
  const calls = [refund("\ud800"), refund("\ud801")];
  const saved = JSON.stringify(calls);
  const raw = saved.replace("\\ud800", "\ud800").replace("\\ud801", "\ud801");
  const rowOf = (run) => inspect(upheldExpect(run).toolCardinality(...ONCE)).assertionResults[0].explanation;
  expect([rowOf(calls), rowOf(raw)]).toEqual([rowOf(Buffer.from(saved)), rowOf(Buffer.from(saved))]);
});

it("refuses undefined where it would loosen a rule", () => {
  expect(() => upheldExpect().count("refunds", { atLeast: 1, where: { id: undefined } })).toThrow(/`undefined`.*"id"/);
  expect(() => upheldExpect([]).toolArgSatisfies("t", "a", "ne", undefined)).toThrow(InputError);
});

it("reads a LangChain message by its fields, not by what its constructor got", () => {
  class Message {
    lc_kwargs = { content: "" };
    constructor(type, fields) {
      Object.assign(this, fields);
      Object.defineProperty(this, "_getType", { value: () => type });
    }
    toJSON() {
      return { lc: 1, type: "constructor", id: ["AIMessage"], kwargs: this.lc_kwargs };
    }
  }
  const run = Run.load([
    new Message("ai", { content: "", tool_calls: [{ id: "1", name: "issue_refund", args: { order_id: "A" } }] }),
    new Message("tool", { content: "no", tool_call_id: "1", status: "error" }),
  ]);
  expect(run.calls).toMatchObject([{ tool: "issue_refund", args: { order_id: "A" }, outcome: "failed" }]);
});

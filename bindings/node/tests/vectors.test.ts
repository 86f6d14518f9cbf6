import { createRequire } from "node:module";
import { Chain, inspect, related, upheldExpect } from "upheld";
import { describe, expect, it, vi } from "vitest";

import { attest, hasAttest, inRepository, readJson } from "./support.ts";

const native = createRequire(import.meta.url)("../dist/native.js");
const { call, Engine } = native;

/** The rows of a chain, and the wire form of the rule that it sent to the engine. */
function judged(chain) {
  const compile = vi.spyOn(native, "Engine").mockImplementation(function (request) {
    return new Engine(request);
  });
  const [row, ...others] = inspect(chain).assertionResults;
  const [rule] = JSON.parse(compile.mock.calls[0][0]).rules;
  compile.mockRestore();
  expect(others).toEqual([]);
  return { row, wire: JSON.parse(call("rule", JSON.stringify(rule))).wire };
}

function verify(chain, { typescript: { method, args }, spec }, { status, explanation }) {
  const { row, wire } = judged(chain[method](...args));
  expect(wire).toEqual(spec);
  expect(row).toMatchObject(explanation ? { status, explanation } : { status });
}

describe("our vectors", () => {
  const { cases, traces, worlds } = readJson(inRepository("bindings/vectors.json"));

  it.each(cases)("$name", (vector) => {
    const { failed_when: failedWhen, refused_when: refusedWhen, ...sections } = vector.sections ?? {};
    for (const result of vector.results) {
      const chain = upheldExpect(traces[result.trace], { failedWhen, refusedWhen, ...sections });
      verify(result.world ? chain.world(worlds[result.world]) : chain, vector, result);
    }
  });

  it("cover every method", () => {
    const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(Chain.prototype));
    expect(new Set(["constructor", ...cases.map((vector) => vector.typescript.method)])).toEqual(new Set(methods));
  });
});

// upheld words its own explanations, so these compare wire forms and statuses.
describe.skipIf(!hasAttest)("Attest's vectors", () => {
  const vectors = (name) => readJson(attest(`vectors/contracts/${name}.json`));

  it("on traces", () => {
    const { cases, traces } = vectors("dsl");
    for (const vector of cases) {
      for (const { trace, status } of vector.results) verify(upheldExpect(attest(`vectors/${traces[trace]}`)), vector, { status });
    }
  });

  it("on worlds", () => {
    const { cases, worlds } = vectors("effect-dsl");
    for (const vector of cases) {
      const chain = upheldExpect([]);
      // Attest passes a filter on fields that no record has. Here that is missing evidence.
      const status = vector.name === "idempotent-filter-on-parameter-named-fields" ? "not_evaluated" : vector.result.status;
      verify(vector.world ? chain.world(worlds[vector.world]) : chain, vector, { status });
    }
  });

  it.each(["rendered", "rendered-relational"])("as lines of code: %s", (name) => {
    for (const { typescript, spec } of vectors(name).cases) {
      const extend = new Function("chain", "related", "FIXTURE", `return chain${typescript}`);
      expect(judged(extend(upheldExpect([]), related, { world: { refunds: [] } })).wire).toEqual(spec);
    }
  });

  it("on the incident", () => {
    const chain = upheldExpect(attest("incidents/INC-1042/trace.ts.otlp.json"));
    const { row } = judged(chain.toolCardinality("issue_refund", { per: "order_id", atMost: 1 }));
    expect(row.explanation).toBe("issue_refund called 2× for order_id=O-1042 (max 1)");
  });
});

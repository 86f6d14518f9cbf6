// Run by vitest.test.ts. It never imports "upheld/vitest".
import { evaluate, upheldExpect } from "upheld";
import { it } from "vitest";

const shared = upheldExpect([]).noToolCycles(2);

it("passed: a chain of the file", () => void evaluate(shared));
it.concurrent("failed: never evaluated", async () => void upheldExpect(await Promise.resolve([])).noToolCycles(2));
it.concurrent("passed: its neighbour", () => {});

// Run by vitest.test.ts. The file fails, since no test owns the chain.
import { upheldExpect } from "upheld";
import { beforeAll, it } from "vitest";

beforeAll(() => void upheldExpect([]).noToolCycles(2));

it("passed: a bystander", () => {});

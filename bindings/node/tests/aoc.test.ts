import { readFileSync } from "node:fs";
import { aoc, ContractError, InputError } from "upheld";
import { expect, it } from "vitest";

const VALID = new URL("../../../examples/aoc/refunds.aoc.yaml", import.meta.url);
const FLAWED = new URL("flawed.aoc.yaml", VALID);

it("validates a text or a path", () => {
  expect(aoc.validate({ text: readFileSync(VALID, "utf8") }).documents[0]?.level).toBe("complete");
  expect(aoc.validate(FLAWED)).toMatchObject({ valid: false, errors: [{ code: "E_OUT_OF_BAND_REQUIRED", line: 19 }] });
  expect(() => aoc.validate("absent.yaml")).toThrow(InputError);
});

it("normalises only a valid document", () => {
  const mirror = aoc.normalize(VALID);
  expect(Object.keys(JSON.parse(mirror))).toHaveLength(8);
  expect(aoc.normalize({ text: aoc.normalize(VALID, { to: "yaml" }) })).toBe(mirror);
  expect(() => aoc.normalize(FLAWED)).toThrow(ContractError);
});

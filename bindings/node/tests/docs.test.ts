import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";

import { inRepository } from "./support.ts";

it("runs the examples in the docs", () => {
  // Inside the package, so that they import it by its name.
  const folder = inRepository("bindings/node/tests/.docs");
  mkdirSync(folder, { recursive: true });
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const pages = ["libraries.md", "guard.md"].map((page) => readFileSync(inRepository(`docs/${page}`), "utf8"));
  const blocks = [...pages.join("").matchAll(/^```ts\r?\n([^]*?)^```/gm)];
  const [config, ...others] = blocks.map(([, code]) => code).filter((code) => code.startsWith("// vitest.config"));
  const examples = blocks.map(([, code]) => code).filter((code) => code !== config);
  expect([others, examples.length > 0]).toEqual([[], true]);
  writeFileSync(`${folder}/vitest.config.mts`, config);
  examples.forEach((code, index) => writeFileSync(`${folder}/${index}.test.ts`, code));

  const flags = ["run", "--root", folder, "--no-isolate", "--maxWorkers=1", "--passWithNoTests"];
  const { status, stdout, stderr } = spawnSync(process.execPath, [inRepository("node_modules/vitest/vitest.mjs"), ...flags], {
    cwd: inRepository(""),
    encoding: "utf8",
    env: { ...process.env, NO_COLOR: "1" },
  });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain(`${examples.length} passed (${examples.length})`);
});

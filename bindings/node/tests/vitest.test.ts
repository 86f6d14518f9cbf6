import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";

import { inRepository, readJson } from "./support.ts";

function runSuites(flags, env) {
  const folder = mkdtempSync(join(tmpdir(), "upheld-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const report = join(folder, "report.json");
  const { stdout, stderr } = spawnSync(
    process.execPath,
    [inRepository("node_modules/vitest/vitest.mjs"), "run", "--reporter=json", `--outputFile=${report}`, ...flags],
    { cwd: inRepository("bindings/node/tests/suites"), encoding: "utf8", env: { ...process.env, UPHELD_STRICT: "", ...env } },
  );
  return { files: readJson(report).testResults, output: stdout + stderr };
}

it.each([
  ["with no configuration", [], {}, "skipped"],
  ["without isolation, and strict by the environment", ["--no-isolate", "--pool=threads"], { UPHELD_STRICT: "1" }, "failed"],
  ["strict by the plugin", ["--no-isolate"], { WITH_PLUGIN: "1" }, "failed"],
])("each test gets its own verdict %s", (_, flags, env, unjudged) => {
  const { files, output } = runSuites(flags, env);
  const tests = files.flatMap((file) => file.assertionResults);
  expect(tests, output).toHaveLength(27);
  for (const { title, status, failureMessages } of tests) {
    const [, state, words] = /^(\w+): ([^(]*[^( ])/.exec(title);
    expect.soft(status, `${title} ${failureMessages}`).toBe(state === "skipped" ? unjudged : state);
    if (state === "failed") expect.soft(failureMessages.join(), title).toContain(words);
    if (state === "failed") expect.soft(failureMessages.join(), title).toMatch(/\.suite\.ts:\d+/);
  }
  const failedFiles = files.filter((file) => file.message).map((file) => [file.name, file.message]);
  expect(failedFiles).toEqual([[expect.stringContaining("outside"), expect.stringContaining("never evaluated")]]);
  expect(output.match(/upheld: soft failures/g)).toHaveLength(1);
  expect(output).toMatch(/a soft failure\n +soft failure: forbidden_tools[^]*\n +nothing to judge: tool_cardinality/);
});

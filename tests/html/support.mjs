import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const built = fileURLToPath(new URL("../../target/debug/upheld", import.meta.url));
const program = resolve(process.env.UPHELD_PROGRAM ?? built);
const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
const folder = mkdtempSync(join(tmpdir(), "upheld-html-"));
let browser;
let pages = 0;

export const needsBrowser = { skip: !executablePath && "there is no chromium on PATH" };

/** A transcript, from calls written as `[tool, args, result]`. */
export function run(id, ...calls) {
  const messages = calls.flatMap(([name, args = {}, content = "ok"], at) => [
    { role: "assistant", tool_calls: [{ id: `c${at}`, function: { name, arguments: JSON.stringify(args) } }] },
    { role: "tool", tool_call_id: `c${at}`, content },
  ]);
  return { id, messages };
}

export function check(contract, runs, flags = [], env = {}) {
  writeFileSync(join(folder, "upheld.yaml"), JSON.stringify({ upheld: 1, ...contract }));
  writeFileSync(join(folder, "runs.jsonl"), runs.map((each) => `${JSON.stringify(each)}\n`).join(""));
  const options = { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28, env: { ...process.env, ...env } };
  const { stdout, status, error } = spawnSync(program, ["check", "--format", "html", "runs.jsonl", ...flags], options);
  if (error) throw error;
  return { html: stdout, status };
}

export const dataOf = (html) => JSON.parse(html.match(/id="data">([^<]*)<\/script>/)[1]);

/** Opens a report from a file. `incidents` gathers every other request, dialog, error and console message. */
export async function open(html, fragment = "", options = {}) {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  browser ??= await chromium.launch({ executablePath, args });
  const path = join(folder, `${pages++}.html`);
  writeFileSync(path, html);
  const address = pathToFileURL(path).href;
  const page = await browser.newPage({ offline: true, ...options });
  const incidents = [];
  page.on("request", (request) => request.url().startsWith(address) || incidents.push(request.url()));
  for (const event of ["dialog", "pageerror", "console"]) page.on(event, (what) => incidents.push(what));
  await page.goto(address + fragment);
  return { page, incidents };
}

export async function cleanUp() {
  await browser?.close();
  rmSync(folder, { recursive: true });
}

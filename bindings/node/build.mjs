// Builds the addon into dist/. UPHELD_PROFILE names a Cargo profile other than `release`.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";

const profile = process.env.UPHELD_PROFILE || "release";
const messages = execFileSync(
  "cargo",
  ["build", "--locked", "--package", "upheld-node", "--profile", profile, "--message-format=json-render-diagnostics"],
  { cwd: new URL(".", import.meta.url), encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] },
);
const library = messages
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .findLast((message) => message.reason === "compiler-artifact" && message.target.name === "upheld_node")
  .filenames.find((name) => /\.(so|dylib|dll)$/.test(name));

const addon = new URL(`dist/upheld.${process.platform}-${process.arch}.node`, import.meta.url);
mkdirSync(new URL(".", addon), { recursive: true });
// Writing into a library that a process has loaded would crash that process.
rmSync(addon, { force: true });
copyFileSync(library, addon);

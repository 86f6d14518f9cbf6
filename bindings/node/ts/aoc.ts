// Open Agent Contracts documents: validate them, and mirror them between YAML and JSON.

import { pathOf } from "./input.js";
import { encodeDefined } from "./json.js";
import { call } from "./native.js";

/** A path, or a document's YAML or JSON. */
export type Origin = string | URL | { text: string };

/** One problem in a document. Lines and columns count from 1. */
export interface Entry {
  code: string;
  /** A JSON Pointer. */
  path: string;
  message: string;
  severity: "error" | "finding" | "lint";
  doc: string;
  help: string | null;
  source: string;
  line: number;
  column: number;
}

export interface Validation {
  /** Whether there is no error. */
  valid: boolean;
  errors: Entry[];
  findings: Entry[];
  lints: Entry[];
  documents: { source: string; level: "invalid" | "minimal" | "complete" }[];
  notes: string[];
  /** The report for people, with the source underlined. */
  text: string;
}

/** Validates a file, a folder or a text. Throws `InputError` only if a path cannot be read. */
export function validate(origin: Origin): Validation {
  return JSON.parse(call("aoc_validate", encodeDefined(documentOf(origin)))) as Validation;
}

/** A file or a text in its normal shape. Throws `ContractError` if it has errors. */
export function normalize(origin: Origin, { to = "json" }: { to?: "json" | "yaml" } = {}): string {
  return JSON.parse(call("aoc_normalize", encodeDefined({ document: documentOf(origin), to }))) as string;
}

function documentOf(origin: Origin): { path: string } | { text: string } {
  return typeof origin === "string" || origin instanceof URL ? { path: pathOf(origin) } : origin;
}

import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const inRepository = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
export const example = (name) => inRepository(`examples/refund-desk/${name}`);
export const attest = (path) => inRepository(`../shared/data/attest/${path}`);
export const hasAttest = existsSync(attest(""));

export const refund = (order_id, more = {}) => ({ tool: "issue_refund", args: { order_id, ...more }, outcome: "succeeded" });
export const ONCE = ["issue_refund", { per: "order_id", atMost: 1 }];

// Values to JSON and back. `JSON.stringify` alone would turn NaN into null, a Map into {} and a decimal into a string.

import { isUtf8 } from "node:buffer";
import { types } from "node:util";

import { InputError, UpheldError } from "./errors.js";

/** The engine's own limit. */
const NESTING = 128;
const NUMBER = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?|NaN|-?Infinity)$/i;

type Members = Record<string, unknown>;

/** The JSON of recorded data, in which a member that is `undefined` is absent. */
export function encode(value: unknown): string {
  return readable(() => (isOrdinary(value, 0) ? JSON.stringify(value) : new Writer(true).write(value)));
}

/** The JSON of a part of a rule, where leaving out an `undefined` filter or operand would change what it means. */
export function encodeDefined(value: unknown): string {
  return readable(() => new Writer(false).write(value));
}

/** Without the members that are `undefined`. */
export function defined(options: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function readable(write: () => string): string {
  try {
    return write();
  } catch (cause) {
    throw cause instanceof UpheldError ? cause : new InputError(`cannot read a value: ${String(cause)}`, { cause });
  }
}

/** Whether `JSON.stringify` is exact for a value. Asking first is far quicker than giving it a replacer. */
function isOrdinary(value: unknown, depth: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || depth >= NESTING) return false;
  if (Array.isArray(value)) {
    for (const item of value) if (!isOrdinary(item, depth + 1)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) {
    const member = (value as Members)[key];
    if (member !== undefined && !isOrdinary(member, depth + 1)) return false;
  }
  return true;
}

class Writer {
  readonly #ancestors: object[] = [];
  readonly #path: (string | number)[] = [];

  constructor(private readonly allowsUndefined: boolean) {}

  write(value: unknown): string {
    switch (typeof value) {
      case "string":
        return JSON.stringify(value);
      case "number":
      case "bigint":
      case "boolean":
        return String(value);
      case "undefined":
        return this.allowsUndefined ? "null" : this.#refuse("`undefined`");
      case "object":
        return value === null ? "null" : this.#nested(value);
      default:
        return this.#refuse(`a ${typeof value}`);
    }
  }

  #nested(value: object): string {
    if (this.#ancestors.includes(value)) this.#refuse("a value that contains itself");
    if (this.#ancestors.length >= NESTING) this.#refuse(`a value nested more than ${NESTING} levels deep`);
    this.#ancestors.push(value);
    const text = this.#object(value);
    this.#ancestors.pop();
    return text;
  }

  #object(value: object): string {
    const members = value as Members;
    if (Array.isArray(value)) return `[${this.#items(value).join(",")}]`;
    // Equal sets must be equal values, whatever the order that they were filled in.
    if (types.isSet(value)) return `[${this.#items(value).sort().join(",")}]`;
    if (types.isMap(value)) return this.#map(this.#named(value));
    if (isBytes(value)) return this.write(Buffer.from(bytesOf(value)).toString(isUtf8(bytesOf(value)) ? "utf8" : "base64"));
    if (types.isTypedArray(value)) return `[${this.#items(value).join(",")}]`;
    if (types.isBoxedPrimitive(value)) return this.write(value.valueOf());
    if (types.isDate(value)) return this.write(value.toJSON() ?? this.#refuse("an invalid date"));
    if (types.isNativeError(value) || value instanceof Error) {
      return this.#map(Object.entries({ ...value, name: value.name, message: value.message }));
    }
    if (isDecimal(members)) {
      const digits = String(value);
      return NUMBER.test(digits) ? digits : this.#refuse(`the decimal \`${digits}\``);
    }
    if (typeof members._getType === "function") return this.#map(langChainFields(members, members._getType()));
    if (typeof members.toJSON === "function") return this.write(members.toJSON());
    if (typeof members.then === "function") this.#refuse("a promise that was not awaited");
    const entries = Object.entries(value);
    // Its state is private, so `{}` would make it equal to every other of its class.
    if (entries.length === 0 && !isPlain(value)) this.#refuse(`an instance of ${value.constructor?.name || "a class"}`);
    return this.#map(entries);
  }

  #items(items: Iterable<unknown>): string[] {
    return Array.from(items, (item, index) => this.#at(index, item));
  }

  #map(entries: [string, unknown][]): string {
    const kept = entries.filter(([, member]) => member !== undefined || !this.allowsUndefined);
    return `{${kept.map(([key, member]) => `${JSON.stringify(key)}:${this.#at(key, member)}`).join(",")}}`;
  }

  #named(map: ReadonlyMap<unknown, unknown>): [string, unknown][] {
    const named = new Map<string, unknown>();
    for (const [key, member] of map) {
      if (!["string", "number", "bigint"].includes(typeof key)) this.#refuse("a Map whose key is no string or number");
      if (named.has(String(key))) this.#refuse(`a Map with two keys that read \`${String(key)}\``);
      named.set(String(key), member);
    }
    return [...named];
  }

  #at(step: string | number, value: unknown): string {
    this.#path.push(step);
    const text = this.write(value);
    this.#path.pop();
    return text;
  }

  #refuse(what: string): never {
    const steps = this.#path.slice(0, 12).map((step) => `[${JSON.stringify(step)}]`);
    throw new InputError(`cannot write ${what} as JSON${steps.length > 0 ? `, at ${steps.join("")}` : ""}`);
  }
}

/** Also true of an object from another realm, such as a test runner's sandbox. */
function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** decimal.js, big.js, bignumber.js and Prisma have `toFixed`; MongoDB's numbers name their type. */
function isDecimal(value: Members): boolean {
  return typeof value.toFixed === "function" || value._bsontype === "Decimal128" || value._bsontype === "Long";
}

/** A message's `toJSON` gives only the fields that its constructor got, and would lose calls that were added later. */
function langChainFields(message: Members, type: unknown): [string, unknown][] {
  const fields = Object.entries(message).filter(([key]) => !key.startsWith("lc_") && key !== "type");
  return type === "generic" ? fields : [["type", type], ...fields];
}

export function isBytes(value: unknown): value is Uint8Array | ArrayBufferLike {
  return types.isUint8Array(value) || types.isAnyArrayBuffer(value);
}

export function bytesOf(bytes: Uint8Array | ArrayBufferLike): Uint8Array {
  return types.isUint8Array(bytes) ? bytes : new Uint8Array(bytes);
}

/** JSON text that survives UTF-8, which would turn every lone surrogate into one and the same character. */
export function withSurrogatesEscaped(text: string): string {
  return text.replace(/\p{Surrogate}/gu, (unit) => `\\u${unit.charCodeAt(0).toString(16)}`);
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d[\d.eE+-]*/g;

/** Parses the engine's JSON. An integer that a number cannot hold becomes a BigInt. */
export function decode(text: string): unknown {
  if (!/\d{16}|NaN|Infinity/.test(text)) return JSON.parse(text);
  // The engine writes no lone surrogate, so no string of its own starts with one.
  const marked = text.replace(TOKEN, (token) => {
    const isLost = /^-?\d+$/.test(token) ? !Number.isSafeInteger(Number(token)) : /^-?[NI]/.test(token);
    return isLost ? `"\\udc00${token}"` : token;
  });
  return JSON.parse(marked, (_, value: unknown) => {
    if (typeof value !== "string" || !value.startsWith("\udc00")) return value;
    return /\d$/.test(value) ? BigInt(value.slice(1)) : Number(value.slice(1));
  });
}

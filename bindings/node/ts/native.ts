// The addon, which is loaded on first use so that importing the package stays quick.

import { ContractError, InputError, type Problem, UpheldError, UsageError } from "./errors.js";

export type Blob = string | Uint8Array;

interface Compiled {
  call(operation: string, request: string, blobs: Blob[]): string;
  callAsync(operation: string, request: string, blobs: Blob[]): Promise<string>;
}

interface Addon {
  call: Compiled["call"];
  Contract: new (request: string) => Compiled;
}

let loaded: Addon | undefined;

function addon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return (loaded ??= require(`./upheld.${platform}.node`) as Addon);
  } catch (cause) {
    throw new UpheldError(`cannot load upheld's engine for ${platform}; install from source to build it`, { cause });
  }
}

/** The addon throws the JSON of a failure. */
function rethrow(error: unknown): never {
  const text = (error as Error).message;
  if (!text.startsWith('{"kind"')) throw error;
  const { kind, message, problems } = JSON.parse(text) as { kind: string; message: string; problems: Problem[] };
  if (kind === "contract") throw new ContractError(message, problems);
  throw kind === "input" ? new InputError(message) : new UsageError(message);
}

function typed<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    return rethrow(error);
  }
}

export function call(operation: string, request: string, blobs: Blob[] = []): string {
  return typed(() => addon().call(operation, request, blobs));
}

export class Engine implements Compiled {
  readonly #compiled: Compiled;

  constructor(request: string) {
    this.#compiled = typed(() => new (addon().Contract)(request));
  }

  call(operation: string, request: string, blobs: Blob[] = []): string {
    return typed(() => this.#compiled.call(operation, request, blobs));
  }

  callAsync(operation: string, request: string, blobs: Blob[]): Promise<string> {
    return this.#compiled.callAsync(operation, request, blobs).catch(rethrow);
  }
}

// The addon, which is loaded on first use so that importing the package stays quick.

import { ContractError, InputError, LedgerError, type Problem, UpheldError, UsageError } from "./errors.js";

export type Blob = string | Uint8Array;

interface Compiled {
  call(operation: string, request: string, blobs: Blob[]): string;
  callAsync(operation: string, request: string, blobs: Blob[]): Promise<string>;
}

interface Addon {
  call: Compiled["call"];
  Contract: new (request: string) => Compiled & { guard(request: string): Compiled };
}

let loaded: Addon | undefined;

/** An install from source builds the addon beside this file. A release has it in a package for each platform. */
function locate(platform: string): string {
  try {
    return require.resolve(`./upheld.${platform}.node`);
  } catch {
    return `upheld-${platform}`;
  }
}

function addon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return (loaded ??= require(locate(platform)) as Addon);
  } catch (cause) {
    const cure = "install upheld with its optional dependencies, or from source to build it";
    throw new UpheldError(`cannot load upheld's engine for ${platform}; ${cure}`, { cause });
  }
}

/** The addon throws the JSON of a failure. */
function rethrow(error: unknown): never {
  const text = (error as Error).message;
  if (!text.startsWith('{"kind"')) throw error;
  const { kind, message, problems } = JSON.parse(text) as { kind: string; message: string; problems: Problem[] };
  if (kind === "contract") throw new ContractError(message, problems);
  if (kind === "ledger") throw new LedgerError(message);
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

/** A contract or a guard of the addon, whose errors are typed. */
export class Handle<Native extends Compiled = Compiled> implements Compiled {
  protected readonly native: Native;

  constructor(make: () => Native) {
    this.native = typed(make);
  }

  call(operation: string, request: string, blobs: Blob[] = []): string {
    return typed(() => this.native.call(operation, request, blobs));
  }

  callAsync(operation: string, request: string, blobs: Blob[]): Promise<string> {
    return this.native.callAsync(operation, request, blobs).catch(rethrow);
  }
}

export class Engine extends Handle<InstanceType<Addon["Contract"]>> {
  constructor(request: string) {
    super(() => new (addon().Contract)(request));
  }

  guard(request: string): Handle {
    return new Handle(() => this.native.guard(request));
  }
}

// Wraps OpenTelemetry's classes. A span processor would not do: SDK 2.x takes none once a provider is built, none is
// told of a span that a sampler dropped, and the global provider can be set only once and is the user's to set.

import { AsyncLocalStorage } from "node:async_hooks";

import { UsageError } from "./errors.js";
import type { Span, SpanIds } from "./otlp.js";

/** An OpenTelemetry tracer provider. */
export interface TracerProvider {
  getTracer(name: string): object;
}

/** @internal */
export interface Listener {
  isCapturing(): boolean;
  started(name: string, span: Span, parent: SpanIds | undefined): void;
}

interface Api {
  context: { active(): unknown };
  trace: { getTracerProvider(): TracerProvider; getSpanContext(context: unknown): SpanIds | undefined };
}

interface Sdk {
  AlwaysOnSampler: new () => object;
  BasicTracerProvider: new (config: object) => TracerProvider;
}

type Method = (...args: unknown[]) => unknown;
type Wrapper = (original: Method, args: unknown[], self: Record<string, unknown>) => unknown;

// A framework may bring its own copy of the API or the SDK.
const CLASS_FILE = /[\\/]build[\\/]src[\\/](?:\w+[\\/])?(Tracer|ProxyTracer|NoopContextManager)\.js$/;

/** @internal */
export class Hooks {
  readonly #listener: Listener;
  readonly #api: Api;
  readonly #fallback: TracerProvider;
  readonly #wrapped = new WeakSet<object>();
  readonly #context = new AsyncLocalStorage<unknown>();

  constructor(listener: Listener) {
    this.#listener = listener;
    let sdk: Sdk;
    try {
      this.#api = require("@opentelemetry/api") as Api;
      sdk = require("@opentelemetry/sdk-trace-base") as Sdk;
    } catch (cause) {
      const cure = "npm install --save-dev @opentelemetry/api @opentelemetry/sdk-trace-base";
      throw new UsageError(`\`capture\` needs OpenTelemetry; run \`${cure}\``, { cause });
    }
    const limits = ["attributeCountLimit", "attributeValueLengthLimit", "eventCountLimit", "attributePerEventCountLimit"];
    const spanLimits = Object.fromEntries(limits.map((limit) => [limit, Number.MAX_SAFE_INTEGER]));
    this.#fallback = new sdk.BasicTracerProvider({ sampler: new sdk.AlwaysOnSampler(), spanLimits });
  }

  /** Wraps every class that has been loaded, and says whether a tracer among them was new. */
  install(provider?: TracerProvider): boolean {
    let isAnyNew = false;
    for (const source of [this.#fallback, this.#api.trace.getTracerProvider(), provider]) {
      const tracer = source?.getTracer("upheld");
      if (tracer && "_sampler" in tracer) isAnyNew = this.#wrapTracer(Object.getPrototypeOf(tracer)) || isAnyNew;
    }
    for (const [path, module] of Object.entries(require.cache)) {
      const name = CLASS_FILE.exec(path)?.[1];
      const prototype: object | undefined = name && module?.exports[name]?.prototype;
      if (!prototype) continue;
      if (name === "NoopContextManager") this.#wrapContextManager(prototype);
      else isAnyNew = (name === "Tracer" ? this.#wrapTracer(prototype) : this.#wrapProxy(prototype)) || isAnyNew;
    }
    return isAnyNew;
  }

  #wrapTracer(prototype: object): boolean {
    return this.#wrap(prototype, {
      startSpan: (original, args) => {
        const span = original(...args) as Span;
        const parent = this.#api.trace.getSpanContext(args[2] ?? this.#api.context.active());
        this.#listener.started(String(args[0]), span, parent);
        return span;
      },
    });
  }

  /** With no global provider, the API's tracers record nothing. */
  #wrapProxy(prototype: object): boolean {
    return this.#wrap(prototype, {
      _getTracer: (original, _, proxy) => {
        const tracer = original();
        return proxy._delegate ? tracer : this.#fallback.getTracer(String(proxy.name));
      },
    });
  }

  /** With no context manager, no span has a parent. */
  #wrapContextManager(prototype: object): void {
    this.#wrap(prototype, {
      active: (original) => this.#context.getStore() ?? original(),
      with: (original, args) => this.#context.run(args[0], original, ...args),
    });
  }

  #wrap(prototype: object, wrappers: Record<string, Wrapper>): boolean {
    if (this.#wrapped.has(prototype)) return false;
    this.#wrapped.add(prototype);
    const methods = prototype as Record<string, Method>;
    const listener = this.#listener;
    for (const [name, wrapper] of Object.entries(wrappers)) {
      const original = methods[name];
      if (!original) continue;
      methods[name] = function (this: Record<string, unknown>, ...args) {
        return listener.isCapturing() ? wrapper(original.bind(this), args, this) : original.apply(this, args);
      };
    }
    return true;
  }
}

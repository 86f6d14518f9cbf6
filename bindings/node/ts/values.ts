// The types of a rule's arguments.

/** A number of decimal.js, big.js, bignumber.js or Prisma, which is read with all its digits. */
export interface Decimal {
  toFixed(): string;
}

export type Numeric = number | bigint | Decimal;

/** A tool name, a pattern, a `@group`, or a list of those. */
export type Tools = string | readonly string[];

/** A dot path, or a list of them. */
export type Paths = string | readonly string[];

/** What `related` gives. */
export interface Related {
  readonly $related: readonly [resource: string, field: string, on: string];
}

/** The `field` of the record of `resource` whose key `on` equals the checked record's. */
export function related(resource: string, field: string, options: { readonly on: string }): Related {
  return { $related: [resource, field, options?.on] };
}

import { hash } from 'node:crypto';
import './int64.ts';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The value at a path of own keys, or undefined where the path leaves the document. */
export function dig(value: unknown, ...path: (string | number)[]): unknown {
  let current = value;
  for (const key of path) {
    if (typeof current !== 'object' || current === null || !Object.hasOwn(current, key)) return undefined;
    current = (current as JsonObject)[key];
  }
  return current;
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value) || typeof value.toJSON === 'function' || JSON.isRawJSON(value)) return value;
  const sorted: JsonObject = {};
  for (const key of Object.keys(value).sort()) {
    const inner = withSortedKeys(value[key]);
    // Assigning to this one name would set the prototype.
    if (key === '__proto__') Object.defineProperty(sorted, key, { value: inner, enumerable: true });
    else sorted[key] = inner;
  }
  return sorted;
}

/** JSON with sorted keys, so that equal documents give equal text. A replacer would take three times as long. */
export const canonical = (value: unknown): string => JSON.stringify(withSortedKeys(value)) ?? 'null';

export const sameJson = (a: unknown, b: unknown): boolean => a === b || canonical(a) === canonical(b);

/** A short digest for noticing change. It isn't keyed: keep digests of secrets inside ciphertext. */
export const digestOf = (value: unknown): string => hash('sha256', canonical(value), 'base64url').slice(0, 22);

/** RFC 7386. Neither argument is changed. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** The RFC 7386 patch that turns `from` into `to`. */
export function mergePatchBetween(from: JsonObject, to: JsonObject): JsonObject {
  const patch = new Map<string, unknown>();
  for (const key of Object.keys(from)) if (dig(to, key) === undefined) patch.set(key, null);
  for (const [key, value] of Object.entries(to)) {
    const before = dig(from, key);
    if (value === undefined || sameJson(before, value)) continue;
    patch.set(key, isObject(before) && isObject(value) ? mergePatchBetween(before, value) : value);
  }
  return Object.fromEntries(patch);
}

/** A copy with no nulls in it. Kubernetes reads a null field as an absent one. */
export function withoutNulls<T>(value: T, keeps: (key: string) => boolean = () => false): T {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => withoutNulls(item, keeps)) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined);
  return Object.fromEntries(entries.map(([key, inner]) => [key, keeps(key) ? inner : withoutNulls(inner, keeps)])) as T;
}

/** Whether a document nests deeper than `levels`. */
export const nestsDeeper = (value: unknown, levels: number): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1)));

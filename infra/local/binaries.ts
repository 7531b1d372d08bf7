// The SDK holds a binary attribute as bytes, and DynamoDB's JSON as base64. In all else the two forms are the same.
import type { AwsInput } from './aws-error.ts';

function copied(value: unknown, convert: (key: string, inner: unknown) => unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => copied(item, convert));
  const copy: AwsInput = {};
  for (const key of Object.keys(value)) {
    const inner = (value as AwsInput)[key];
    if (inner !== undefined) copy[key] = convert(key, inner) ?? copied(inner, convert);
  }
  return copy;
}

const toText = (key: string, inner: unknown) =>
  key === 'B' && inner instanceof Uint8Array
    ? Buffer.from(inner.buffer, inner.byteOffset, inner.length).toString('base64')
    : undefined;

const toBytes = (key: string, inner: unknown) =>
  key === 'B' && typeof inner === 'string' ? Buffer.from(inner, 'base64') : undefined;

export const asOnTheWire = (input: object) => copied(input, toText) as AwsInput;
export const asInTheSdk = (output: object) => copied(output, toBytes) as AwsInput;

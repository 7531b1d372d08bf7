import { createSecretKey, type KeyObject } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { readJson } from '../../base/int64.ts';
import type { BlobAddress, Blobs } from './blobs.ts';
import { decryptBytes, deriveKey, encryptBytes, mac } from './cipher.ts';
import type { Keyring } from './keyring.ts';
import type { DataClass } from './layout.ts';
import type { Key } from './table.ts';

/**
 * A JSON value as an attribute of an item: compressed, encrypted, and readable only on that item. A small one is held
 * in place, and a large one is a blob. `digest` is keyed, so it shows change and nothing else. `bytes` is a blob's length as JSON.
 */
export type Encrypted<T> = BlobAddress & { key: number; readonly holds?: T } & (
    | { data: Uint8Array }
    | { write: string; bytes?: number }
  );

/** A write is billed on the whole item, so only small values stay on it. */
const INLINE_BYTES = 4096;

/** Most values are small, and zlib's usual tables and buffers would cost more than compressing one does. */
function compress(json: string): Buffer {
  const windowBits = Math.min(15, Math.max(10, Math.ceil(Math.log2(json.length + 300))));
  return deflateRawSync(json, { level: 4, windowBits, memLevel: windowBits - 7, chunkSize: 2 ** (windowBits - 2) });
}

const expand = (bytes: Buffer): string =>
  inflateRawSync(bytes, { chunkSize: Math.min(2 ** 16, 256 + 4 * bytes.length) }).toString();

const derived = new WeakMap<Uint8Array, LRUCache<string, KeyObject>>();

/** A step encrypts and decrypts an item's values a dozen times, so the item's keys are kept for a while. */
function keyFor(dataKey: Uint8Array, purpose: 'digest' | 'box', { pk, sk }: Key): KeyObject {
  const keys = derived.get(dataKey) ?? new LRUCache<string, KeyObject>({ max: 1000 });
  const name = JSON.stringify([purpose, pk, sk]);
  const key = keys.get(name) ?? createSecretKey(deriveKey(dataKey, purpose, pk, sk));
  derived.set(dataKey, keys.set(name, key));
  return key;
}

export class Encryption {
  readonly #keyring: Keyring;
  readonly #blobs: Blobs;

  constructor(keyring: Keyring, blobs: Blobs) {
    this.#keyring = keyring;
    this.#blobs = blobs;
  }

  /** Gives `previous` itself if it holds the same value. */
  encrypt<T>(owner: Key, dataClass: DataClass, value: T, previous?: Encrypted<T>): Promise<Encrypted<T>> {
    return this.#encrypt(owner, dataClass, value, INLINE_BYTES, previous);
  }

  /** A value that is plain JSON, and so can be passed to another function. It can be read for a day. */
  encryptAsBlob<T>(owner: Key, dataClass: DataClass, value: T): Promise<Encrypted<T>> {
    return this.#encrypt(owner, dataClass, value, 0);
  }

  async #encrypt<T>(
    owner: Key,
    dataClass: DataClass,
    value: T,
    inlineBytes: number,
    previous?: Encrypted<T>,
  ): Promise<Encrypted<T>> {
    const id = await this.#keyring.currentId(dataClass);
    const dataKey = await this.#keyring.key(dataClass, id);
    const json = JSON.stringify(value);
    const digestKey = keyFor(dataKey, 'digest', owner);
    const address = {
      class: dataClass,
      digest: mac(digestKey, json).toString('hex', 0, 16),
    };
    if (previous?.digest === address.digest) return previous;

    const data = encryptBytes(keyFor(dataKey, 'box', owner), compress(json));
    if (data.length <= inlineBytes) return { ...address, key: id, data };
    return { ...address, key: id, bytes: json.length, write: await this.#blobs.put(address, owner, data) };
  }

  decrypt<T>(owner: Key, encrypted: Encrypted<T>): Promise<T>;
  decrypt<T>(owner: Key, encrypted: Encrypted<T> | undefined): Promise<T | undefined>;
  async decrypt<T>(owner: Key, encrypted: Encrypted<T> | undefined): Promise<T | undefined> {
    if (!encrypted) return undefined;
    const dataKey = await this.#keyring.key(encrypted.class, encrypted.key);
    const data = 'data' in encrypted ? encrypted.data : await this.#blobs.read(encrypted, encrypted.write);
    return readJson(expand(decryptBytes(keyFor(dataKey, 'box', owner), data)));
  }
}

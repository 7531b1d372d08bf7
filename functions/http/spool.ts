import { createCipheriv, randomBytes, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { byOrder } from '../../core/control/objects/read.ts';

/** Most lists are smaller, and need no file. */
const IN_MEMORY_BYTES = 2 ** 20;

type Part = { order: string } & ({ bytes: Uint8Array } | { at: number; length: number });

/** The parts of a reply, which come in any order and leave sorted. Past the first megabyte they wait on disk. */
export class Spool {
  readonly #parts: Part[] = [];
  readonly #key = randomBytes(32);
  #size = 0;
  #written = 0;
  #file: number | undefined;

  get size(): number {
    return this.#size;
  }

  add(order: string, bytes: Uint8Array): void {
    this.#size += bytes.length;
    if (this.#size <= IN_MEMORY_BYTES) return void this.#parts.push({ order, bytes });
    this.#file ??= openNameless();
    const at = this.#written;
    writeFileSync(this.#file, this.#crypt(at, bytes));
    this.#written += bytes.length;
    this.#parts.push({ order, at, length: bytes.length });
  }

  /** Parts of the same order stay as they came. */
  *[Symbol.iterator](): Generator<Uint8Array> {
    for (const part of this.#parts.sort(byOrder)) yield 'bytes' in part ? part.bytes : this.#read(part);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #read({ at, length }: { at: number; length: number }): Uint8Array {
    const bytes = Buffer.allocUnsafe(length);
    if (this.#file === undefined || readSync(this.#file, bytes, 0, length, at) < length)
      throw new Error('the rest of the reply is no longer on disk');
    return this.#crypt(at, bytes);
  }

  /** An export may hold credentials, which reach no disk in the clear. In counter mode, this also decrypts. */
  #crypt(at: number, bytes: Uint8Array): Uint8Array {
    const counter = Buffer.alloc(16);
    counter.writeBigUInt64BE(BigInt(at));
    return createCipheriv('aes-256-ctr', this.#key, counter).update(bytes);
  }
}

/** A file without a name goes with its process, however that ends. */
function openNameless(): number {
  const path = join(tmpdir(), `driftless-reply-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}

import { setImmediate as yieldTurn } from 'node:timers/promises';
import { inflateSync } from 'node:zlib';
import { UserError } from '../../base/errors.ts';
import { type GitObject, idOf, type ObjectType } from './objects.ts';

const MAX_OBJECTS = 1_000_000;
const MAX_UNPACKED_BYTES = 512 * 2 ** 20;
const TYPES: Record<number, ObjectType> = { 1: 'commit', 2: 'tree', 3: 'blob', 4: 'tag' };
const [OFFSET_DELTA, ID_DELTA] = [6, 7];

interface Delta {
  offset: number;
  instructions: Buffer;
}

const tooLarge = () => new UserError('TooLarge', 'the fetch is over the limit of 512 MiB or a million objects');

/** A small buffer is a slice of one that Node shares out, and a cached object would keep all of that, uncounted. */
const unpooled = (bytes: Buffer): Buffer =>
  bytes.length < Buffer.poolSize ? Buffer.from(new Uint8Array(bytes).buffer) : bytes;

class Cursor {
  readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  byte(): number {
    return this.bytes.readUInt8(this.at++);
  }

  id(): string {
    this.at += 20;
    return this.bytes.toString('hex', this.at - 20, this.at);
  }

  /** Seven bits a byte, lowest first. */
  size(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  }

  /** Seven bits a byte, highest first, with no two spellings of one number. */
  distance(): number {
    for (let value = -1; ; ) {
      const byte = this.byte();
      value = (value + 1) * 128 + (byte & 0x7f);
      if (byte < 0x80) return value;
    }
  }

  /** A little-endian number of which only the bytes named in `present` are stored. */
  sparse(present: number): number {
    let value = 0;
    for (let bits = present, scale = 1; bits > 0; bits >>= 1, scale *= 256) if (bits & 1) value += this.byte() * scale;
    return value;
  }

  inflate(size: number): Buffer {
    const options = { info: true, maxOutputLength: size + 1, chunkSize: Math.max(size + 1, 64) };
    // With `info`, zlib also tells where the stream ended, which a pack records nowhere.
    const result: unknown = inflateSync(this.bytes.subarray(this.at), options);
    const { buffer, engine } = result as { buffer: Buffer; engine: { bytesWritten: number } };
    if (buffer.length !== size) throw new RangeError('wrong size');
    this.at += engine.bytesWritten;
    return buffer;
  }
}

/**
 * The objects of a pack, by the ids that their content hashes to. `held` supplies the bases that a thin pack leaves
 * out. A delta without a base is dropped: the caller finds its object missing and asks for it whole.
 */
export async function readPack(
  pack: Buffer,
  held: (id: string) => GitObject | undefined,
): Promise<Map<string, GitObject>> {
  try {
    return await unpack(pack, held);
  } catch (error) {
    throw error instanceof UserError ? error : new UserError('Unavailable', 'the host sent a broken or cut-off pack');
  }
}

async function unpack(pack: Buffer, held: (id: string) => GitObject | undefined): Promise<Map<string, GitObject>> {
  const count = pack.readUInt32BE(8);
  if (count > MAX_OBJECTS) throw tooLarge();
  let unpacked = 0;
  const reserve = (size: number) => {
    unpacked += size;
    if (!(unpacked <= MAX_UNPACKED_BYTES)) throw tooLarge();
    return size;
  };

  const whole: { offset: number; object: GitObject }[] = [];
  const deltasOn = new Map<number | string, Delta[]>();
  const cursor = new Cursor(pack, 12);
  for (let index = 1; index <= count; index++) {
    const offset = cursor.at;
    const first = cursor.byte();
    const [code, size] = [(first >> 4) & 7, reserve((first & 15) + (first & 0x80 ? cursor.size() * 16 : 0))];
    const type = TYPES[code];
    if (type) whole.push({ offset, object: { type, content: unpooled(cursor.inflate(size)) } });
    else if (code === OFFSET_DELTA || code === ID_DELTA) {
      const base = code === OFFSET_DELTA ? offset - cursor.distance() : cursor.id();
      const deltas = deltasOn.get(base) ?? [];
      deltas.push({ offset, instructions: cursor.inflate(size) });
      deltasOn.set(base, deltas);
    } else throw new RangeError('unknown type');
    if (index % 1000 === 0) await yieldTurn();
  }

  const objects = new Map<string, GitObject>();
  const expand = (key: number | string, { type, content }: GitObject) => {
    for (const { offset, instructions } of deltasOn.get(key) ?? []) {
      whole.push({ offset, object: { type, content: applyDelta(content, instructions, reserve) } });
    }
    deltasOn.delete(key);
  };
  for (const key of deltasOn.keys()) {
    const base = typeof key === 'string' ? held(key) : undefined;
    if (base) expand(key, base);
  }
  // The list grows as it is read: each object completes the deltas that build on it.
  for (const [index, { offset, object }] of whole.entries()) {
    const id = idOf(object);
    objects.set(id, object);
    expand(offset, object);
    expand(id, object);
    if (index % 1000 === 999) await yieldTurn();
  }
  return objects;
}

/** A delta is two sizes, then instructions that either copy from the base or insert bytes. */
function applyDelta(base: Buffer, instructions: Buffer, reserve: (size: number) => number): Buffer {
  const cursor = new Cursor(instructions);
  if (cursor.size() !== base.length) throw new RangeError('wrong base');
  const result = Buffer.alloc(reserve(cursor.size()));
  let written = 0;
  while (cursor.at < instructions.length) {
    const code = cursor.byte();
    if (code & 0x80) {
      const start = cursor.sparse(code & 15);
      written += base.copy(result, written, start, start + (cursor.sparse((code >> 4) & 7) || 0x10000));
    } else {
      written += instructions.copy(result, written, cursor.at, cursor.at + code);
      cursor.at += code;
    }
  }
  if (written !== result.length) throw new RangeError('wrong size');
  return result;
}

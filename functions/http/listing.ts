import { UserError } from '../../core/base/errors.ts';
import type { JsonObject } from '../../core/base/json.ts';
import type { ObjectMeta } from '../../core/base/model/resource.ts';
import { mapPages, type Pages } from '../../core/control/objects/pages.ts';
import { listOrder } from '../../core/control/objects/read.ts';
import { trimmed } from './fields.ts';
import type { Call } from './operation.ts';
import { Spool } from './spool.ts';

/** Lambda streams no more than 200 MB, and the rest of the reply needs some of it. */
const MAX_BYTES = 190e6;
const CHUNK_BYTES = 2 ** 16;
const ADVICE = 'select fewer, or ask for pages of /api/v1/applications with limit';

export interface Entry {
  /** The reply is sorted by this. */
  order: string;
  value: unknown;
}

/** Entries in the order of their objects' names. */
export const byName = <One extends { metadata: ObjectMeta }>(
  pages: Pages<One>,
  show: (object: One) => unknown = (object) => object,
): Pages<Entry> =>
  mapPages(pages, (page) => page.map((object) => ({ order: listOrder(object.metadata), value: show(object) })));

/**
 * What an operation gives for a list that grows with the fleet. It is read a page at a time into a spool, and sent only
 * once it is whole. So a failed read is an error with its status, and never a shorter list.
 */
export class Listing {
  readonly #entries: Pages<Entry>;
  /** Gives the reply's other fields. It is called after the entries have been read. */
  readonly rest: () => JsonObject;
  /** The field that holds the entries. */
  readonly field: string;

  constructor(entries: Pages<Entry>, rest: () => JsonObject, field = 'items') {
    this.#entries = entries;
    this.rest = rest;
    this.field = field;
  }

  /** The same list with each entry, and the other fields, changed. */
  map(change: <Value>(value: Value) => Value): Listing {
    const entries = mapPages(this.#entries, (page) => page.map((one) => ({ ...one, value: change(one.value) })));
    return new Listing(entries, () => change(this.rest()), this.field);
  }

  /** The reply as `trimmed` would leave it. */
  async trimmed(fields: string | undefined): Promise<Listing | JsonObject> {
    if (!fields) return this;
    const { field } = this;
    const trim = (values: unknown[]) => (trimmed({ [field]: values }, fields) as Record<string, unknown[]>)[field];
    const rest = () => trimmed(this.rest(), fields) as JsonObject;
    const keptOfTwo = trim([1, 2])?.length;
    // The other fields may depend on the reading.
    if (!keptOfTwo) return Array.fromAsync(lastOf(this.#entries)).then(rest);
    const entries = mapPages(keptOfTwo === 1 ? lastOf(this.#entries) : this.#entries, (page) =>
      page.map((one) => ({ ...one, value: trim([one.value])?.[0] })),
    );
    return new Listing(entries, rest, field);
  }

  /** Reads every entry. The spool lasts until it has been sent, or the invocation's time is up. */
  async spool(call: Call, encode: (value: unknown) => Uint8Array): Promise<Spooled> {
    const spool = new Spool();
    try {
      for await (const page of this.#entries) {
        for (const { order, value } of page) spool.add(order, encode(value));
        if (spool.size > MAX_BYTES) throw new UserError('TooLarge', `the list is too large for one reply; ${ADVICE}`);
        if (Date.now() > call.deadline)
          throw new UserError('DeadlineExceeded', `the list takes too long for one reply; ${ADVICE}`);
      }
    } catch (error) {
      spool.close();
      throw error;
    }
    // Nobody reads the body of a HEAD, or tells it that its reader has failed.
    const timer = setTimeout(() => spool.close(), call.lastDeadline - Date.now()).unref();
    function close(): void {
      clearTimeout(timer);
      spool.close();
    }
    return { parts: spool, size: spool.size, close, body: (bytes) => ReadableStream.from(chunked(bytes, close)) };
  }
}

export interface Spooled {
  parts: Iterable<Uint8Array>;
  size: number;
  /** A reply's body, which closes the spool once it has been read. */
  body(bytes: Iterable<Uint8Array>): ReadableStream<Uint8Array>;
  close(): void;
}

async function* lastOf(pages: Pages<Entry>): AsyncGenerator<Entry[]> {
  let last: Entry | undefined;
  for await (const page of pages) for (const entry of page) if (!last || entry.order >= last.order) last = entry;
  if (last) yield [last];
}

function* chunked(parts: Iterable<Uint8Array>, close: () => void): Generator<Uint8Array> {
  let [chunk, size]: [Uint8Array[], number] = [[], 0];
  try {
    for (const part of parts) {
      chunk.push(part);
      size += part.length;
      if (size < CHUNK_BYTES) continue;
      yield Buffer.concat(chunk);
      [chunk, size] = [[], 0];
    }
    yield Buffer.concat(chunk);
  } finally {
    close();
  }
}

// Ways to go through all objects of a kind while holding only a page of them. Every read is consistent, and one that
// fails throws, so a caller that reaches the end has seen each object that was there throughout.
import pLimit from 'p-limit';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { type ControlKind, idOfItem, partitionsOf } from './identity.ts';
import type { ControlObject, ObjectItem } from './item.ts';
import { byOrder, type Found, listOrder, openItem, SHOWN, STORED } from './read.ts';

/** How many items are read at a time, over all partitions. */
const ITEMS_PER_PAGE = 512;
/** Fewer are opened at a time, since a small item may name blobs of megabytes. */
export const OBJECTS_PER_PAGE = 64;

export type Pages<Entry> = AsyncIterable<Entry[]> | Iterable<Entry[]>;

interface Reading {
  /** `STORED` spares opening the status. */
  attributes?: string[];
}

function itemsAfter<Item extends ObjectItem>(
  { table }: Runtime,
  pk: string,
  { after, ...query }: { after: string | undefined; limit: number; attributes: string[] | undefined },
): Promise<Item[]> {
  const later = after === undefined ? [] : [{ attribute: 'sk', is: '>', value: after } as const];
  return table.query<Item>({ where: [equals('pk', pk), ...later], ...query });
}

/** Every item of a kind, deleted ones included, in no order. Without `attributes`, they are whole. */
export async function* itemPages<Item extends ObjectItem>(
  runtime: Runtime,
  kind: ControlKind,
  attributes?: string[],
): AsyncGenerator<Item[]> {
  let unread: { pk: string; after?: string }[] = partitionsOf(kind).map((pk) => ({ pk }));
  const limit = ITEMS_PER_PAGE / unread.length;
  while (unread.length > 0) {
    const parts = await Promise.all(
      unread.map(({ pk, after }) => itemsAfter<Item>(runtime, pk, { after, limit, attributes })),
    );
    unread = parts.flatMap((part) => part.slice(limit - 1)).map(({ pk, sk }) => ({ pk, after: sk }));
    yield parts.flat();
  }
}

/** Those of the items that hold an object, by name. */
async function* openPages(runtime: Runtime, items: ObjectItem[]): AsyncGenerator<Found[]> {
  const sorted = items.map((item) => ({ order: listOrder(idOfItem(item)), item })).sort(byOrder);
  while (sorted.length > 0) {
    const found = await pLimit(16).map(sorted.splice(0, OBJECTS_PER_PAGE), ({ item }) => openItem(runtime, item));
    yield found.filter((one) => one !== undefined);
  }
}

/** Every object of a kind. Each page is in order, but the pages are not. */
export async function* objectPages(
  runtime: Runtime,
  kind: ControlKind,
  { attributes = SHOWN }: Reading = {},
): AsyncGenerator<Found[]> {
  for await (const items of itemPages(runtime, kind, attributes)) yield* openPages(runtime, items);
}

export async function* mapPages<From, To>(
  pages: Pages<From>,
  change: (page: From[]) => To[] | Promise<To[]>,
): AsyncGenerator<To[]> {
  for await (const page of pages) yield change(page);
}

/** What `pick` keeps of each object of a kind, by name. Unless asked to, it reads no status. */
export async function pickObjects<Picked>(
  runtime: Runtime,
  kind: ControlKind,
  pick: (object: ControlObject) => Picked | undefined | false,
  { attributes = STORED }: Reading = {},
): Promise<Picked[]> {
  const picked: { order: string; value: Picked }[] = [];
  for await (const page of objectPages(runtime, kind, { attributes })) {
    for (const { object } of page) {
      const value = pick(object);
      if (value !== undefined && value !== false) picked.push({ order: listOrder(object.metadata), value });
    }
  }
  return picked.sort(byOrder).map(({ value }) => value);
}

/** Stops at the first page that has such an object. It reads no status. */
export async function someObject(
  runtime: Runtime,
  kind: ControlKind,
  holds: (object: ControlObject) => boolean,
): Promise<boolean> {
  for await (const page of objectPages(runtime, kind, { attributes: STORED }))
    if (page.some(({ object }) => holds(object))) return true;
  return false;
}

export interface Range {
  after: string | undefined;
  limit: number;
}

/** At most `limit` of the objects whose keys follow `after`. `next` is where to go on, if there may be more. */
export async function rangeOfObjects(
  runtime: Runtime,
  kind: ControlKind,
  { after, limit }: Range,
  { attributes = SHOWN }: Reading = {},
): Promise<{ pages: Pages<Found>; next: string | undefined }> {
  const partitions = partitionsOf(kind);
  const share = Math.ceil(limit / partitions.length) + 1;
  const parts = await Promise.all(partitions.map((pk) => itemsAfter(runtime, pk, { after, attributes, limit: share })));
  const items = parts.flat().sort((a, b) => (a.sk < b.sk ? -1 : 1));
  // A partition that gave its whole share may hold more, which would belong before the others' later items.
  const ends = [...parts.map((part) => part[share - 1]), items.length > limit ? items[limit - 1] : undefined];
  const [next] = ends.flatMap((item) => item?.sk ?? []).sort();
  const reached = items.filter(({ sk }) => next === undefined || sk <= next);
  return { pages: openPages(runtime, reached), next };
}

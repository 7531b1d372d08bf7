import pLimit from 'p-limit';
import { type ControlKind, partitionsOf } from '../../control/objects/identity.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import { itemPages } from '../../control/objects/pages.ts';
import { type Found, openItem } from '../../control/objects/read.ts';
import { perRuntime, type Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { CHANGE_INDEX } from '../../platform/store/layout.ts';

/** With fewer objects, reading each by itself takes no more calls than a page does. */
const FEW = 16;

/**
 * Lists a summary of every object of a kind. Reading them all each minute would be most of the bill, so a warm function
 * takes the versions from an index, and reads only the objects that have moved.
 */
export function summariesOf<Summary>(kind: ControlKind, summarise: (found: Found, runtime: Runtime) => Summary) {
  const cache = perRuntime(() => new Map<string, { version: number; summary: Summary | undefined }>());

  return async (runtime: Runtime): Promise<Summary[]> => {
    const { table } = runtime;
    const known = cache(runtime);
    const parts = partitionsOf(kind).map((pk) =>
      table.query<ObjectItem>({ index: CHANGE_INDEX, where: [equals('pk', pk)] }),
    );
    // An object that changes while the index is paged comes twice.
    const listed = new Map((await Promise.all(parts)).flat().map((entry) => [entry.sk, entry]));
    for (const name of known.keys()) if (!listed.has(name)) known.delete(name);
    async function learn(sk: string, item: ObjectItem | undefined): Promise<void> {
      const found = item && (await openItem(runtime, item));
      known.set(sk, { version: item?.version ?? 0, summary: found && summarise(found, runtime) });
    }
    const moved = [...listed.values()].filter(({ sk, version }) => known.get(sk)?.version !== version);
    if (moved.length > Math.max(FEW, listed.size / 2)) {
      const unread = new Set(listed.keys());
      for await (const items of itemPages(runtime, kind)) {
        for (const { sk } of items) unread.delete(sk);
        await pLimit(16).map(items, (item) => learn(item.sk, item));
      }
      for (const sk of unread) known.delete(sk);
    } else await pLimit(32).map(moved, async ({ pk, sk }) => learn(sk, await table.get<ObjectItem>({ pk, sk })));
    return [...listed.keys()].sort().flatMap((name) => known.get(name)?.summary ?? []);
  };
}

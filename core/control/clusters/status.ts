import { LRUCache } from 'lru-cache';
import { digestOf } from '../../base/json.ts';
import { timestamp } from '../../base/time.ts';
import { perRuntime, type Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { FORMAT, PARTITIONS } from '../../platform/store/layout.ts';
import type { Key } from '../../platform/store/table.ts';

export interface Contact {
  status: 'Successful' | 'Failed';
  message?: string;
  serverVersion?: string;
}

/** What is known of a cluster that apps use. Its sort key is the name of the cluster's Secret. */
export interface ClusterItem extends Key {
  contact?: Contact;
  /** When `contact` last changed. */
  changedAt?: string;
  /** What apps have come to watch there. `watch` looks at the apps again when this grows. */
  feeds?: Set<string>;
  /** Counts the times that an app came to need other namespaces watched, which has the same effect. */
  moves?: number;
}

const REMEMBER_MS = 30_000;
const remembered = perRuntime(() => new LRUCache<string, ClusterItem>({ max: 2000, ttl: REMEMBER_MS }));

const clusterKey = (secretName: string): Key => ({ pk: PARTITIONS.clusters, sk: secretName });

/** Counts the changes in what is to be watched. No Secret has such a name, and it sorts before them all. */
const NEWS_KEY = clusterKey('#');

export const listClusterItems = ({ table }: Runtime): Promise<ClusterItem[]> =>
  table.query<ClusterItem>({
    where: [equals('pk', PARTITIONS.clusters), { attribute: 'sk', is: '>', value: NEWS_KEY.sk }],
  });

/** Moves when a cluster comes, goes or gets a new feed, so that `watch` needn't list them all to find out. */
export const clusterNews = async ({ table }: Runtime): Promise<number> =>
  (await table.get<Key & { count: number }>(NEWS_KEY))?.count ?? 0;

const announce = ({ table }: Runtime) => table.update(NEWS_KEY, { add: { count: 1 } });

export async function forgetCluster(runtime: Runtime, secretName: string): Promise<void> {
  if (await runtime.table.remove(clusterKey(secretName), [{ present: 'pk' }])) await announce(runtime);
}

/** For a cluster that is watched by namespace. There may be too many of those to list on its item. */
export async function noteNamespaces(runtime: Runtime, secretName: string): Promise<void> {
  if (await runtime.table.update(clusterKey(secretName), { add: { moves: 1 }, when: [{ present: 'pk' }] }))
    await announce(runtime);
}

/** Records how a call to a cluster went, and what is watched there. It writes only what is new, and gives whether the contact was. */
export async function noteCluster(
  runtime: Runtime,
  secretName: string,
  { contact, feeds = [] }: { contact?: Contact; feeds?: string[] },
): Promise<boolean> {
  const key = clusterKey(secretName);
  const news = (item: ClusterItem | undefined) => ({
    changed: contact !== undefined && digestOf(contact) !== digestOf(item?.contact),
    added: feeds.filter((feed) => !item?.feeds?.has(feed)),
  });
  const isNews = ({ changed, added }: ReturnType<typeof news>) => changed || added.length > 0;
  if (!isNews(news(remembered(runtime).get(secretName)))) return false;

  let item = await runtime.table.get<ClusterItem>(key);
  const { changed, added } = news(item);
  if (isNews({ changed, added })) {
    item = await runtime.table.updateAndRead<ClusterItem>(key, {
      set: { format: FORMAT, ...(changed && { contact, changedAt: timestamp() }) },
      add: added.length ? { feeds: new Set(added) } : {},
    });
    if (added.length) await announce(runtime);
  }
  if (item) remembered(runtime).set(secretName, item);
  return changed;
}

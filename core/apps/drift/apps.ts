import pLimit from 'p-limit';
import { messageOf } from '../../base/errors.ts';
import { log } from '../../base/log.ts';
import type { ResourceRef } from '../../base/model/resource.ts';
import { noteCluster } from '../../control/clusters/status.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import { equals } from '../../platform/store/expression.ts';
import { CLUSTER_INDEX } from '../../platform/store/layout.ts';
import type { WorkItem } from '../../platform/store/lease.ts';
import type { Key } from '../../platform/store/table.ts';
import { ALL_MOVED, type Watched } from '../item/watched.ts';
import type { Drift } from './feed.ts';

export interface WatchedItem extends WorkItem {
  cluster?: string;
  watched?: Encrypted<Watched>;
}

/** All that a watch needs of an app's item, which it may read several times during one sync. */
export const WATCHED_ATTRIBUTES: (keyof WatchedItem)[] = ['cluster', 'watched', 'reconcileDueAt', 'reconcileFence'];

export interface WatchedApp extends Key {
  digest: string;
  watched: Watched;
}

/** The app's item must stay small. The rest are reported the next time. */
const MAX_UNLISTED = 50;
const MAX_MOVED = 20;

/** `known` is given back if it is still current, which spares reading a large app's blob. */
export async function openWatched(
  { encryption }: Runtime,
  item: WatchedItem,
  known?: WatchedApp,
): Promise<WatchedApp | undefined> {
  if (!item.watched || item.watched.digest === known?.digest) return item.watched && known;
  return {
    pk: item.pk,
    sk: item.sk,
    digest: item.watched.digest,
    watched: await encryption.decrypt(item, item.watched),
  };
}

/** The apps on a cluster, by an index that may lag. That can only cause a needless step, or a late one. */
export async function appsOn(
  runtime: Runtime,
  cluster: string,
  known?: ReadonlyMap<string, WatchedApp>,
): Promise<WatchedApp[]> {
  const items = await runtime.table.query<WatchedItem>({ index: CLUSTER_INDEX, where: [equals('cluster', cluster)] });
  const apps = await pLimit(8).map(items, (item) => openWatched(runtime, item, known?.get(item.sk)));
  return apps.filter((app) => app !== undefined);
}

export interface Drifted extends Key {
  drift: Drift[];
  unlisted: ResourceRef[];
}

export async function wakeDrifted(runtime: Runtime, apps: Drifted[]): Promise<void> {
  await wake(runtime, 'reconcile', apps, ({ drift, unlisted }) => {
    const moved = new Set(drift.length > MAX_MOVED ? [ALL_MOVED] : drift.map(({ object }) => object));
    const found = new Set(unlisted.slice(0, MAX_UNLISTED).map((ref) => JSON.stringify(ref)));
    return { add: { ...(moved.size > 0 && { moved }), ...(found.size > 0 && { found }) } };
  });
}

/** When a cluster stops answering, its apps are woken once, so that they don't go on looking Synced. */
export async function reportOutage(runtime: Runtime, cluster: string, apps: Key[], error: unknown): Promise<void> {
  if (!(await noteCluster(runtime, cluster, { contact: { status: 'Failed', message: messageOf(error) } }))) return;
  log.warn('a cluster is not answering', { cluster, reason: messageOf(error) });
  await wake(runtime, 'reconcile', apps);
}

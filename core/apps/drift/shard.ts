import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sameJson } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import { connect } from '../../control/clusters/connection.ts';
import { type ClusterItem, clusterNews, listClusterItems } from '../../control/clusters/status.ts';
import { currentConfig } from '../../control/objects/config.ts';
import { trackingOf } from '../../engine/diff/tracking.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { ClusterWatch } from './cluster-watch.ts';
import { HEARTBEAT_MS, shardOf, type WatchEvent, watcherKey } from './watcher.ts';

const LOOK_MS = 1000;
const RELOAD_MS = 60_000;
/** An app's step announces a new kind before it saves, and the index lags a little behind that. */
const RELOAD_AGAIN_MS = 2500;

/** Grows whenever there may be more to watch on a cluster. */
const newsOf = ({ feeds, moves = 0 }: ClusterItem): number => (feeds?.size ?? 0) + moves;

/** Watches a shard's clusters until time runs out or a newer invocation takes over. */
export async function watchShard(
  runtime: Runtime,
  { shard, relieves }: WatchEvent,
  remainingMs: () => number,
): Promise<void> {
  const { table, env } = runtime;
  const id = randomUUID();
  const beat = () => ({ aliveAt: Date.now(), endsAt: Date.now() + remainingMs() });
  // Lambda keeps events that it can't run, and repeats those that fail. Of all that arrive late, only one starts.
  const isWanted = relieves === undefined ? [] : [{ either: [equals('id', relieves ?? undefined), equals('id', id)] }];
  if (!(await table.put({ ...watcherKey(shard), id, ...beat() }, isWanted))) return;
  const watches = new Map<string, { watch: ClusterWatch; news: number; reloadAt: number }>();

  let listed: { news: number; at: number; used: ClusterItem[] } | undefined;

  /** Listed each minute even without news, whose writer may have died before it could say so. */
  async function clustersInUse(): Promise<ClusterItem[]> {
    const news = await clusterNews(runtime);
    if (listed?.news === news && Date.now() < listed.at + RELOAD_MS) return listed.used;
    const used = (await listClusterItems(runtime)).filter(
      ({ sk, feeds }) => feeds && shardOf(sk, env.DRIFTLESS_WATCH_SHARDS) === shard,
    );
    listed = { news, at: Date.now(), used };
    return used;
  }

  async function look(): Promise<void> {
    const used = await clustersInUse();
    for (const [name, { watch }] of watches) {
      if (!used.some(({ sk }) => sk === name) && watches.delete(name)) watch.stop();
    }
    const stale = used.filter(
      (item) => watches.get(item.sk)?.news !== newsOf(item) || Date.now() >= (watches.get(item.sk)?.reloadAt ?? 0),
    );
    // One cluster with bad credentials must not keep the others from being watched.
    await Promise.all(
      stale.map((item) =>
        reload(item.sk, newsOf(item)).catch((error) =>
          log.warn('a cluster is not watched', { cluster: item.sk, error }),
        ),
      ),
    );
  }

  async function reload(name: string, news: number): Promise<void> {
    const config = await currentConfig(runtime);
    const cluster = (await config.clusters()).find(({ secretName }) => secretName === name);
    const known = watches.get(name);
    const reloadAt = Date.now() + (known?.news === news ? RELOAD_MS : RELOAD_AGAIN_MS);
    if (!cluster) {
      watches.delete(name);
      return known?.watch.stop();
    }
    const [connection, tracking] = [
      await connect(runtime, config, cluster),
      trackingOf((await config.settings()).main),
    ];
    const isCurrent = known?.watch.connection === connection && sameJson(known.watch.tracking, tracking);
    if (!isCurrent) known?.watch.stop();
    const watch = isCurrent ? known.watch : new ClusterWatch(runtime, connection, tracking);
    watches.set(name, { watch, news, reloadAt });
    await watch.reload();
  }

  try {
    for (let beatAt = Date.now() + HEARTBEAT_MS; remainingMs() > 3 * LOOK_MS; await sleep(LOOK_MS)) {
      if (Date.now() >= beatAt) {
        if (!(await table.update(watcherKey(shard), { set: beat(), when: [equals('id', id)] }))) return;
        beatAt = Date.now() + HEARTBEAT_MS;
      }
      await look().catch((error) => log.warn('the clusters could not be listed', { error }));
    }
  } finally {
    for (const { watch } of watches.values()) watch.stop();
  }
}

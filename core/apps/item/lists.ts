import { appKey } from '../../control/objects/identity.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import type { Lease } from '../../platform/store/lease.ts';
import type { Key } from '../../platform/store/table.ts';
import { repoPrefix } from '../repos/item.ts';
import type { AppItem } from './state.ts';

/**
 * A list holds the apps of one project, of one cluster, or that are blocked, so that a change of the configuration
 * finds the apps it affects without reading them all. An index wouldn't do: it may lag, and nothing wakes an app twice.
 */
export const APP_LISTS = {
  project: (name: string): string => `${PARTITIONS.appLists}project#${name}`,
  /** Without a name, the apps that have no cluster. */
  cluster: (secretName = ''): string => `${PARTITIONS.appLists}cluster#${secretName}`,
  blocked: `${PARTITIONS.appLists}blocked`,
  /** For previews: the apps whose spec names a repository, rendered or not. */
  source: (url: string): string => `${PARTITIONS.appLists}source#${repoPrefix(url)}`,
};

export interface ListEntry extends Key {
  enrolledAt: number;
}

/** Longer than a step, after which an app's item names every list that it has entered. */
const SETTLED_MS = 15 * 60_000;

/** Wakes the apps of a list's entries. An app that moves doesn't take itself off a list, so those go now. */
export async function wakeEnrolled(runtime: Runtime, entries: ListEntry[]): Promise<void> {
  const apps = entries.map((entry) => ({ ...appKey(entry.sk), entry }));
  const left = await wake(runtime, 'reconcile', apps, ({ entry }) => ({
    when: isSettled(entry) ? [{ either: [equals('projectRoster', entry.pk), equals('placeRoster', entry.pk)] }] : [],
  }));
  for (const { entry } of left) await runtime.table.remove(entry, [equals('enrolledAt', entry.enrolledAt)]);
}

export const isSettled = ({ enrolledAt }: ListEntry): boolean => Date.now() - enrolledAt > SETTLED_MS;

/** Takes a deleted app off its lists, which would otherwise hold every name that was ever used. */
export async function leaveLists({ table }: Runtime, lease: Lease<AppItem>): Promise<void> {
  const { sk, projectRoster, placeRoster, sourceRosters = [] } = lease.item;
  const lists = [projectRoster, placeRoster, ...sourceRosters].filter((pk) => pk !== undefined);
  if (lists.length === 0) return;
  // Read while the lease is surely held, so that a late removal spares the entries of a new app of this name.
  const entries = await Promise.all(lists.map((pk) => table.get<ListEntry>({ pk, sk })));
  // Such an app may also take over this item, and must not then believe that it is on the lists.
  await lease.save({ set: { projectRoster: undefined, placeRoster: undefined, sourceRosters: undefined } });
  await Promise.all(entries.map((entry) => entry && table.remove(entry, [equals('enrolledAt', entry.enrolledAt)])));
}

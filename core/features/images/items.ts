// An app follows one *scan* for each of its images, and has one *writer*. A scan asks a registry about one image with
// one login, for all the apps that follow it. A writer makes the changes, for one app or for all of one Git repository.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { hostKeyOf } from '../../base/http/share.ts';
import { digestOf } from '../../base/json.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import { combine, equals } from '../../platform/store/expression.ts';
import { FORMAT, PARTITIONS } from '../../platform/store/layout.ts';
import { due, type WorkItem } from '../../platform/store/lease.ts';
import type { Key } from '../../platform/store/table.ts';
import type { Wanted } from './registries.ts';
import type { Query } from './strategy.ts';
import type { Survey } from './survey.ts';

export interface ScanItem extends WorkItem {
  /** The registry must have been asked since then. */
  notBefore?: number;
  state?: Encrypted<Survey & { endpoint: string; askedAt: number }>;
  /** The state has news that the writers may not have been told. */
  untold?: true;
}

/** An app, by its sort key, on the list of a scan. */
export interface Follower extends Key {
  writer: string;
  wish: Encrypted<Wanted & { queries: Query[] }>;
}

export interface WriterItem extends WorkItem {
  gatheringSince?: number;
  failingSince?: number;
}

/** An app, by its sort key, that a writer has yet to look at. */
export interface Pending extends Key {
  id: string;
}

/** What a writer has to say about an app. */
export interface Result {
  uid: string;
  problems: string[];
  /** By image and destination, the version that was last put in Git. */
  written: Record<string, string>;
  /** Likewise, the commits that were about to be pushed for a version, while it isn't known whether one arrived. */
  tried?: Record<string, { version: string; commits: string[] }>;
}

/** What this feature keeps on an app's item. */
export interface FollowingItem extends ObjectItem {
  blocked?: true;
  /** Every scan on whose list the app may be. */
  imageScans?: string[];
  /** A digest of what its scans and its writer were last told. */
  imagesTold?: string;
  imageResult?: Encrypted<Result>;
  /** Changes with each result, so that a writer that has been replaced can't put back an older one. */
  imageResultId?: string;
}

const SCAN = 'scan#';

export const isScan = ({ sk }: Key): boolean => sk.startsWith(SCAN);
/** A webhook may spell the host in another way than an app does, so scans are found by the image's path alone. */
export const scanPrefix = (path: string): string => `${SCAN}${digestOf(path.toLowerCase())}#`;
/** Ends the name of an item whose step calls a host. */
export const serverSuffix = (url: string): string => `@${digestOf(hostKeyOf(url))}`;
export const imageKey = (sk: string): Key => ({ pk: PARTITIONS.images, sk });
/** The partition of a scan's followers, or of a writer's pending apps. */
export const listOf = (sk: string): string => `${PARTITIONS.imageLists}${sk}`;
/** The apps that ask for image updates, whether or not they can have them. */
export const ASKING_APPS = listOf('apps');

export const entriesOf = <Entry extends Key>({ table }: Runtime, pk: string): Promise<Entry[]> =>
  table.query<Entry>({ where: [equals('pk', pk)] });

/** Like `wake`, and creates the items that are missing. */
export async function summon({ table, queues }: Runtime, names: string[]): Promise<void> {
  const keys = [...new Set(names)].map(imageKey);
  await Promise.all(keys.map((key) => table.update(key, combine(due('reconcile'), { set: { format: FORMAT } }))));
  await queues.send(
    'reconcile',
    keys.map((message) => ({ message })),
  );
}

/** Has writers look at apps. All are listed before any writer is woken, so that they go into one commit. */
export async function tellWriters(runtime: Runtime, apps: { sk: string; writer: string }[]): Promise<void> {
  const id = randomUUID();
  await pLimit(16).map(apps, ({ sk, writer }) => runtime.table.put<Pending>({ pk: listOf(writer), sk, id }));
  await summon(
    runtime,
    apps.map(({ writer }) => writer),
  );
}

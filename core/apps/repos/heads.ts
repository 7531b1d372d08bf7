import type { Application } from '../../base/model/application.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import type { ControlKind, ObjectId } from '../../control/objects/identity.ts';
import type { ControlObject } from '../../control/objects/item.ts';
import { mapPages, objectPages, type Pages, type Range, rangeOfObjects } from '../../control/objects/pages.ts';
import { type Found, findObject } from '../../control/objects/read.ts';
import { maskApplication } from '../../engine/diff/mask-operation.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import { type RepoItem, type RepoState, repoKey } from './item.ts';

type States = Map<string, RepoState | undefined>;

/**
 * An app as clients see it. A commit that changes none of an app's inputs is recorded once, on its repository, and
 * joined to the app here.
 */
export async function readApplication(runtime: Runtime, found: Found): Promise<Application> {
  const repos = new Set(found.record?.rendered?.heads.map(({ repo }) => repo));
  const states = await open(
    runtime,
    await Promise.all([...repos].map((repo) => runtime.table.get<RepoItem>(repoKey(repo)))),
  );
  const joined = join(found, states);
  if (joined === found.object) return maskApplication(joined);
  // A repository's check wakes apps first and records the commit second, so the app must be read after it.
  const { kind, metadata } = found.object;
  const again = await findObject(runtime, { kind, ...metadata } as ObjectId);
  const same = again?.object.metadata.uid === metadata.uid && again.item.edits === found.item.edits;
  return maskApplication(same ? join(again, states) : found.object);
}

export async function* applicationPages(runtime: Runtime): AsyncGenerator<Application[]> {
  const present = await presenter(runtime);
  yield* mapPages(objectPages(runtime, 'Application'), (page) => page.map(present));
}

/** Every object of a kind as it is stored, except that an app has its latest revision. */
export const latestPages = (runtime: Runtime, kind: ControlKind): Pages<ControlObject> =>
  kind === 'Application'
    ? applicationPages(runtime)
    : mapPages(objectPages(runtime, kind), (page) => page.map(({ object }) => object));

export async function rangeOfApplications(
  runtime: Runtime,
  range: Range,
): Promise<{ pages: Pages<Application>; next: string | undefined }> {
  const present = await presenter(runtime);
  const { pages, next } = await rangeOfObjects(runtime, 'Application', range);
  return { pages: mapPages(pages, (page) => page.map(present)), next };
}

/** Call it before reading the apps, for the reason given above. */
async function presenter(runtime: Runtime): Promise<(found: Found) => Application> {
  const states = await open(runtime, await runtime.table.query<RepoItem>({ where: [equals('pk', PARTITIONS.repos)] }));
  return (found) => maskApplication(join(found, states));
}

async function open({ encryption }: Runtime, items: (RepoItem | undefined)[]): Promise<States> {
  const present = items.filter((item) => item !== undefined);
  return new Map(
    await Promise.all(present.map(async (item) => [item.sk, await encryption.decrypt(item, item.state)] as const)),
  );
}

function join({ object, item, record }: Found, states: States): KubeObject {
  const { status } = object as Application;
  const rendered = record?.rendered;
  if (status?.promotion) return object;
  if (!status?.sync || !rendered || item.renderDueAt !== undefined || item.desired?.digest !== rendered.digest)
    return object;
  const own = status.sync.revisions ?? [status.sync.revision];
  const revisions = rendered.heads.map(({ repo, track }, index) => {
    const checked = states.get(repo)?.tracks[track]?.checked;
    return checked && checked.at >= rendered.resolvedAt ? checked.revision : own[index];
  });
  if (revisions.every((revision, index) => revision === own[index])) return object;
  const sync = { ...status.sync, ...(status.sync.revisions ? { revisions } : { revision: revisions[0] }) };
  return { ...object, status: { ...status, sync } };
}

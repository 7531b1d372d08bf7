import pLimit from 'p-limit';
import { sameJson } from '../../base/json.ts';
import { forEachString } from '../../base/json-walk.ts';
import { isAutomated, sourcesOf } from '../../base/model/application.ts';
import { droppedAt } from '../../base/model/dropped.ts';
import { holdsData, isAppOrSet, keyOf, type ResourceId, refOf } from '../../base/model/resource.ts';
import { ownerName } from '../../control/objects/owner.ts';
import { wake } from '../../platform/queue/wake.ts';
import { skewOf, surelyAfter } from '../../platform/runtime/clock.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import { tellOwner } from '../listeners/owner.ts';
import { awaitsRevision, type Desired, type ManifestChange } from '../repos/desired.ts';
import { type RepoItem, repoPrefix, type Track } from '../repos/item.ts';
import { findDrop, isWantedBy } from './dropped.ts';
import { type Neighbour, type NeighbourApp, type NeighbourSet, Neighbours } from './neighbours.ts';
import { nameFor, type Reviewer } from './reviewer.ts';

export interface Question {
  doomed: ResourceId[];
  /** What everybody must have seen. Absent where a person asked for the deletion, and no commit. */
  change?: ManifestChange;
  /** The change that first dropped the objects, if that was an earlier one. */
  since?: ManifestChange;
}

/** Why it can't be known yet who wants an object. A `lasting` reason needs a commit or a person to end it. */
export interface Unknown {
  reason: string;
  lasting?: true;
}

/** Creation times are in whole seconds, and a step may start a little before it is due. */
const SLACK_MS = 1000;

/**
 * The apps and sets as they are once all of them have seen a commit, or why they haven't yet. The commit reaches them
 * in this order: its repository's check wakes apps, sets and parents write their apps, and those are rendered.
 *
 * Once one of them has seen a later commit, all must have. Otherwise an object that moves twice could be missing from
 * one app because it is ahead, and from another because it is behind.
 */
export async function neighboursAtCommit(reviewer: Reviewer, question: Question): Promise<Neighbours | Unknown> {
  const own = await readChecks(reviewer, reposOf(reviewer.self), question);
  const unchecked = await findUnchecked(reviewer, own, question.change ? [question.change] : []);
  if (unchecked) return unchecked;
  const first = await look(reviewer, question, own);
  if ('reason' in first) return first;
  if (!first.hasWriters || !question.change) return first.neighbours;
  // A listing isn't one moment: it may show that a parent has written a child, and yet miss the child.
  const last = await look(reviewer, question, await readChecks(reviewer, first.repos, question));
  return 'reason' in last ? last : last.neighbours;
}

function reposOf({ object }: Neighbour): string[] {
  const urls =
    object.kind === 'Application'
      ? sourcesOf((object as NeighbourApp['object']).spec).map(({ repoURL }) => repoURL)
      : [];
  forEachString('generators' in object.spec && object.spec.generators, (text, path) => {
    if (path.at(-1) === 'repoURL' && path.at(-2) === 'git') urls.push(text);
  });
  return urls.map(repoPrefix);
}

/** `checks` must have been read before, so that they show nothing that the listing could miss. */
async function look(reviewer: Reviewer, question: Question, checks: Check[]) {
  const { self } = reviewer;
  const neighbours = await Neighbours.read(reviewer.runtime);
  const ancestors = neighbours.ancestorsOf(self.item);
  const family = new Set([self, ...ancestors].map(({ item }) => item.uid));
  const repos = new Set([self, ...ancestors].flatMap(reposOf));
  const follows = (one: Neighbour) =>
    [...reposOf(one), ...(('follows' in one.item && one.item.follows) || [])].some((repo) => repos.has(repo));
  const isRelated = (one: Neighbour) =>
    [one, ...neighbours.ancestorsOf(one.item)].some((kin) => family.has(kin.item.uid) || follows(kin));
  const isStanding = ({ object }: Neighbour) => !object.metadata.deletionTimestamp;
  const [allSets, allApps] = [neighbours.sets.filter(isRelated), neighbours.apps.filter(isRelated)];
  const [sets, apps] = [allSets.filter(isStanding), allApps.filter(isStanding)];

  const changes = question.change
    ? [question.change, ...(await changesOf(neighbours, sets.filter(follows), apps.filter(follows)))]
    : [];
  const latest = changes.reduce((at, change) => Math.max(at, change.at), 0);
  const asked = { ...question, since: question.since ?? question.change, latest };
  // Nothing moves to an app that Git has dropped, and its folder has often gone with it.
  const unlessDropped = async (one: Neighbour, unknown: Unknown | undefined) =>
    unknown?.lasting && (await findDrop(neighbours, one)) ? undefined : unknown;
  const unknowns = [
    await findUnchecked(reviewer, checks, changes),
    ...(await pLimit(8).map(sets, async (set) =>
      unlessDropped(set, await unknownOfSet(reviewer, neighbours, set, asked, follows(set))),
    )),
    ...(await pLimit(16).map(apps, async (app) =>
      app.item.uid === self.item.uid
        ? unknownOfSelf(reviewer, neighbours, app, asked)
        : unlessDropped(app, await unknownOfApp(reviewer, neighbours, app, asked)),
    )),
    ...(await pLimit(16).map(question.change ? [...allSets, ...allApps] : [], (one) =>
      unknownOfDeleting(reviewer, neighbours, one),
    )),
    droppedAt(self.object) ? await unknownOfNewOwner(reviewer, neighbours, [...apps, ...sets]) : undefined,
  ].filter((unknown) => unknown !== undefined);
  const owners = new Set(apps.flatMap(({ item }) => item.owner ?? []));
  const hasWriters = sets.length + ancestors.length > 0 || [...owners].some((owner) => owner !== self.item.sk);
  return unknowns.find(({ lasting }) => !lasting) ?? unknowns[0] ?? { neighbours, hasWriters, repos: [...repos] };
}

/** `latest` is when the last of the related apps and sets changed, or 0 where no commit is awaited. */
type Asked = Question & { latest: number };

async function changesOf(
  neighbours: Neighbours,
  sets: NeighbourSet[],
  apps: NeighbourApp[],
): Promise<ManifestChange[]> {
  const plans = await pLimit(8).map(sets, async (set) => (await neighbours.stateOf(set))?.plannedAt);
  const renders = await pLimit(16).map(apps, async (app) => (await neighbours.desiredOf(app))?.changed);
  return [...plans.flatMap((at) => (at ? { at, revisions: [] } : [])), ...renders.flatMap((change) => change ?? [])];
}

/** A repository has an item for each credential that reads it. */
type Check = { item: RepoItem; tracks: Track[] };

async function readChecks({ runtime }: Reviewer, repos: string[], { change }: Question): Promise<Check[]> {
  const items = await Promise.all(
    [...new Set(change ? repos : [])].map((prefix) =>
      runtime.table.query<RepoItem>({
        where: [equals('pk', PARTITIONS.repos), { attribute: 'sk', startsWith: prefix }],
      }),
    ),
  );
  return pLimit(8).map(items.flat(), async (item) => ({
    item,
    tracks: Object.values((await runtime.encryption.decrypt(item, item.state))?.tracks ?? {}),
  }));
}

/** Has a repository checked that hasn't been since the changes. */
async function findUnchecked(
  { runtime }: Reviewer,
  checks: Check[],
  changes: ManifestChange[],
): Promise<Unknown | undefined> {
  const unchecked = await pLimit(8).map(checks, async ({ item, tracks }) => {
    // The check has to try again before it can wake the apps that follow these.
    const isRetrying = tracks.some(({ failingSince, reported, listed, checked }) =>
      failingSince ? !reported : listed?.revision !== checked?.revision,
    );
    const hasSeen = changes.every(
      ({ at, revisions }) =>
        (item.checkedAt ?? 0) >= surelyAfter(runtime, at) ||
        tracks.some(({ checked }) => revisions.includes(checked?.revision ?? '')),
    );
    if (!hasSeen && !isRetrying && !isDue(item.renderDueAt)) await wake(runtime, 'render', [item]);
    return isRetrying || !hasSeen;
  });
  return unchecked.includes(true)
    ? { reason: 'the repository has yet to be checked for the other applications' }
    : undefined;
}

const isDue = (at: number | undefined, skewMs = 0) => at !== undefined && at <= Date.now() + SLACK_MS + skewMs;

async function unknownOfSet(
  reviewer: Reviewer,
  neighbours: Neighbours,
  set: NeighbourSet,
  { doomed, since, latest }: Asked,
  readsRepository: boolean,
): Promise<Unknown | undefined> {
  if (!since) return undefined;
  const { item, object } = set;
  const name = nameFor(reviewer, set);
  const state = await neighbours.stateOf(set);
  // The commit may have freed an app that the set couldn't take over, though the set reads none of it.
  const mayChange = readsRepository || Boolean(state?.members.some(([, { problem }]) => problem));
  const isBehind = mayChange && (item.generatedAt ?? 0) < surelyAfter(reviewer.runtime, latest);
  if (isBehind && !isDue(item.reconcileDueAt))
    await wake(reviewer.runtime, 'reconcile', [item], () => ({ add: { changes: 1 } }));
  if (!state || state.generation !== object.metadata.generation || (isBehind && !state.failure?.heldUntil))
    return { reason: `${name} has yet to generate its applications` };
  if (state.failure) {
    const isNew = state.failure.since >= since.at - NEAR_MS;
    return isNew ? { reason: `${name} fails to generate its applications`, lasting: true } : undefined;
  }
  const unwritten = state.members.filter(([, { planned, pending, problem }]) => planned && (pending || problem));
  if (unwritten.some(([, { pending }]) => pending) && isDue(item.reconcileDueAt, skewOf(reviewer.runtime)))
    return { reason: `${name} has yet to write its applications` };
  const isNew = (state.plannedAt ?? 0) >= since.at - NEAR_MS;
  // The set may be about to take over the very app that would go.
  const going = new Set([...doomed, refOf(reviewer.self.object)].map(keyOf));
  const isGoing = (app: string) => going.has(keyOf({ ...refOf(object), kind: 'Application', name: app }));
  return unwritten.some(([app]) => isNew || isGoing(app))
    ? { reason: `${name} can't write all its applications`, lasting: true }
    : undefined;
}

/** A set doesn't record its commit, and a webhook wakes it a little before the apps. */
const NEAR_MS = 30_000;

/** An app that is held can't take an object over yet, as it would prune it as one that its revision lacks. */
async function willWant(neighbours: Neighbours, app: NeighbourApp, desired: Desired | undefined, doomed: ResourceId[]) {
  const coming = desired?.held?.ahead.named;
  if (!coming) return false;
  const { namespace = '' } = app.object.spec.destination;
  // A manifest doesn't say whether its kind has a namespace, so each is taken both ways.
  const keysOf = (ids: ResourceId[]) =>
    new Set(
      ids.flatMap((id) => [keyOf({ ...id, namespace: id.namespace || namespace }), keyOf({ ...id, namespace: '' })]),
    );
  const [later, now] = [keysOf(coming), keysOf(await neighbours.namedBy(app))];
  return doomed.some((id) => later.has(keyOf(id)) && !now.has(keyOf(id)));
}

/** An app or set whose deletion is about to be taken back will want its objects, and perhaps others. */
async function unknownOfDeleting(
  reviewer: Reviewer,
  neighbours: Neighbours,
  one: Neighbour,
): Promise<Unknown | undefined> {
  const [owner] = droppedAt(one.object) ? neighbours.ancestorsOf(one.item) : [];
  if (!owner || !(await isWantedBy(neighbours, owner, one)) || (await findDrop(neighbours, one))) return undefined;
  return {
    reason: `${nameFor(reviewer, owner)} has yet to take back the deletion of ${nameFor(reviewer, one)}`,
    ...(!isDue(owner.item.reconcileDueAt, skewOf(reviewer.runtime)) && { lasting: true }),
  };
}

/** A parent or set that wants this app isn't told of its deletion if another has written the app since. */
async function unknownOfNewOwner(
  reviewer: Reviewer,
  neighbours: Neighbours,
  others: Neighbour[],
): Promise<Unknown | undefined> {
  const { runtime, self } = reviewer;
  const wants = async (one: Neighbour) =>
    (await isWantedBy(neighbours, one, self)) && !(await findDrop(neighbours, one)) ? [one] : [];
  const [heir] = (await pLimit(16).map(others, wants)).flat();
  if (!heir) return undefined;
  if (heir.object.kind === 'ApplicationSet') await tellOwner(runtime, ownerName(heir.item), self.item);
  else if (!heir.item.reconcileDueAt) await wake(runtime, 'reconcile', [heir.item]);
  return { reason: `${nameFor(reviewer, heir)} has yet to take this application over`, lasting: true };
}

const awaitsRender = ({ item }: NeighbourApp, desired: Desired | undefined, latest: number, skewMs: number) =>
  isDue(item.renderDueAt, skewMs) &&
  !(latest && desired && desired.resolvedAt >= latest + skewMs) &&
  !desired?.failingSince;

/** The app's own manifests, as its step knows them, must be of the same commit as everybody else's. */
async function unknownOfSelf(
  { runtime, self }: Reviewer,
  neighbours: Neighbours,
  listed: NeighbourApp,
  { latest }: Asked,
): Promise<Unknown | undefined> {
  const isBehind =
    listed.item.manifests?.digest !== self.item.manifests?.digest ||
    listed.object.metadata.generation !== self.object.metadata.generation ||
    awaitsRender(listed, await neighbours.desiredOf(listed), latest, skewOf(runtime));
  return isBehind ? { reason: 'this application has yet to see the latest commit' } : undefined;
}

/** An app that can't reach its cluster orders no render, so its manifests may be those of an earlier spec. */
async function isRenderedAsWritten(neighbours: Neighbours, app: NeighbourApp): Promise<boolean> {
  return sameJson((await neighbours.orderOf(app))?.request.sources, sourcesOf(app.object.spec));
}

/** Whether a parent's sync has applied its latest apps, and now waits for those that it has pruned to go. */
async function isOnlyPruning(neighbours: Neighbours, parent: NeighbourApp): Promise<boolean> {
  const run = await neighbours.runOf(parent);
  if (!run?.progress || run.origin?.latest !== parent.item.manifests?.digest) return false;
  return !run.progress.tasks.some(({ type, state, ref }) => type !== 'prune' && state === 'pending' && isAppOrSet(ref));
}

/** A fault that is no older than this may have kept an app from seeing the commit, though the commit didn't cause it. */
const RECENT_MS = 15 * 60_000;

async function unknownOfApp(
  reviewer: Reviewer,
  neighbours: Neighbours,
  app: NeighbourApp,
  { doomed, since, latest }: Asked,
): Promise<Unknown | undefined> {
  const { item, object } = app;
  const name = nameFor(reviewer, app);
  const desired = await neighbours.desiredOf(app);
  const skewMs = skewOf(reviewer.runtime);
  if (awaitsRender(app, desired, latest, skewMs)) return { reason: `${name} has yet to be rendered` };
  const isStepping = isDue(item.reconcileDueAt, skewMs);
  const { changed } = desired ?? {};
  const isChanged =
    since !== undefined &&
    (Date.parse(object.metadata.creationTimestamp ?? '') > since.at - SLACK_MS - skewMs ||
      (changed !== undefined &&
        (changed.at >= since.at - skewMs || changed.revisions.some((one) => since.revisions.includes(one)))));
  const record = item.reconcileDueAt || object.operation || isChanged ? await neighbours.statusOf(app) : undefined;
  if (isStepping && record?.generation !== object.metadata.generation)
    return { reason: `${name} has yet to be rendered` };
  if (!since) return undefined;

  if (item.blocked) return isChanged ? { reason: `${name} is not valid`, lasting: true } : undefined;
  const isUnknown = record?.status.sync?.status === 'Unknown';
  if (isUnknown && desired && !(await isRenderedAsWritten(neighbours, app)))
    return { reason: `${name} has changed, and can't be compared`, lasting: true };
  const isRecent = (at = 0) => at >= since.at - RECENT_MS;
  const isAffected = isChanged || isRecent(desired?.failingSince);
  const isApplying = isAutomated(object.spec) && isRecent(changed?.at) && (item.reconcileDueAt || object.operation);
  const isBeside = item.cluster === reviewer.scope.cluster?.secretName;
  if (isBeside && (await willWant(neighbours, app, desired, doomed)))
    return { reason: `${name} will want what this one drops, once it has been promoted`, lasting: true };
  const error = desired && (desired.held?.ahead.error ?? (awaitsRevision(desired) ? undefined : desired.error));
  const isParent = (isChanged || isApplying || error) && (await neighbours.namedBy(app)).some(isAppOrSet);
  if (error || (!desired && item.cluster)) {
    // An app is no heir to itself or to its owners, and would otherwise hold up its own removal for as long as it is broken.
    const line = new Set([app, ...neighbours.ancestorsOf(item)].map((one) => keyOf(refOf(one.object))));
    const others = doomed.filter((id) => !line.has(keyOf(id)));
    // A folder that was broken already may have been given the objects too, which for data is too much to risk.
    const matters = isAffected ? isBeside || isParent || others.some(isAppOrSet) : isBeside && others.some(holdsData);
    return matters && others.length > 0
      ? { reason: `${name} can't be rendered, and may want what this one drops`, lasting: true }
      : undefined;
  }
  if (!isParent) return undefined;
  const isCompared = record?.rendered?.digest === item.desired?.digest;
  const unapplied = record?.status.resources?.some(
    (one) => isAppOrSet(one) && !one.hook && !one.requiresPruning && one.status !== 'Synced',
  );
  if (isCompared && !isUnknown && (!unapplied || (await isOnlyPruning(neighbours, app)))) return undefined;
  return { reason: `${name} has yet to apply its applications`, ...(!isStepping && { lasting: true }) };
}

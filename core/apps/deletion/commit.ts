import pLimit from 'p-limit';
import { forEachString } from '../../base/json-walk.ts';
import { sourcesOf } from '../../base/model/application.ts';
import { holdsData, isAppOrSet, keyOf, type ResourceId, refOf } from '../../base/model/resource.ts';
import { wake } from '../../platform/queue/wake.ts';
import { skewOf, surelyAfter } from '../../platform/runtime/clock.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import { awaitsRevision, type Desired, type ManifestChange } from '../repos/desired.ts';
import { type RepoItem, repoPrefix } from '../repos/item.ts';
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
 */
export async function neighboursAtCommit(reviewer: Reviewer, question: Question): Promise<Neighbours | Unknown> {
  const own = reposOf(reviewer.self);
  const unchecked = await findUnchecked(reviewer, own, question);
  if (unchecked) return unchecked;
  const first = await look(reviewer, question, own);
  if ('reason' in first) return first;
  // A listing isn't one moment: it may show that a parent has written a child, and yet miss the child.
  const last = first.hasWriters && question.change ? await look(reviewer, question, own) : first;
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

async function look(reviewer: Reviewer, question: Question, own: string[]) {
  const { self } = reviewer;
  const neighbours = await Neighbours.read(reviewer.runtime);
  const ancestors = neighbours.ancestorsOf(self.item);
  const family = new Set([self, ...ancestors].map(({ item }) => item.uid));
  const repos = new Set([...own, ...ancestors.flatMap(reposOf)]);
  const follows = (one: Neighbour) =>
    [...reposOf(one), ...(('follows' in one.item && one.item.follows) || [])].some((repo) => repos.has(repo));
  const isRelated = (one: Neighbour) =>
    one.item.uid !== self.item.uid &&
    !one.object.metadata.deletionTimestamp &&
    [one, ...neighbours.ancestorsOf(one.item)].some((kin) => family.has(kin.item.uid) || follows(kin));

  const [sets, apps] = [neighbours.sets.filter(isRelated), neighbours.apps.filter(isRelated)];
  const unknowns = [
    await findUnchecked(
      reviewer,
      [...repos].filter((repo) => !own.includes(repo)),
      question,
    ),
    ...(await pLimit(8).map(sets, (set) => unknownOfSet(reviewer, neighbours, set, question, follows(set)))),
    ...(await pLimit(16).map(apps, (app) => unknownOfApp(reviewer, neighbours, app, question))),
  ].filter((unknown) => unknown !== undefined);
  const owners = new Set(apps.flatMap(({ item }) => item.owner ?? []));
  const hasWriters = sets.length + ancestors.length > 0 || [...owners].some((owner) => owner !== self.item.sk);
  return unknowns.find(({ lasting }) => !lasting) ?? unknowns[0] ?? { neighbours, hasWriters };
}

/** Has a repository checked that hasn't been since the change. It has an item for each credential that reads it. */
async function findUnchecked(
  { runtime }: Reviewer,
  repos: string[],
  { change }: Question,
): Promise<Unknown | undefined> {
  if (!change) return undefined;
  const items = await Promise.all(
    [...new Set(repos)].map((prefix) =>
      runtime.table.query<RepoItem>({
        where: [equals('pk', PARTITIONS.repos), { attribute: 'sk', startsWith: prefix }],
      }),
    ),
  );
  const unchecked = await pLimit(8).map(items.flat(), async (item) => {
    const tracks = Object.values((await runtime.encryption.decrypt(item, item.state))?.tracks ?? {});
    // The check has to try again before it can wake the apps that follow these.
    const isRetrying = tracks.some(({ failingSince, reported, listed, checked }) =>
      failingSince ? !reported : listed?.revision !== checked?.revision,
    );
    const hasSeen =
      (item.checkedAt ?? 0) >= surelyAfter(runtime, change.at) ||
      tracks.some(({ checked }) => change.revisions.includes(checked?.revision ?? ''));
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
  { change, since = change }: Question,
  readsRepository: boolean,
): Promise<Unknown | undefined> {
  if (!change || !since) return undefined;
  const { item, object } = set;
  const name = nameFor(reviewer, set);
  const state = await neighbours.stateOf(set);
  const isBehind = readsRepository && (item.generatedAt ?? 0) < surelyAfter(reviewer.runtime, change.at);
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
  return unwritten.length > 0 && isNew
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

async function unknownOfApp(
  reviewer: Reviewer,
  neighbours: Neighbours,
  app: NeighbourApp,
  { doomed, change, since = change }: Question,
): Promise<Unknown | undefined> {
  const { item, object } = app;
  const name = nameFor(reviewer, app);
  const desired = await neighbours.desiredOf(app);
  const skewMs = skewOf(reviewer.runtime);
  const hasSeen = change && desired && desired.resolvedAt >= change.at + skewMs;
  if (isDue(item.renderDueAt, skewMs) && !hasSeen && !desired?.failingSince)
    return { reason: `${name} has yet to be rendered` };
  const isStepping = isDue(item.reconcileDueAt, skewMs);
  const { changed } = desired ?? {};
  const isChanged =
    since !== undefined &&
    (Date.parse(object.metadata.creationTimestamp ?? '') > since.at - SLACK_MS - skewMs ||
      (changed !== undefined &&
        (changed.at >= since.at - skewMs || changed.revisions.some((one) => since.revisions.includes(one)))));
  const record = isStepping || isChanged ? await neighbours.statusOf(app) : undefined;
  if (isStepping && record?.generation !== object.metadata.generation)
    return { reason: `${name} has yet to be rendered` };
  if (!since) return undefined;

  if (item.blocked) return isChanged ? { reason: `${name} is not valid`, lasting: true } : undefined;
  const isBeside = item.cluster === reviewer.scope.cluster?.secretName;
  if (isBeside && (await willWant(neighbours, app, desired, doomed)))
    return { reason: `${name} will want what this one drops, once it has been promoted`, lasting: true };
  const error = desired && (desired.held?.ahead.error ?? (awaitsRevision(desired) ? undefined : desired.error));
  const isParent = (isChanged || error) && (await neighbours.namedBy(app)).some(isAppOrSet);
  if (error || (!desired && item.cluster)) {
    // An app is no heir to itself or to its owners, and would otherwise hold up its own removal for as long as it is broken.
    const line = new Set([app, ...neighbours.ancestorsOf(item)].map((one) => keyOf(refOf(one.object))));
    const others = doomed.filter((id) => !line.has(keyOf(id)));
    // A folder that was broken already may have been given the objects too, which for data is too much to risk.
    const matters = isChanged ? isBeside || isParent || others.some(isAppOrSet) : isBeside && others.some(holdsData);
    return matters && others.length > 0
      ? { reason: `${name} can't be rendered, and may want what this one drops`, lasting: true }
      : undefined;
  }
  if (!isParent) return undefined;
  const isCompared = record?.rendered?.digest === item.desired?.digest;
  const unapplied = record?.status.resources?.some(
    (one) => isAppOrSet(one) && !one.hook && !one.requiresPruning && one.status !== 'Synced',
  );
  if (isCompared && !unapplied) return undefined;
  return { reason: `${name} has yet to apply its applications`, ...(!isStepping && { lasting: true }) };
}

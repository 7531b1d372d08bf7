import pLimit from 'p-limit';
import { backoff } from '../../base/backoff.ts';
import { UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { SettingsData } from '../../base/model/settings.ts';
import { ARGOCD_CM } from '../../base/settings/argocd-cm.ts';
import { type Config, configFor } from '../../control/objects/config.ts';
import { skewOf } from '../../platform/runtime/clock.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { type Ending, perStep } from '../../platform/step/contract.ts';
import { combine } from '../../platform/store/expression.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { accessFor, sourcesOfRuntime } from './access.ts';
import { headOf, type RepoItem, type RepoState, type Subscription, type Track } from './item.ts';
import { keptBy } from './signatures.ts';
import { type Subscriber, subscribersOf } from './subscribers.ts';
import { wakeAffected } from './wake.ts';

interface Check {
  runtime: Runtime;
  config: Config;
  signal: AbortSignal;
  startedAt: number;
}

/** A host may be down this long before the apps are told. */
const GRACE_MS = 180_000;

/** When a repository is next polled: every 120 s plus up to 60 s, unless the settings say otherwise. */
export function nextPoll(settings: SettingsData, now: number): number | undefined {
  const interval = ARGOCD_CM.pollInterval.read(settings);
  const jitter = ARGOCD_CM.pollJitter.read(settings) ?? Math.min(60_000, interval / 2);
  return interval === 0 ? undefined : Math.round(now + Math.max(interval, 1000) + Math.random() * jitter);
}

/** After a push the subscriptions will be needed. Once they are cached, the check reads only what changes meanwhile. */
export const loadForCheck = perStep(async (runtime, item: RepoItem) => {
  const isAsked = item.renderAsked !== item.answered;
  return (await Promise.all([configFor(runtime, item), isAsked && subscribersOf(runtime, item)]))[0];
});

/** Asks a host once where its revisions are, and has exactly those apps rendered whose inputs have changed. */
export async function checkRepository(runtime: Runtime, lease: Lease<RepoItem>, deadline: number): Promise<Ending> {
  const { encryption } = runtime;
  const { item } = lease;
  const [config, stored] = await Promise.all([loadForCheck(runtime, item), encryption.decrypt(item, item.state)]);
  const check = {
    runtime,
    config,
    startedAt: Date.now(),
    signal: AbortSignal.timeout(Math.max(1, deadline - Date.now() - 10_000)),
  };
  const rechecked = item.rechecks ?? 0;
  const reconfigured = (stored?.reconfigured ?? 0) !== (item.reconfigured ?? 0);
  const rechecks = reconfigured || stored?.rechecked !== rechecked;
  const encrypted = async (state: RepoState) => ({ set: { state: await encryption.encrypt(item, 'desired', state) } });

  const followedBefore = { ...(rechecks && tracksOf(await subscribersOf(runtime, item))), ...stored?.tracks };
  const listed = await pLimit(8).map(
    Object.entries(followedBefore),
    async ([id, track]) => [id, await list(check, track)] as const,
  );
  let tracks = Object.fromEntries(listed);
  let isUnused = false;
  let affected: Subscriber[] = [];
  if (rechecks || Object.values(tracks).some((track) => hasNews(track))) {
    // Saved before the subscriptions are read, for the sake of any that is being written just now.
    const leaving = listed.map(([id, track]) => [id, rechecks ? { ...track, leaving: true } : track]);
    const saved = await lease.saveAndRead(
      await encrypted({ rechecked: -1, ...stored, tracks: Object.fromEntries(leaving) }),
    );
    const subscribers = await subscribersOf(runtime, saved);
    const followed = tracksOf(subscribers);
    const kept = listed
      .filter(([id]) => !rechecks || id in followed)
      .map(([id, track]) => [id, { ...track, project: followed[id]?.project ?? track.project }]);
    ({ tracks, affected } = await findAffected(check, item, Object.fromEntries(kept), subscribers, {
      rechecks,
      reconfigured,
    }));
    if (affected.length > 0) log.info('a change woke applications', { woken: affected.length, of: subscribers.length });
    isUnused = Object.keys(tracks).length === 0;
  }

  const poll = nextPoll((await config.settings()).main, Date.now());
  const failures = Object.values(tracks).flatMap(({ failingSince, reported, listed, checked }) =>
    (failingSince && !reported) || (!failingSince && listed?.revision !== checked?.revision)
      ? (failingSince ?? listed?.at ?? [])
      : [],
  );
  const retry = failures.length ? backoff(Math.max(...failures), 60_000) : undefined;
  const change =
    !rechecks && sameJson(tracks, stored?.tracks)
      ? {}
      : await encrypted({ tracks, rechecked, reconfigured: item.reconfigured });
  // While the tracks are marked as leaving, a render that subscribes would ask for yet another check.
  const known = rechecks ? undefined : { config, repo: item.sk, tracks };
  return {
    followers: await wakeAffected(runtime, item.sk, affected, known, deadline),
    remove: isUnused,
    change: combine(change, { set: { checkedAt: check.startedAt, answered: item.renderAsked } }),
    nextDueAt: retry === undefined ? poll : Math.min(retry, poll ?? Infinity),
  };
}

const isOverdue = ({ failingSince, reported }: Track) =>
  failingSince !== undefined && !reported && Date.now() - failingSince >= GRACE_MS;

const hasNews = (track: Track): boolean =>
  track.failingSince ? isOverdue(track) : Boolean(track.reported) || track.listed?.revision !== track.checked?.revision;

const tracksOf = (subscribers: Subscriber[]): Record<string, Track> =>
  Object.fromEntries(
    subscribers.flatMap(({ project, inputs }) => inputs.map(({ track, tracked }) => [track, { tracked, project }])),
  );

async function list({ runtime, config, signal, startedAt }: Check, { leaving, ...track }: Track): Promise<Track> {
  try {
    const access = await accessFor(config, track.project);
    const revision = await sourcesOfRuntime(runtime).resolve(track.tracked, access, { notBefore: startedAt, signal });
    return withRevision(track, revision, startedAt, skewOf(runtime));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (!track.failingSince) log.warn('a revision could not be resolved', { reason: error.message });
    // A refusal, unlike an outage, gets no time to pass.
    return { ...track, failingSince: track.failingSince ?? startedAt - (error.code === 'Unavailable' ? 0 : GRACE_MS) };
  }
}

/**
 * A slow check dates a commit before renders that didn't see it, whose apps would then never show it. So the next check
 * dates it again, once: after that the item stays as it is. It must be later by any clock, also one that is ahead.
 */
export function withRevision(track: Track, revision: string, at: number, skewMs = 0): Track {
  const { listed, checked, failingSince } = track;
  if (revision !== listed?.revision || failingSince)
    return { ...track, listed: { revision, at }, failingSince: undefined };
  if (listed.confirmed || checked?.revision !== revision || at < listed.at + 2 * skewMs) return track;
  const again = { revision, at, confirmed: true } as const;
  return { ...track, listed: again, checked: again };
}

/** The apps that each track's news affects, and the tracks as they are once those have been woken. */
async function findAffected(
  check: Check,
  repo: RepoItem,
  tracks: Record<string, Track>,
  subscribers: Subscriber[],
  { rechecks, reconfigured }: { rechecks: boolean; reconfigured: boolean },
) {
  const { config } = check;
  const affected = new Set<Subscriber>();
  const next = { ...tracks };
  const reads = subscribers.flatMap((subscriber) => subscriber.inputs.map((input) => ({ subscriber, input })));
  for (const [id, group] of Map.groupBy(reads, ({ input }) => input.track)) {
    const track = tracks[id];
    if (!track || !(rechecks || hasNews(track))) continue;
    const { listed, failingSince } = track;
    if (failingSince || !listed) {
      if (!isOverdue(track)) continue;
      for (const { subscriber } of group) if (!subscriber.failed) affected.add(subscriber);
      next[id] = { ...track, reported: true };
      continue;
    }
    const behind = group.filter(({ input }) => input.revision !== listed.revision);
    const same = await unchanged(
      check,
      track,
      listed.revision,
      behind.map(({ input }) => input),
    );
    if (!same) continue;
    for (const [index, { subscriber }] of behind.entries()) if (!same[index]) affected.add(subscriber);
    next[id] = { ...track, checked: listed, reported: undefined };
  }
  // New credentials may cure a failed render, or put an app under another of the repository's items.
  for (const { subscriber, input } of reconfigured ? reads : []) {
    if (subscriber.failed || headOf(input.tracked, await accessFor(config, subscriber.project)).repo !== repo.sk)
      affected.add(subscriber);
  }
  return { tracks: next, affected: [...affected] };
}

/** Undefined if the host can't say just now. */
async function unchanged(
  { runtime, config, signal }: Check,
  { project }: Track,
  revision: string,
  inputs: Subscription['inputs'],
) {
  if (inputs.length === 0) return [];
  try {
    const access = await accessFor(config, project);
    return await keptBy({ sources: sourcesOfRuntime(runtime), config, access, signal }, inputs, revision);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // If what has changed can't be known, each app is rendered again.
    return error.code === 'Unavailable' ? undefined : inputs.map(() => false);
  }
}

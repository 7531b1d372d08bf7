import pLimit from 'p-limit';
import { openOutbox, tellForgotten } from '../../apps/listeners/seam.ts';
import { isHeld } from '../../apps/safety/brake.ts';
import { type Rules, rulesOfSet } from '../../apps/sets/rules.ts';
import type { SetItem } from '../../apps/sets/state.ts';
import { TOPICS } from '../../apps/sets/topics.ts';
import { backoff } from '../../base/backoff.ts';
import { UserError } from '../../base/errors.ts';
import { digestOf } from '../../base/json.ts';
import type { ApplicationSet } from '../../base/model/application-set.ts';
import { type Config, currentConfig } from '../../control/objects/config.ts';
import { appKey } from '../../control/objects/identity.ts';
import { fullPauseOf } from '../../control/pause/reason.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { convergeSet } from './converge.ts';
import { findOwn, liveOf } from './members.ts';
import { withSetPause } from './paused.ts';
import { SetGone, SetRecord } from './record.ts';
import { RETRY_MS, regenerateIfDue } from './regenerate.ts';
import { dropNote, type Note, readNotes } from './signals.ts';
import { statusOf } from './status.ts';
import { dropFinalizers, tearDown } from './teardown.ts';

/** A step writes apps for this long, then saves and shows its progress, and the next carries on. */
const WORK_MS = 15_000;
/** Kept back from the function's time, for one batch of apps and for saving. */
const RESERVE_MS = 30_000;
const MAX_NOTES = 1000;

/** One step of one set, from taking its lease to letting it go. */
export async function stepApplicationSet(runtime: Runtime, lease: Lease<SetItem>, deadline: number): Promise<Ending> {
  const { item } = lease;
  const [stored, state] = await Promise.all([
    runtime.encryption.decrypt(item, item.object),
    runtime.encryption.decrypt(item, item.state),
  ]);
  if (!stored) return forget(runtime, lease);
  try {
    return await advance(new SetRecord(runtime, lease, stored.object as ApplicationSet, state), deadline - RESERVE_MS);
  } catch (error) {
    if (!(error instanceof SetGone)) throw error;
    return { nextDueAt: Date.now() };
  }
}

async function advance(record: SetRecord, deadline: number): Promise<Ending> {
  const { runtime, set, state, members } = record;
  const { deletionTimestamp } = set.metadata;
  const first = await currentConfig(runtime);
  const isFresh = !deletionTimestamp && (await regenerateIfDue(record, deadline));
  const config = await currentConfig(runtime);
  const rules = await currentRules(record, config);
  // The flag is cleared before the notes are read, and new members are recorded before they are created.
  record.put({ noted: undefined });
  if (record.lease.item.noted || record.item.plan !== record.lease.item.plan) await record.save();
  const notes = await readNotes(runtime, record.item, MAX_NOTES);
  for (const { sk } of notes) Object.assign(members.get(sk) ?? {}, { pending: true });

  let isDone = true;
  const paused = fullPauseOf(config, set);
  if (!rules || state.failure || paused) await watchOnly(record, notes);
  else {
    const step = { record, config, rules, until: Math.min(deadline, Date.now() + WORK_MS) };
    isDone = await (deletionTimestamp ? tearDown(step) : convergeSet(step, isFresh));
  }

  watchForCures(record);
  const before = await runtime.encryption.decrypt(record.item, record.item.status);
  record.status = withSetPause(statusOf(record, rules, before?.status), paused, before?.status);
  record.outbox = await openOutbox(runtime, config, record.item, () => ({ ...set, status: record.status }));
  // The parent may see what is saved here. Should this step die, the next must tell it even of what it was last told.
  if (newsOf(record) !== state.told) state.told = undefined;
  await record.save();
  await catchUp(record, first);
  await pLimit(16).map(notes, (note) => dropNote(runtime, note));
  if (deletionTimestamp && members.size === 0) await dropFinalizers(record);
  await tellParent(record);
  return record.ending(isDone && notes.length < MAX_NOTES ? record.item.pollAt : Date.now());
}

/** When the rules change, or the set's deletion begins, every app is looked at again. */
async function currentRules(record: SetRecord, config: Config): Promise<Rules | undefined> {
  const { set, state, members, item } = record;
  const { deletionTimestamp } = set.metadata;
  let rules: Rules;
  try {
    rules = rulesOfSet(set.spec, (await config.settings()).params);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    state.failure = { reason: 'ErrorOccurred', message: error.message, since: state.failure?.since ?? Date.now() };
    return undefined;
  }
  const digest = digestOf([rules, deletionTimestamp]);
  const isOverdue = deletionTimestamp !== undefined && Date.now() + 1000 >= (item.pollAt ?? 0);
  if (digest !== state.rules || isOverdue) {
    for (const member of members.values()) member.pending = true;
    // An app that somebody else has applied since tells that one when it has gone, and not the set.
    if (deletionTimestamp)
      record.put({ pollAt: Math.max(backoff(Date.parse(deletionTimestamp), 5 * RETRY_MS), Date.now() + 30_000) });
  }
  state.rules = digest;
  // Should the deletion be taken back, the apps are planned anew.
  if (deletionTimestamp) Object.assign(state, { failure: undefined, deletionHold: undefined, inputs: undefined });
  return rules;
}

/** A set that has no plan writes no app, but still shows how they are. They stay pending. */
async function watchOnly(record: SetRecord, notes: Note[]): Promise<void> {
  await pLimit(16).map(notes, async ({ sk }) => {
    const member = record.members.get(sk);
    if (member) member.live = liveOf(await findOwn(record, sk));
  });
}

/** Any change of the configuration may cure an app that was refused, release the brake or end a pause. */
function watchForCures(record: SetRecord): void {
  const { follows = [], pollAt = Infinity } = record.item;
  const isStuck = [...record.members.values()].some(({ problem, waitsFor }) => problem || waitsFor);
  if (!isStuck && !isHeld(record.state.deletionHold)) return;
  record.put({
    follows: [...new Set([...follows, TOPICS.anyConfiguration])],
    pollAt: record.state.failure ? pollAt : Math.min(pollAt, Date.now() + RETRY_MS),
  });
}

/** A change made during this step may have come before the set had saved that it follows such changes. */
async function catchUp(record: SetRecord, first: Config): Promise<void> {
  const { runtime, item, set, state } = record;
  const cares = item.follows?.some((topic) => topic === TOPICS.clusters || topic === TOPICS.anyConfiguration);
  if (!cares || set.metadata.deletionTimestamp || state.failure?.heldUntil) return;
  if ((await currentConfig(runtime)) !== first) record.put({ pollAt: Date.now() });
}

const newsOf = ({ set, status }: SetRecord): string => digestOf([set, status?.health]);

/** The store has no watch, so a set wakes the app that applied it: after saving, and before that is marked as done. */
async function tellParent(record: SetRecord): Promise<void> {
  const { runtime, item, state } = record;
  const told = newsOf(record);
  if (!item.owner || told === state.told) return;
  await wake(runtime, 'reconcile', [appKey(item.owner)]);
  state.told = told;
}

/** The last step of a removed set. Its apps have gone or been let go, unless somebody took its finalizer off. */
async function forget(runtime: Runtime, lease: Lease<SetItem>): Promise<Ending> {
  const { item } = lease;
  await tellForgotten(runtime, item);
  if (item.noted) await lease.save({ set: { noted: undefined } });
  const notes = await readNotes(runtime, item, MAX_NOTES);
  await pLimit(16).map(notes, (note) => dropNote(runtime, note));
  if (item.owner) await wake(runtime, 'reconcile', [appKey(item.owner)]);
  return { remove: notes.length < MAX_NOTES, nextDueAt: Date.now() };
}

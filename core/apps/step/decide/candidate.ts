import { sameJson } from '../../../base/json.ts';
import { isAutomated, sourcesOf } from '../../../base/model/application.ts';
import { keyOf } from '../../../base/model/resource.ts';
import type { Condition } from '../../../base/model/status.ts';
import { type Comparison, compare } from '../../../engine/app/compare.ts';
import { attemptKey } from '../../../engine/sync/auto.ts';
import type { Update } from '../../item/record.ts';
import { type Desired, releaseDigest, type Snapshot } from '../../repos/desired.ts';
import type { CandidateInput } from '../../safety/rollback.ts';
import {
  judgeCandidate,
  type Release,
  type RollbackState,
  type RolledBack,
  revisionsIn,
  rollbackLimit,
  timeToSettle,
} from '../../safety/rollback.ts';
import type { Latest, Seen } from '../compare/examine.ts';
import { healthOf, syncStatusOf } from '../compare/report.ts';
import type { Step } from '../context.ts';

export const releaseOf = ({ record }: Step, { revisions }: Desired, { snapshot }: Latest): Release => ({
  sources: sourcesOf(record.app.spec),
  revisions,
  digest: releaseDigest(snapshot),
});

/** A chart may render the same revision differently each time. */
export const isGivenUp = ({ bad }: RolledBack, { digest, sources, revisions }: Release): boolean =>
  digest === bad.digest || sameJson([sources, revisions], [bad.sources, bad.revisions]);

export interface CandidateReview {
  conditions: Condition[];
  /** When to look again. */
  until?: number;
  /** The candidate is about to pass. A sync before then would leave an older release, or none, to go back to. */
  isPassing?: boolean;
  updates: Update[];
}

/** A copy of the app's rollback state that one review works on, and the manifests of a release that it finds good. */
interface Draft {
  rollback: RollbackState;
  good?: Snapshot;
}

/** Keeps the last Healthy release, and gives up a candidate that has failed. */
export async function reviewCandidate(step: Step, seen: Seen): Promise<CandidateReview> {
  const { state, app, item } = step.record;
  const limit = rollbackLimit(app);
  const updates: Update[] = item.good && !(limit && state.rollback?.good) ? [{ values: { good: undefined } }] : [];
  if (!limit) return { conditions: [], updates: [...updates, { state: { rollback: undefined } }] };
  if ('fault' in limit) return { conditions: [{ type: 'UnsupportedFieldWarning', message: limit.fault }], updates };
  const draft: Draft = { rollback: structuredClone(state.rollback ?? {}) };
  const review = await judge(step, draft, limit, seen);
  const { rollback, good } = draft;
  return {
    conditions: [],
    ...review,
    updates: [...updates, { state: { rollback }, values: good && { good } }, ...(review.updates ?? [])],
  };
}

async function judge(
  step: Step,
  draft: Draft,
  limit: CandidateInput['limit'],
  seen: Seen,
): Promise<Partial<CandidateReview>> {
  const { record } = step;
  const { state, app } = record;
  const { rollback } = draft;
  // Whoever turns automation off wants nothing to happen by itself.
  if (!isAutomated(app.spec)) {
    if (rollback.trial?.byPolicy) rollback.trial = undefined;
    if (rollback.held?.byPolicy && !rollback.held.requestId) rollback.held = undefined;
  }
  const { trial, good } = rollback;
  if (!trial) return { until: app.operation ? undefined : await observe(step, draft, seen) };
  if (step.paused) return {};

  const comparison = seen.comparison ?? (await compare(step.engine, undefined));
  const leftovers = new Set(trial.leftovers);
  const health = healthOf(step, {
    ...comparison,
    entries: comparison.entries.filter(({ ref }) => !leftovers.has(keyOf(ref))),
  });
  if (health.status !== 'Degraded') trial.wasDegraded = undefined;
  const tasks = state.run?.requestId === trial.requestId ? state.run.progress?.tasks : undefined;
  const isApplied =
    tasks?.every(({ type, state }) => type === 'hook' || state === 'running' || state === 'succeeded') ?? false;
  const judgement = judgeCandidate({
    trial,
    limit,
    health,
    isApplied,
    settleMs: settleMs(comparison),
    now: Date.now(),
  });
  if ('until' in judgement) return { until: judgement.until, isPassing: trial.ended && health.status === 'Healthy' };

  const { sources, revisions, digest, prune, byPolicy } = trial;
  const release = { sources, revisions, digest };
  if ('passed' in judgement) {
    const snapshot = [await record.get('syncing'), seen.latest?.snapshot].find(
      (one) => one && releaseDigest(one) === digest,
    );
    if (snapshot) keep(step, draft, release, snapshot);
    rollback.trial = undefined;
    return {};
  }
  if (!good) {
    const message = `Revision ${revisionsIn(release)} can't be rolled back, as none before it is known to have been Healthy; ${judgement.failed}`;
    return { conditions: [{ type: 'RollbackWarning', message }] };
  }
  draft.rollback = { good, held: { at: Date.now(), reason: judgement.failed, bad: release, prune, byPolicy } };
  const { run } = state;
  if (!run || !app.operation?.initiatedBy?.automated) return {};
  const stop = run.stop ?? { cause: 'rolled-back', message: 'Operation ended for a rollback' };
  return { until: Date.now(), updates: [{ state: { run: { ...run, stop } } }] };
}

const settleMs = ({ entries }: Comparison) => timeToSettle(entries.map(({ ref, hook }) => ({ ...ref, hook })));

function keep({ record }: Step, draft: Draft, release: Release, snapshot: Snapshot): void {
  const { rollback } = draft;
  const { signers } = snapshot;
  if (rollback.good?.digest !== release.digest || !sameJson(rollback.good.signers, signers)) draft.good = snapshot;
  rollback.good = { ...release, signers, after: record.state.last?.finishedAt ?? 0 };
}

/** With no candidate, whatever is live and Healthy is good, however it got there. */
async function observe(step: Step, draft: Draft, seen: Seen): Promise<number | undefined> {
  const { rollback } = draft;
  const { record } = step;
  const { desired, latest, comparison } = seen;
  const release = desired && latest && releaseOf(step, desired, latest);
  const { held } = rollback;
  // As after a revert, Git has moved on to what needs no sync.
  const isLive = comparison?.entries.every(({ resource, hook, status }) => !resource || hook || status === 'Synced');
  if (held?.done && release && !isGivenUp(held, release) && isLive) rollback.held = undefined;
  if (rollback.held || !comparison || healthOf(step, comparison).status !== 'Healthy') return undefined;

  const { key, failure, finishedAt = 0 } = record.state.last ?? {};
  const settlesAt = finishedAt + settleMs(comparison);
  if (Date.now() < settlesAt) return settlesAt;
  if (release && latest && syncStatusOf(record, comparison) === 'Synced') {
    const hasFailed = failure && key === attemptKey(record.app, release.sources, release.revisions);
    if (!hasFailed) keep(step, draft, release, latest.snapshot);
  } else if (finishedAt > (rollback.good?.after ?? 0)) await keepLastSynced(step, draft);
  return undefined;
}

/** Git has moved on, or the app is never quite Synced, so what is live is what the last sync put there. */
async function keepLastSynced(step: Step, draft: Draft): Promise<void> {
  const { record } = step;
  const { phase, operation, syncResult = {} } = record.status.operationState ?? {};
  const { dryRun, resources, autoHealAttemptsCount } = operation?.sync ?? {};
  if (phase !== 'Succeeded' || dryRun || (resources?.length && !autoHealAttemptsCount)) return;
  const sources = sourcesOf(syncResult);
  const revisions = syncResult.revisions ?? (syncResult.revision ? [syncResult.revision] : []);
  // The key differs if the app has been given another destination since.
  const isCurrent = revisions.length > 0 && record.state.last?.key === attemptKey(record.app, sources, revisions);
  const snapshot = isCurrent && (await record.get('syncing'));
  if (snapshot) keep(step, draft, { sources, revisions, digest: releaseDigest(snapshot) }, snapshot);
}

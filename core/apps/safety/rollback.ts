import type { ObjectMeta } from '../../base/model/resource.ts';
import { isBuiltIn } from '../../base/model/resource.ts';
import type { Source } from '../../base/model/source.ts';
import type { Health } from '../../base/model/status.ts';
import { ON_APP } from '../../base/settings/annotations.ts';

/** What a sync deploys. */
export interface Release {
  sources: Source[];
  revisions: string[];
  /** Of the manifests. */
  digest: string;
}

/** An automated sync that has yet to turn Healthy. */
export interface Candidate extends Release {
  requestId: string;
  prune?: boolean;
  /** It came from the app's own policy, and not from a set's rollout. */
  byPolicy?: boolean;
  /** Absent while the sync waits for a person, a window or a pause, after which its time starts again. */
  since?: number;
  /** The app has been Degraded since before the sync, which may be the cure. */
  wasDegraded?: true;
  /** Keys of objects that the release doesn't name and that were unhealthy before it. No rollback would cure them. */
  leftovers?: string[];
  ended?: { at: number; failure?: string };
}

/** A release that has been given up, and the good one that is held in its place. */
export interface RolledBack {
  at: number;
  reason: string;
  bad: Release;
  prune?: boolean;
  byPolicy?: boolean;
  /** The latest operation that restores the good release. */
  requestId?: string;
  /** The rollback itself has run, and what follows is self-heal. */
  done?: true;
}

export interface RollbackState {
  /** The last release that was Healthy. Its manifests are in the item's `good`. */
  good?: Release & {
    /** The end of the last sync before it was seen to be so. */
    after: number;
    /** Those of the stored manifests, which are stored again when another key has signed the same ones. */
    signers?: string[];
    /** Keys of objects that later syncs took over and didn't create, so that going back must not delete them. */
    adopted?: string[];
  };
  trial?: Candidate;
  held?: RolledBack;
}

/** The time that a sync has to turn Healthy. Undefined for an app that doesn't ask for rollbacks. */
export function rollbackLimit(app: {
  metadata: ObjectMeta;
}): { ms: number; text: string } | { fault: string } | undefined {
  const { rollbackAfter } = ON_APP;
  const text = rollbackAfter.textOf(app)?.trim();
  if (text === undefined) return undefined;
  const ms = rollbackAfter.of(app) ?? 0;
  if (ms >= 1000) return { ms, text };
  return {
    fault: `${rollbackAfter.key} must be ${rollbackAfter.parser.expected}; '${text.slice(0, 64)}' has no effect`,
  };
}

/** Notes the end of an operation. One that made way for a newer commit has neither passed nor failed. */
export function afterSync(
  state: RollbackState,
  { requestId, at, failure, cause }: { requestId: string; at: number; failure?: string; cause?: string },
): RollbackState {
  const { trial, held } = state;
  if (held?.requestId === requestId && cause !== 'replaced') return { ...state, held: { ...held, done: true } };
  if (trial?.requestId !== requestId) return state;
  if (cause === 'terminated') return { ...state, trial: undefined };
  const ended = cause === 'replaced' ? undefined : { at, failure };
  return { ...state, trial: { ...trial, since: trial.since ?? at, ended } };
}

export interface CandidateInput {
  trial: Candidate;
  limit: { ms: number; text: string };
  /** As read in this step. */
  health: Health;
  /** Only hooks are left of the sync, so the health is that of the new release. */
  isApplied: boolean;
  /** How long after the sync a Healthy may still be about the release before. */
  settleMs: number;
  now: number;
}

export type Judgement = { passed: true } | { failed: string } | { until: number | undefined };

export function judgeCandidate({ trial, limit, health, isApplied, settleMs, now }: CandidateInput): Judgement {
  const { ended, since, wasDegraded } = trial;
  const cause = health.message ? ` (${health.message})` : '';
  if (ended?.failure) return { failed: `its sync failed: ${ended.failure}` };
  if (health.status === 'Healthy' && ended)
    return now >= ended.at + settleMs ? { passed: true } : { until: ended.at + settleMs };
  if (health.status === 'Healthy' && isApplied) return { until: undefined };
  // Before then, it may be an object that the sync has yet to reach.
  if (health.status === 'Degraded' && !wasDegraded && (ended || isApplied))
    return { failed: `it turned Degraded${cause}` };
  if (since === undefined) return { until: undefined };
  if (now < since + limit.ms) return { until: since + limit.ms };
  return {
    failed: ended
      ? `it was ${health.status} after ${limit.text}${cause}`
      : `its sync had not finished after ${limit.text}`,
  };
}

export const revisionsIn = ({ revisions }: Release): string =>
  revisions.map((revision) => revision.replace(/^([\da-f]{7})[\da-f]{33}$/, '$1')).join(', ');

const SETTLE_MS = 5000;

/**
 * How long after a sync the health of these resources can be believed. A custom resource shows its old health until its
 * controller has noticed the change, and a new one shows none.
 */
export const timeToSettle = (resources: { group?: string; hook?: boolean }[]): number =>
  resources.some(({ group = '', hook }) => !hook && !isBuiltIn({ group })) ? SETTLE_MS : 0;

import { dig, isObject, sameJson } from '../../../base/json.ts';
import type { KubeObject } from '../../../base/model/resource.ts';
import { type ApplicationStatus, isDeployed } from '../../../base/model/status.ts';
import { ON_APP } from '../../../base/settings/annotations.ts';
import { degraded, type HealthRule, type HealthRules, healthy, progressing, suspended } from '../rule.ts';
import { conditionOf, listAt, textAt } from '../status.ts';

/** Go leaves zero values out when it writes a status, so they can't count as a difference. */
function withoutZeroValues(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutZeroValues) : undefined;
  if (!isObject(value)) return value || undefined;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, withoutZeroValues(inner)])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function sourcesIn(holder: unknown): unknown {
  const sources = listAt(holder, 'sources');
  return withoutZeroValues(sources.length > 0 ? sources : [dig(holder, 'source')]);
}

/** An Application reports no generation, but its status names the sources that it was compared to. */
function describesOlderSources(live: KubeObject): boolean {
  const compared = dig(live, 'status', 'sync', 'comparedTo');
  return compared !== undefined && !sameJson(sourcesIn(compared), sourcesIn(live.spec));
}

/** A dry run's result says nothing of the last real sync, whose failure is then kept in a condition. */
function failureOf(live: KubeObject): string | undefined {
  const state = dig(live, 'status', 'operationState');
  if (dig(state, 'operation', 'sync', 'dryRun')) return conditionOf(live, 'SyncError')?.message;
  const phase = dig(state, 'phase');
  return phase === 'Failed' || phase === 'Error' ? `Its last sync failed: ${dig(state, 'message') ?? ''}` : undefined;
}

/** Whether an idle app that isn't Synced stays so until a person syncs it. */
function awaitsPerson(live: KubeObject): boolean {
  const automated = dig(live, 'spec', 'syncPolicy', 'automated');
  if (!isObject(automated) || automated.enabled === false) return true;
  if (dig(live, 'status', 'sync', 'status') !== 'OutOfSync') return false;

  const differing = listAt(live, 'status', 'resources').filter((one) => dig(one, 'status') === 'OutOfSync');
  const onlyExtras = differing.length > 0 && differing.every((one) => dig(one, 'requiresPruning'));
  const last = dig(live, 'status', 'operationState', 'syncResult');
  const revisionsIn = (holder: unknown) => withoutZeroValues([dig(holder, 'revision'), ...listAt(holder, 'revisions')]);
  const hasTried =
    last !== undefined &&
    !dig(live, 'status', 'operationState', 'operation', 'sync', 'dryRun') &&
    sameJson(revisionsIn(last), revisionsIn(dig(live, 'status', 'sync'))) &&
    sameJson(sourcesIn(last), sourcesIn(live.spec));
  // Automation syncs a revision once. After that it only heals, and what it didn't prune then is being kept.
  if (hasTried) return onlyExtras || !automated.selfHeal;
  // It starts no sync for objects that it may not prune. Had anything else held it back, a condition would say so.
  const isHeldBack = listAt(live, 'status', 'conditions').some(
    (one) => !/(?<!Paused)Warning$/.test(textAt(one, 'type') ?? ''),
  );
  return onlyExtras && !(automated.prune && isHeldBack);
}

const application: HealthRule = (live) => {
  // Nothing keeps its status up to date.
  if (ON_APP.skipReconcile.of(live)) return undefined;
  const health = textAt(live, 'status', 'health', 'status');
  const sync = isDeployed(live.status as ApplicationStatus | undefined)
    ? 'Synced'
    : textAt(live, 'status', 'sync', 'status');
  const phase = textAt(live, 'status', 'operationState', 'phase');
  if (describesOlderSources(live)) return progressing('Waiting for its changed source to be compared');
  if (health === 'Degraded') return degraded(textAt(live, 'status', 'health', 'message'));
  if (live.operation || phase === 'Running' || phase === 'Terminating') return progressing('A sync is under way');
  const rolledBack = conditionOf(live, 'RolledBack');
  if (rolledBack) return degraded(rolledBack.message);
  const failure = sync !== 'Synced' && failureOf(live);
  if (failure) return degraded(failure);
  // A parent that waited for such a child would wait for ever, so only what the child has deployed counts.
  if (sync !== 'Synced' && health !== 'Progressing' && awaitsPerson(live))
    return health === 'Healthy' ? healthy(`It is ${sync} until it is synced by hand`) : undefined;
  if (!health || !sync) return progressing('Waiting for its first comparison');
  if (sync === 'Synced' && health === 'Healthy') return healthy();
  if (sync === 'Synced' && health === 'Suspended') return suspended(textAt(live, 'status', 'health', 'message'));
  return progressing(`It is ${sync} and ${health}`);
};

const applicationSet: HealthRule = (live) => {
  const error = conditionOf(live, 'ErrorOccurred');
  if (error?.status === 'True') return degraded(error.message);
  const rollout = conditionOf(live, 'RolloutProgressing');
  if (rollout?.status === 'True') return progressing(rollout.message);
  const upToDate = conditionOf(live, 'ResourcesUpToDate');
  return upToDate?.status === 'True'
    ? healthy(upToDate.message)
    : progressing(upToDate?.message || 'Waiting for its applications to be generated');
};

export const ARGO_CD_RULES: HealthRules = {
  'argoproj.io/Application': application,
  'argoproj.io/ApplicationSet': applicationSet,
};

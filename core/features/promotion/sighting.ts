import type { AppView } from '../../apps/item/record.ts';
import { releaseDigest } from '../../apps/repos/desired.ts';
import { timeToSettle } from '../../apps/safety/rollback.ts';
import type { Seen } from '../../apps/step/compare/examine.ts';
import { hookTypes } from '../../base/model/hooks.ts';
import { releaseKey } from '../../engine/sync/auto.ts';
import type { Sighting } from './ledger.ts';

/**
 * What a step that began at `began` has found its app to be, and when to look again if nothing else would say so.
 * `noted` is the end of the last sync that an earlier sighting told of.
 */
export function sightingOf(
  record: AppView,
  { desired, latest }: Partial<Seen>,
  { began, noted, skewMs }: { began: number; noted: number | undefined; skewMs: number },
): { sighting: Sighting; dueAt?: number } {
  const { app, state, status } = record;
  const { last, rollback } = state;
  const ended = Date.now();
  const isCompared = desired && latest && status.sync?.status !== 'Unknown' && status.health?.status !== 'Unknown';
  const target = isCompared
    ? {
        revisions: desired.revisions,
        release: releaseKey(app, releaseDigest(latest.snapshot)),
        hasHooks: latest.snapshot.manifests.some((manifest) => hookTypes(manifest).includes('PostSync')),
      }
    : undefined;
  const settleMs = timeToSettle(status.resources ?? []);
  const settlesAt = (last?.finishedAt ?? 0) + (settleMs && settleMs + skewMs);
  const hindrance = hindranceOf(record, target?.release);
  const isSettling = !hindrance && settleMs > 0 && began < settlesAt;
  const sighting = {
    began,
    ended,
    skewMs,
    target,
    hindrance: isSettling ? 'has only just synced' : hindrance,
    isDegraded: status.health?.status === 'Degraded',
    synced: last?.finishedAt === noted ? undefined : syncOf(record, noted === undefined),
    givenUp: rollback?.held && releaseKey(app, rollback.held.bad.digest),
  };
  return { sighting, dueAt: isSettling ? settlesAt : undefined };
}

function hindranceOf({ app, state, status }: AppView, release: string | undefined): string | undefined {
  const { sync, health, resources = [] } = status;
  const last = state.last?.release === release ? state.last : undefined;
  if (app.operation) return 'is syncing';
  if (last?.failure) return 'has failed to sync';
  // Prunes that were left for later may be waiting for the next stage to take the objects over.
  const isOnlyPruning =
    last && state.deferred && resources.every((one) => one.status === 'Synced' || one.hook || one.requiresPruning);
  if ((sync?.status !== 'Synced' && !isOnlyPruning) || health?.status !== 'Healthy')
    return `is ${sync?.status} and ${health?.status}`;
  return state.rollback?.trial ? 'may yet be rolled back' : undefined;
}

/** At the first look, a self-heal stands for the whole sync before it, since none follows one that failed. */
function syncOf({ state: { last }, status }: AppView, isFirstLook: boolean): Sighting['synced'] {
  if (!last || last.replaced) return undefined;
  const sync = status.operationState?.operation.sync;
  const isWhole = sync && !sync.dryRun && !sync.resources?.length && !sync.syncStrategy?.apply;
  return {
    release: last.release || undefined,
    failed: last.failure !== undefined,
    ranHooks: Boolean(isWhole || (isFirstLook && last.heals > 0)),
  };
}

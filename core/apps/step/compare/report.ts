import { sameJson } from '../../../base/json.ts';
import { type Application, hasMultipleSources } from '../../../base/model/application.ts';
import { waveOf } from '../../../base/model/hooks.ts';
import { type KubeObject, keyOf } from '../../../base/model/resource.ts';
import type { Health, ResourceStatus, SyncStatus } from '../../../base/model/status.ts';
import { isOn, option } from '../../../base/model/sync-options.ts';
import { ON_RESOURCE } from '../../../base/settings/annotations.ts';
import { type Compared, type Comparison, isBlocking } from '../../../engine/app/compare.ts';
import { applicationHealth } from '../../../engine/health/application.ts';
import { externalUrlsOf, imagesOf } from '../../../engine/health/summary.ts';
import type { AppView, Update } from '../../item/record.ts';
import { healthUpdate, syncUpdate } from '../../item/status.ts';
import { awaitsRevision, type Desired } from '../../repos/desired.ts';
import type { Step } from '../context.ts';
import { liveSnapshot, storedAs } from './snapshots.ts';
import { watchedOf } from './watched.ts';

/** Whether an entry makes its app OutOfSync. */
export function differs({ status, resource, live, hook }: Compared): boolean {
  if (hook || status === 'Synced') return false;
  return resource !== undefined || !ON_RESOURCE.compareOptions.of(live).includes('IgnoreExtraneous');
}

export function syncStatusOf({ app, status }: AppView, { entries, conditions, complete }: Comparison): SyncStatus {
  if (!complete || conditions.some(isBlocking)) return 'Unknown';
  const { managedNamespaceMetadata: wanted, syncOptions } = app.spec.syncPolicy ?? {};
  const applied = status.operationState?.syncResult?.managedNamespaceMetadata;
  const namespaceDiffers = wanted && isOn('CreateNamespace', syncOptions) && !sameJson(wanted, applied);
  return namespaceDiffers || entries.some(differs) ? 'OutOfSync' : 'Synced';
}

const inOrder = (entries: Compared[]) => entries.toSorted((a, b) => (keyOf(a.ref) < keyOf(b.ref) ? -1 : 1));

export function healthOf({ record: { app } }: Step, { entries, complete }: Comparison): Health {
  const isSelf = ({ live }: Compared) => live?.metadata.uid === app.metadata.uid;
  const counted = inOrder(entries).filter((entry) => !entry.hook && !entry.forbidden && !isSelf(entry));
  const ignored = (live: KubeObject | undefined) => ON_RESOURCE.ignoreHealth.of(live);
  const health = applicationHealth(
    counted.map(({ ref, live, health }) => ({ ref, exists: Boolean(live), health, ignored: ignored(live) })),
  );
  return complete || counted.length ? health : { status: 'Unknown' };
}

/** A comparison as the app's live snapshot, and as what `watch` holds the cluster against. */
export async function snapshotsOf(step: Step, comparison: Comparison): Promise<Update> {
  const entries = inOrder(comparison.entries);
  const live = await liveSnapshot(step, entries, comparison.secrets);
  const collect = (read: (object: KubeObject) => string[]) => {
    const values = [...new Set(live.flatMap((entry) => (entry.live ? read(entry.live) : [])))].sort();
    return values.length ? values : undefined;
  };
  return {
    status: { summary: { images: collect(imagesOf), externalURLs: collect(externalUrlsOf) } },
    values: { ...(await storedAs(step, live)), watched: await watchedOf(step, entries) },
  };
}

/** A comparison as the app's status. */
export function report(step: Step, comparison: Comparison, desired: Desired): Update[] {
  const { record } = step;
  const { status, app, item } = record;
  const entries = inOrder(comparison.entries);
  // Nothing is wrong with an app that waits for its first revision, and Unknown would raise alarms.
  const isWaiting = awaitsRevision(desired);
  const updates: Update[] = [
    syncUpdate(app, isWaiting ? 'OutOfSync' : syncStatusOf(record, comparison), desired.error ? [] : desired.revisions),
    healthUpdate(status, isWaiting && entries.length === 0 ? { status: 'Missing' } : healthOf(step, comparison)),
    {
      status: {
        resources: entries.length ? entries.map((entry) => resourceStatus(app, entry, comparison.complete)) : undefined,
      },
    },
  ];
  if (!item.desired || desired.error) return updates;
  const { sourceTypes, resolvedAt, heads } = desired;
  return [
    ...updates,
    {
      facts: { rendered: { digest: item.desired.digest, resolvedAt, heads } },
      status: hasMultipleSources(app.spec)
        ? { sourceType: undefined, sourceTypes }
        : { sourceType: sourceTypes[0], sourceTypes: undefined },
    },
  ];
}

function resourceStatus(app: Application, entry: Compared, complete: boolean): ResourceStatus {
  const { ref, resource, live, hook, status, forbidden } = entry;
  const extra = complete && !resource && !hook;
  const { syncOptions } = app.spec.syncPolicy ?? {};
  const confirms = (['Prune', 'Delete'] as const).some(
    (name) => option(name, syncOptions, resource?.manifest ?? live) === 'confirm',
  );
  const health = entry.health && { status: entry.health.status, message: entry.health.message };
  return {
    group: ref.group || undefined,
    version: ref.version,
    kind: ref.kind,
    namespace: ref.namespace || undefined,
    name: ref.name,
    status,
    health: live || forbidden ? health : { status: 'Missing' },
    hook: hook || undefined,
    requiresPruning: extra || undefined,
    syncWave: waveOf(resource?.manifest ?? (live as KubeObject)) || undefined,
    requiresDeletionConfirmation: confirms || undefined,
  };
}

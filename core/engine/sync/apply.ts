import { setTimeout as sleep } from 'node:timers/promises';
import { invalid } from '../../base/errors.ts';
import { dig, digestOf } from '../../base/json.ts';
import type { SyncOperation } from '../../base/model/application.ts';
import { droppedAt } from '../../base/model/dropped.ts';
import { describe, isBuiltIn, isCrd, type KubeObject, keyOf, type ResourceRef } from '../../base/model/resource.ts';
import { isOn } from '../../base/model/sync-options.ts';
import type { SyncContext } from '../app/context.ts';
import { deleterIn } from '../app/context.ts';
import { dropsFields, isRejection, localDifference } from '../app/difference.ts';
import { applyOptions, ignoreRulesOf } from '../app/write-options.ts';
import type { ApplyOptions } from '../cluster/apply.ts';
import type { Written } from '../cluster/client.ts';
import { isImmutable, isRefusal, isWebhookOutage } from '../cluster/refusal.ts';
import { decideDeletion } from '../deletion/decide.ts';
import { fingerprint } from '../diff/compare.ts';
import type { Resource } from '../diff/prepare.ts';
import { withLiveValues } from '../diff/respect.ts';
import { shapeOf } from '../diff/shape.ts';
import type { Outcome } from './machine.ts';
import type { Task } from './progress.ts';

/** How long a controller gets to notice a change, where its status can't show that it has. */
const SETTLE_MS = 2000;
const ESTABLISH_MS = 3000;

export const nameOf = ({ group, kind, name }: ResourceRef): string =>
  `${kind.toLowerCase()}${group ? `.${group}` : ''}/${name}`;

/** Writes one resource, in the way that the sync's options ask for. */
export async function applyResource(
  context: SyncContext,
  resource: Resource,
  task: Task,
  sync: SyncOperation,
): Promise<Outcome> {
  const { ref, manifest } = resource;
  const { inventory } = context;
  const { syncOptions, dryRun } = sync;
  const live = await context.live.fetch(ref);
  // What is applied to an object that is going away goes with it, unless the store takes the deletion back.
  const isTakenBack = droppedAt(live) && context.rules.isStored(ref);
  if (live?.metadata.deletionTimestamp && !isTakenBack && !dryRun)
    return { later: `waiting for deletion of ${describe(ref)}` };

  const rules = ignoreRulesOf(context, ref);
  const digest = digestOf(manifest);
  const replaces = isOn('Replace', syncOptions, manifest, live);
  const earlier = inventory.get(ref)?.applied;
  const isApplied =
    live && earlier?.digest === digest && context.synced.get(keyOf(ref)) === fingerprint(rules, resource, live);
  if (isApplied && rules.empty && !replaces && !inventory.get(ref)?.copied)
    return { done: `${nameOf(ref)} unchanged`, settleMs: timeUntil(earlier.settlesAt) };

  const desired =
    live && isOn('RespectIgnoreDifferences', syncOptions) ? await withLiveValues(rules, manifest, live) : manifest;
  const options = { ...(await applyOptions(context, resource, live, syncOptions)), dryRun };
  // A binding's role can't be changed, so Argo CD makes the binding anew without being asked.
  const roleOf = (binding: unknown) => `${dig(binding, 'roleRef', 'kind')}/${dig(binding, 'roleRef', 'name')}`;
  const rebinds = ref.group === 'rbac.authorization.k8s.io' && roleOf(live) !== roleOf(manifest);
  const isAsked = isOn('Force', undefined, manifest, live) || rebinds;
  // Another uid means that this sync has re-created it already.
  const isForced =
    (sync.syncStrategy?.apply?.force || sync.syncStrategy?.hook?.force || isAsked) && live?.metadata.uid === task.uid;
  const decision = live && isForced ? decideDeletion('force', live, deleterIn(context), { isAsked }) : undefined;

  async function afterRefusal(error: unknown): Promise<Written | undefined> {
    if (!live || isRefusal(error, 404) || !(isRejection(error) || isWebhookOutage(error))) throw error;
    // An object that matches its manifest needs no write, and least of all to be made anew.
    if (!replaces && (await localDifference(context, resource, live, options)).paths.length === 0)
      return { object: live, warnings: [] };
    if (!decision || !isImmutable(error)) throw error;
    if ('keep' in decision) throw invalid(`${error.message}. Force does not delete it: ${decision.keep}`);
    return recreate(context, resource, desired, live, options);
  }

  const written =
    live && decision && 'delete' in decision && replaces
      ? await recreate(context, resource, desired, live, options)
      : await (replaces ? context.target.replace : context.target.apply)(desired, live, options).catch(afterRefusal);
  if (!written) return { later: `waiting for deletion of ${describe(ref)}` };

  const { object, warnings } = written;
  const changed = object.metadata.resourceVersion !== live?.metadata.resourceVersion;
  const verb = !live
    ? 'created'
    : replaces || object.metadata.uid !== live.metadata.uid
      ? 'replaced'
      : changed || dryRun
        ? 'configured'
        : 'unchanged';
  const done = [`${nameOf(ref)} ${verb}`, ...warnings.map((warning) => `Warning: ${warning}`)].join('. ');
  if (dryRun) return { done };

  context.live.set(object);
  const isCustom = !isBuiltIn(ref) && !context.rules.isStored(ref);
  // A new manifest that changes nothing may just have been written, by a call whose answer was lost.
  const isNews = changed ? object.metadata.generation !== live?.metadata.generation : earlier?.digest !== digest;
  const settlesAt = isCustom && isNews ? Date.now() + SETTLE_MS : earlier?.settlesAt;
  inventory.enter(ref, { applied: { shape: shapeOf(manifest), digest, settlesAt } });
  if (!dropsFields(warnings)) context.synced.set(keyOf(ref), fingerprint(rules, resource, object));
  if (isCrd(ref) && changed) await established(context, object);
  return { done, settleMs: timeUntil(settlesAt) };
}

/** A sync that follows another at once must still give a controller the rest of its time. */
const timeUntil = (time = 0) => (time > Date.now() ? time - Date.now() : undefined);

/** Deletes an object and creates it again. Undefined while the old one is still going away. */
async function recreate(
  context: SyncContext,
  { ref }: Resource,
  desired: KubeObject,
  live: KubeObject,
  options: ApplyOptions,
): Promise<Written | undefined> {
  // The server validates before it looks for a namesake, so a 409 shows that the new object will be accepted.
  await context.target.replace(desired, undefined, { ...options, dryRun: true }).catch((error) => {
    const clashesWithItself = isRefusal(error, 422) && /already allocated/.test(error.message);
    const overQuota = isRefusal(error, 403) && /exceeded quota/.test(error.message);
    if (!isRefusal(error, 409) && !clashesWithItself && !overQuota) throw error;
  });
  if (options.dryRun)
    return { object: { ...desired, metadata: { ...desired.metadata, uid: undefined } }, warnings: [] };
  await context.target.remove(live, 'Background');
  context.live.forget([ref]);
  return (await context.live.fetch(ref)) ? undefined : context.target.apply(desired, undefined, options);
}

/** Gives the server a moment to serve a new CRD's kind, which the next tasks may need. */
async function established({ client }: SyncContext, { spec }: KubeObject): Promise<void> {
  const versions = dig(spec, 'versions');
  const served = (Array.isArray(versions) ? versions : []).filter((version) => version.served);
  const kind = { group: String(dig(spec, 'group')), kind: String(dig(spec, 'names', 'kind')) };
  for (const until = Date.now() + ESTABLISH_MS; client && Date.now() < until; await sleep(50)) {
    client.expectNewKinds();
    const found = await Promise.all(served.map(({ name }) => client.kindOf({ ...kind, version: name })));
    if (found.every((entry, index) => entry?.version === served[index].name)) return;
  }
}

import { invalid } from '../../../base/errors.ts';
import { sourcesOf } from '../../../base/model/application.ts';
import { deletePolicies, HOOK_MARK, hookNamer, hookTypes, waveOf } from '../../../base/model/hooks.ts';
import { annotation, describe, type KubeObject, type ResourceRef } from '../../../base/model/resource.ts';
import { redact } from '../../../base/redact.ts';
import { masking } from '../../../engine/app/secrets.ts';
import { isRefusal } from '../../../engine/cluster/refusal.ts';
import type { Resource } from '../../../engine/diff/prepare.ts';
import { assessHealth } from '../../../engine/health/assess.ts';
import { createHook, deleteHook, isHookKept } from '../../../engine/sync/hooks.ts';
import { byKindAndName } from '../../../engine/sync/order.ts';
import { retryDelay } from '../../../engine/sync/retry.ts';
import { DELETE_HOOKS, type DeleteHook } from '../../item/finalizers.ts';
import { selected } from '../../repos/desired.ts';
import type { Step } from '../context.ts';
import { resourcesOf } from '../desired/resources.ts';
import type { DeletionProgress, Pending } from './progress.ts';

export interface Hook {
  type: DeleteHook;
  resource: Resource;
  ref: ResourceRef;
  mark: string;
}

const isDeleteHook = (manifest: KubeObject) => DELETE_HOOKS.some((type) => hookTypes(manifest).includes(type));

/** From the last render that succeeded, so that an app can be deleted after its repository has been. */
export async function deleteHooksOf(step: Step): Promise<Hook[]> {
  const { runtime, record, scope } = step;
  const { metadata, spec } = record.app;
  const snapshot = await runtime.encryption.decrypt(record.item, record.item.manifests);
  if (!snapshot?.manifests.some(isDeleteHook)) return [];
  const nameOf = hookNamer('', Date.parse(metadata.deletionTimestamp ?? '') / 1000);
  const hooks = (await resourcesOf(step, selected(snapshot, isDeleteHook))).resources.flatMap((resource) =>
    DELETE_HOOKS.filter((type) => hookTypes(resource.manifest).includes(type)).map((type) => ({
      type,
      resource,
      ref: { ...resource.ref, name: nameOf(resource.manifest, type) },
      mark: `${metadata.uid}/${type}${record.state.takenBack ?? ''}`,
    })),
  );
  const refusal = hooks.length
    ? (scope.refuseSources(sourcesOf(spec)) ?? hooks.map(({ ref }) => step.engine.rules.refuse(ref)).find(Boolean))
    : undefined;
  if (refusal) throw invalid(`a delete hook can't run: ${refusal}`);
  return hooks;
}

/** Runs the hooks of one weight after another. Those that have finished stay, held by their finalizer, until all have. */
export async function runHooks(step: Step, progress: DeletionProgress, hooks: Hook[]): Promise<Pending | undefined> {
  for (const { ref, resource } of hooks) step.engine.inventory.intend(ref, resource);
  if (hooks.length > 0) await progress.save();
  const weightOf = ({ resource }: Hook) => waveOf(resource.manifest);
  const ordered = hooks.toSorted((a, b) => weightOf(a) - weightOf(b) || byKindAndName(a.ref, b.ref));
  for (const wave of Map.groupBy(ordered, weightOf).values()) {
    let pending: Pending | undefined;
    for (const hook of wave) {
      const outcome = await masking(hook.resource.secrets, () => runHook(step, progress, hook));
      if (outcome?.isFault) return outcome;
      pending ??= outcome;
    }
    if (pending) return pending;
  }
  return undefined;
}

/** A hook whose namespace has gone, or is going, can never run, and has nothing left there to act on. */
const lacksNamespace = (error: unknown) =>
  (isRefusal(error, 404) && error.details?.kind === 'namespaces') ||
  (isRefusal(error, 403) && error.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating'));

async function runHook(
  step: Step,
  { deletion }: DeletionProgress,
  { type, resource, ref, mark }: Hook,
): Promise<Pending | undefined> {
  const { record } = step;
  const { live, settings } = step.engine;
  const waitingFor = `the ${type} hook ${describe(ref)}`;
  await deleteHook(step.engine, ref, (found) => annotation(found, HOOK_MARK) !== mark);
  const found = await live.fetch(ref);
  try {
    if (!found || isHookKept(step.engine, found))
      await createHook(step.engine, resource, ref, mark, { syncOptions: record.app.spec.syncPolicy?.syncOptions });
  } catch (error) {
    if (lacksNamespace(error)) return undefined;
    throw error;
  }
  const hook = live.get(ref);
  const isOurs = hook && annotation(hook, HOOK_MARK) === mark;
  const health = isOurs ? ((await assessHealth(hook, settings)) ?? { status: 'Healthy' }) : undefined;
  if (health?.status === 'Healthy') return undefined;
  if (health?.status !== 'Degraded' && !hook?.metadata.deletionTimestamp) return { waitingFor };
  // A failed hook stays for a while, so that its logs can be read, and then runs again.
  deletion.retryAt ??= Date.now() + (retryDelay({ limit: -1 }, deletion.failures ?? 0) ?? 0);
  if (health?.status === 'Degraded' && Date.now() < deletion.retryAt) {
    return {
      waitingFor: `${waitingFor}, which failed and will run again: ${redact(health.message ?? '', resource.secrets)}`,
      isFault: true,
      until: deletion.retryAt,
    };
  }
  Object.assign(deletion, {
    retryAt: undefined,
    failures: (deletion.failures ?? 0) + Number(health?.status === 'Degraded'),
  });
  await deleteHook(step.engine, ref, () => true);
  return { waitingFor };
}

export async function cleanUpHooks(step: Step, hooks: Hook[]): Promise<undefined> {
  for (const { ref, mark, resource } of hooks) {
    if (deletePolicies(resource.manifest).includes('HookSucceeded'))
      await deleteHook(step.engine, ref, (live) => annotation(live, HOOK_MARK) === mark);
  }
}

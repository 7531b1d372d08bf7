import { customizationsFor } from '../../base/model/customizations.ts';
import { isBuiltIn, type KubeObject, refOf } from '../../base/model/resource.ts';
import type { Health } from '../../base/model/status.ts';
import { ARGOCD_CM } from '../../base/settings/argocd-cm.ts';
import type { SyncContext } from '../app/context.ts';
import { firstStatusMissing } from '../health/rule.ts';

/** Many kinds declare a status and never get one, so the wait is short. */
const FIRST_STATUS_MS = 10_000;

/** What a wave makes of a new custom resource that has no health: its controller may be about to report. */
export async function healthBeforeFirstStatus(
  { client, settings, rules }: SyncContext,
  live: KubeObject,
): Promise<Health | undefined> {
  const ref = refOf(live);
  const nowThere = Date.now() + (client?.connection.transport.clockAheadMs ?? 0);
  const isNew = nowThere < Date.parse(live.metadata.creationTimestamp ?? '') + FIRST_STATUS_MS;
  if (!isNew || isBuiltIn(ref) || rules.isStored(ref)) return undefined;
  if (!ARGOCD_CM.readyCondition.read(settings) || customizationsFor('health', ref, settings).length) return undefined;
  return (await client?.kindOf(ref))?.takesStatus ? firstStatusMissing(live) : undefined;
}

import { backoff } from '../../base/backoff.ts';
import { type Application, RESOURCES_FINALIZER } from '../../base/model/application.ts';
import { changeStored, notFound } from '../../control/admission/write.ts';
import { idOfItem } from '../../control/objects/identity.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import { someObject } from '../../control/objects/pages.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { spreadChange } from './configuration.ts';

/** A deleted project with Argo CD's finalizer stays until its last app has gone, since deleting an app needs its rules. */
export async function reconcileProject(runtime: Runtime, lease: Lease<ObjectItem>): Promise<Ending> {
  const { item } = lease;
  const id = idOfItem(item);
  const {
    deletionTimestamp,
    finalizers = [],
    uid,
  } = (await runtime.encryption.decrypt(item, item.object))?.object.metadata ?? {};
  if (!deletionTimestamp || !finalizers.includes(RESOURCES_FINALIZER)) return spreadChange(runtime, lease);

  if (await someObject(runtime, 'Application', (app) => (app as Application).spec.project === id.name)) {
    return { nextDueAt: backoff(Date.parse(deletionTimestamp), 180_000) };
  }
  await changeStored(runtime, id, (found) => {
    if (!found || found.item.uid !== uid) throw notFound(id);
    const { object } = found.stored;
    const others = object.metadata.finalizers?.filter((name) => name !== RESOURCES_FINALIZER);
    return { ...found.stored, object: { ...object, metadata: { ...object.metadata, finalizers: others } } };
  });
  return {};
}

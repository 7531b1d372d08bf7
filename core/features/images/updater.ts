import { wakeOwner } from '../../apps/listeners/owner.ts';
import { matchesGlob } from '../../base/glob.ts';
import type { ImageUpdater } from '../../base/model/image-updater.ts';
import { announceConfigChange } from '../../control/objects/config.ts';
import { idOfItem } from '../../control/objects/identity.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import { itemPages } from '../../control/objects/pages.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { keyOfItem } from '../../platform/store/table.ts';
import type { FollowingItem } from './items.ts';

/** The step of an ImageUpdater that has changed or been deleted: it wakes the apps that it may name, or have named. */
export async function stepImageUpdater(runtime: Runtime, { item }: Lease<ObjectItem>): Promise<Ending> {
  await announceConfigChange(runtime);
  const updater = (await runtime.encryption.decrypt(item, item.object))?.object as ImageUpdater | undefined;
  const patterns = updater?.spec.applicationRefs.map(({ namePattern }) => namePattern) ?? [];
  for await (const apps of itemPages<FollowingItem>(runtime, 'Application', ['imageScans', 'reconcileDueAt'])) {
    // An app that is in a step may be about to follow the rules as they were.
    const affected = apps.filter(
      (app) => app.imageScans || app.reconcileDueAt || patterns.some((one) => matchesGlob(one, idOfItem(app).name)),
    );
    await wake(runtime, 'reconcile', affected.map(keyOfItem));
  }
  await wakeOwner(runtime, item);
  return { remove: !item.object };
}

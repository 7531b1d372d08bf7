import { appKey } from '../../control/objects/identity.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import { isSetOwner } from '../../control/objects/owner.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Key } from '../../platform/store/table.ts';
import { LISTENERS } from './seam.ts';

/** Has an app or set, named as in an item's `owner`, look at one of its objects again. */
export async function tellOwner(runtime: Runtime, owner: string, object: Key): Promise<void> {
  if (!isSetOwner(owner)) await wake(runtime, 'reconcile', [appKey(owner)]);
  else for (const listener of LISTENERS.in(runtime)) await listener.memberChanged?.(runtime, owner, object);
}

/** The store has no watch, so an object that changes wakes the app or set that wrote it. */
export async function wakeOwner(runtime: Runtime, item: ObjectItem): Promise<void> {
  if (item.owner) await tellOwner(runtime, item.owner, item);
}

export const formerOwnersOf = ({ owner, formerOwners = new Set() }: ObjectItem): string[] =>
  [...formerOwners].filter((former) => former !== owner).sort();

/** The sets that have lost an app to the set that has it now. They would otherwise go on counting it as theirs. */
export const outdatedSetsOf = (item: ObjectItem): string[] =>
  item.owner && isSetOwner(item.owner) ? formerOwnersOf(item).filter(isSetOwner) : [];

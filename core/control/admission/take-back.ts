import { FOREGROUND_FINALIZER } from '../../base/model/application-set.ts';
import { DROPPED_AT, droppedAt } from '../../base/model/dropped.ts';
import type { ObjectMeta } from '../../base/model/resource.ts';
import type { ControlObject } from '../objects/item.ts';
import type { Found } from '../objects/read.ts';

const unlessEmpty = <T extends object>(value: T): T | undefined => (Object.keys(value).length > 0 ? value : undefined);

function standing(object: ControlObject): ControlObject {
  const { deletionTimestamp, generation = 0, finalizers = [], ownerReferences, ...rest } = object.metadata;
  const { [DROPPED_AT]: _, ...annotations } = rest.annotations ?? {};
  const metadata: ObjectMeta = {
    ...rest,
    annotations: unlessEmpty(annotations),
    // Nothing that was concluded while it was being deleted holds any more.
    generation: generation + 1,
    finalizers: unlessEmpty(
      object.kind === 'ApplicationSet' ? finalizers.filter((name) => name !== FOREGROUND_FINALIZER) : finalizers,
    ),
    // A set that has dropped the app would otherwise delete it again.
    ownerReferences: unlessEmpty([ownerReferences ?? []].flat().filter(({ kind }) => kind !== 'ApplicationSet')),
  };
  return { ...object, metadata } as ControlObject;
}

/** An app or set as it would be if automation hadn't begun to delete it. Any other stays as it is. */
export const takenBack = (found: Found): Found =>
  droppedAt(found.object)
    ? { ...found, object: standing(found.object), stored: { ...found.stored, object: standing(found.stored.object) } }
    : found;

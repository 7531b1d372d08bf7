import { sameJson } from '../../base/json.ts';
import { RESOURCES_FINALIZER } from '../../base/model/application.ts';
import { hookTypes } from '../../base/model/hooks.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import type { Stored } from '../../control/objects/item.ts';
import type { Resource } from '../../engine/diff/prepare.ts';
import type { AppView, Update } from './record.ts';

export type DeleteHook = 'PreDelete' | 'PostDelete';

export const HOOK_FINALIZERS: Record<DeleteHook, string> = {
  PreDelete: 'pre-delete-finalizer.argocd.argoproj.io',
  PostDelete: 'post-delete-finalizer.argocd.argoproj.io',
};
export const DELETE_HOOKS = ['PreDelete', 'PostDelete'] as const;

export const isHookFinalizer = (name: string) => Object.values(HOOK_FINALIZERS).some((own) => name.startsWith(own));
export const isOurFinalizer = (name: string): boolean => name.startsWith(RESOURCES_FINALIZER) || isHookFinalizer(name);

function setFinalizers(record: AppView, change: (finalizers: string[], deleting: boolean) => string[]): Update {
  const changed = ({ metadata }: KubeObject) =>
    change(metadata.finalizers ?? [], metadata.deletionTimestamp !== undefined);
  if (sameJson(changed(record.app).toSorted(), (record.app.metadata.finalizers ?? []).toSorted())) return {};
  const edit = (stored: Stored) => {
    const finalizers = changed(stored.object);
    return {
      ...stored,
      object: {
        ...stored.object,
        metadata: { ...stored.object.metadata, finalizers: finalizers.length ? finalizers : undefined },
      },
    };
  };
  return { edit };
}

export const dropOurFinalizers = (record: AppView): Update =>
  setFinalizers(record, (names, deleting) => (deleting ? names.filter((name) => !isOurFinalizer(name)) : names));

/** Gives an app the finalizers that its delete hooks need, and no others of that sort. */
export function guardDeleteHooks(record: AppView, resources: Resource[]): Update {
  const types = DELETE_HOOKS.filter((type) => resources.some(({ manifest }) => hookTypes(manifest).includes(type)));
  const needed = types.flatMap((type) => [HOOK_FINALIZERS[type], `${HOOK_FINALIZERS[type]}/cleanup`]);
  return setFinalizers(record, (names, deleting) =>
    deleting ? names : [...names.filter((name) => !isHookFinalizer(name)), ...needed],
  );
}

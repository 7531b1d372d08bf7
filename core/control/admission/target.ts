import pLimit from 'p-limit';
import { invalid } from '../../base/errors.ts';
import { mergePatch } from '../../base/json.ts';
import type { Application } from '../../base/model/application.ts';
import {
  describe,
  type KubeObject,
  keyOf,
  type ResourceRef,
  refOf,
  splitApiVersion,
} from '../../base/model/resource.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import type { Written } from '../../engine/cluster/client.ts';
import type { Target } from '../../engine/cluster/target.ts';
import { shapeOf, threeWayMerge } from '../../engine/diff/shape.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { featureWarnings, withFeaturesKept } from '../access/feature-rules.ts';
import type { ChildBounds } from '../access/project/children.ts';
import { currentConfig, lastConfig } from '../objects/config.ts';
import { CONTROL_KINDS, isControlKind, type ObjectId } from '../objects/identity.ts';
import type { ControlObject, Stored } from '../objects/item.ts';
import { type Found, findObject } from '../objects/read.ts';
import { withDeclaredPause } from '../pause/pauses.ts';
import { warningsAbout } from './settings-check.ts';
import { asSeenBy, type Heir, isSharedSettings, sharingOf, withoutShare, withShare } from './shared-settings.ts';
import { admitDraft, changeStored, conflict, deleteObject, updateObject, type WriteOptions } from './write.ts';

function idOf({ kind, namespace, name }: ResourceRef): ObjectId {
  if (!isControlKind(kind)) throw new Error(`${kind} is not a kind of control object`);
  return { kind, namespace, name };
}

/** A status that was computed from an earlier spec says nothing about this one, so a parent must not trust it. */
function asLive({ object, record }: Found): KubeObject {
  const { status, ...rest } = object;
  return status && record?.generation === object.metadata.generation ? object : rest;
}

/** Only what the manifest names or last named changes, so a child keeps its operation and the pauses of others. */
function merged(stored: Stored | undefined, manifest: KubeObject): KubeObject {
  const draft = threeWayMerge(stored?.applied, manifest, stored?.object, false) as KubeObject;
  if (!stored || ON_APP.paused.of(draft) === ON_APP.paused.of(stored.object)) return draft;
  const annotations = withDeclaredPause(draft.metadata.annotations ?? {}, stored.object, ON_APP.paused.of(manifest));
  return { ...draft, metadata: { ...draft.metadata, annotations } };
}

/** Refuses a write that would leave an object outside a parent's bounds, or that finds it there. */
export const within = (bounds: ChildBounds | undefined): WriteOptions => ({
  async review(found, next) {
    const refusal = (found && bounds?.refuse(found.object)) ?? bounds?.refuse(next.object);
    if (refusal) throw invalid(refusal);
  },
});

export interface StoreWriter {
  /** The sort key of the app that writes. */
  owner: string;
  /** Runs before each write, and throws to stop it. */
  guard(): void;
  /** With these, an object outside them looks missing and can't be written. */
  bounds?: ChildBounds;
  /** When Git dropped what the app now deletes. Undefined where a person asked for that. */
  droppedAt?(): number | undefined;
  /** Told of each change that was made. */
  audit?(action: 'create' | 'update' | 'delete', id: ObjectId): Promise<void>;
}

/** The store, as the destination of an app. */
export function storeTarget(runtime: Runtime, { owner, guard, bounds, droppedAt, audit }: StoreWriter): Target {
  function unchanged<T extends KubeObject | undefined>(id: ObjectId, current: T, live: KubeObject | undefined): T {
    guard();
    if (
      current?.metadata.uid !== live?.metadata.uid ||
      current?.metadata.resourceVersion !== live?.metadata.resourceVersion
    ) {
      throw conflict(id);
    }
    return current;
  }

  const seen = (found: Found) => asSeenBy(owner, found, asLive(found));

  async function apply(
    desired: KubeObject,
    live: KubeObject | undefined,
    { dryRun }: { dryRun?: boolean },
  ): Promise<Written> {
    const id = idOf(refOf(desired));
    // An operation in Git would start again on every sync, and a status or a project's tokens aren't Git's to write.
    const { operation, status, issuedTokens, ...manifest } = bounds?.bind(desired) ?? desired;
    const decide = async (found: Found | undefined): Promise<Stored> => {
      if (found && bounds?.refuse(found.object)) {
        throw invalid(`${describe(refOf(desired))} exists already, and not in a project that this app may write to`);
      }
      if (!dryRun) unchanged(id, found?.object, live);
      const applied = shapeOf(manifest, Infinity);
      if (isSharedSettings(id)) {
        const sharing = await sharingOf(runtime, found, owner);
        const { draft, shares } = withShare(found?.stored.object, sharing, manifest);
        return { ...admitDraft(id, found, draft), applied, shares };
      }
      const next = admitDraft(id, found, merged(found?.stored, manifest));
      if (id.kind !== 'Application' || !found) return { ...next, applied };
      const config = lastConfig(runtime) ?? (await currentConfig(runtime));
      const { spec } = await withFeaturesKept(config, next.object as Application, found.object as Application);
      if (spec === next.object.spec) return { ...next, applied };
      return { ...admitDraft(id, found, { ...merged(found.stored, manifest), spec }), applied };
    };
    const object = seen(
      await changeStored(runtime, id, decide, { dryRun, owner, guard, takesBack: true, ...within(bounds) }),
    );
    if (object.metadata.resourceVersion !== live?.metadata.resourceVersion && !dryRun)
      await audit?.(live ? 'update' : 'create', id);
    return { object, warnings: [...warningsAbout(object), ...(await featureWarnings(runtime, object))] };
  }

  /** Takes this app's keys out of shared settings, or leaves them to an heir that has none yet. */
  async function withdraw(id: ObjectId, live: KubeObject, heir?: Heir): Promise<void> {
    const found = await findObject(runtime, id);
    if (!found) throw conflict(id);
    unchanged(id, found.object, live);
    const { draft, shares } = withoutShare(found.stored.object, await sharingOf(runtime, found, owner), heir);
    const [next, share] = Object.entries(shares).at(-1) ?? [];
    const decide = (current: Found | undefined): Stored => {
      unchanged(id, current?.object, live);
      return { ...admitDraft(id, current, draft), applied: share?.shape, shares };
    };
    await changeStored(runtime, id, decide, { owner: next, guard });
    await audit?.('update', id);
  }

  const edit = (live: KubeObject, change: (current: ControlObject) => unknown) =>
    updateObject(runtime, idOf(refOf(live)), (current) => change(unchanged(idOf(refOf(live)), current, live)));

  return {
    kindOf: async (ref) => ({
      namespaced: true,
      version: splitApiVersion(CONTROL_KINDS[idOf(ref).kind].apiVersion).version,
    }),
    async read(refs) {
      const found = await pLimit(16).map(refs, (ref) => findObject(runtime, idOf(ref)));
      const shown = found.flatMap((entry) => (entry && !bounds?.refuse(entry.object) ? entry : []));
      return new Map(shown.map((entry) => [keyOf(refOf(entry.object)), seen(entry)]));
    },
    apply,
    replace: apply,
    async remove(live) {
      const id = idOf(refOf(live));
      if (isSharedSettings(id)) return withdraw(id, live);
      await deleteObject(runtime, id, (current) => unchanged(id, current, live), { droppedAt: droppedAt?.() });
      await audit?.('delete', id);
    },
    async handOver(live, metadata, heir) {
      const id = idOf(refOf(live));
      if (isSharedSettings(id)) return withdraw(id, live, { app: heir, metadata });
      await updateObject(runtime, id, (current) => mergePatch(unchanged(id, current, live), { metadata }), {
        owner: heir,
      });
      await audit?.('update', id);
    },
    async dropFinalizer(live, finalizer) {
      const finalizers = live.metadata.finalizers?.filter((name) => name !== finalizer);
      return asLive(await edit(live, (current) => mergePatch(current, { metadata: { finalizers } })));
    },
  };
}

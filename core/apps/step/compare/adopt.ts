import { z } from 'zod';
import { REFRESH } from '../../../base/model/application.ts';
import { annotation, type KubeObject, type ResourceRef, refOf } from '../../../base/model/resource.ts';
import { CONTROL_KINDS, type ControlKind } from '../../../control/objects/identity.ts';
import { pickObjects } from '../../../control/objects/pages.ts';
import { mayTouch } from '../../../engine/app/context.ts';
import { parseJson } from '../../../engine/cluster/refusal.ts';
import { scan } from '../../../engine/cluster/scan.ts';
import type { Resource } from '../../../engine/diff/prepare.ts';
import { isPrunableBy, ownerOf } from '../../../engine/diff/tracking.ts';
import type { Update } from '../../item/record.ts';
import type { Step } from '../context.ts';

const refSchema = z.object({
  group: z.string(),
  version: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
});

/**
 * Enters objects that carry the app's tracking id without being in its inventory, as after a move from Argo CD.
 * `watch` reports those of kinds that it follows. A search for the rest is costly, so it is made only on signs of an
 * earlier owner, on a refresh, and before a deletion.
 */
export async function adoptUnlisted(step: Step, resources: Resource[], thorough = false): Promise<Update> {
  const { inventory, live, tracking, name } = step.engine;
  const { item, app } = step.record;
  const refs = resources.map(({ ref }) => ref).filter((ref) => ref.name && mayTouch(step.engine, ref));
  await live.load(refs);
  const inherited = refs.filter((ref) => {
    const object = live.get(ref);
    return object && !inventory.get(ref) && ownerOf(object, tracking) === name;
  });
  for (const ref of inherited) inventory.enter(ref);
  // One that is in sync already is never written, and its values must stay masked when the manifests can't be had.
  for (const { ref, hidden } of resources) if (hidden.length > 0) inventory.hide(ref, hidden);

  const update = { change: item.found && { take: { found: item.found } } };
  // Controllers copy labels to what they make, such as a StatefulSet's volume claims, so a label proves nothing.
  if (tracking.method === 'label') return update;
  const reported = [...(item.found ?? [])].flatMap((text) => refSchema.safeParse(parseJson(text)).data ?? []);
  const refresh = annotation(app, REFRESH);
  const allKinds = thorough || inherited.length > 0 || refresh === 'hard';
  const known = [...refs, ...inventory.entries.map(({ ref }) => ref)];
  const found = allKinds || refresh !== undefined ? await search(step, known, allKinds) : [];
  for (const ref of [...reported, ...found]) {
    if (!inventory.get(ref)) inventory.enter(ref);
  }
  return update;
}

/** The objects that carry the app's tracking id. */
async function search(step: Step, known: ResourceRef[], allKinds: boolean): Promise<ResourceRef[]> {
  const { scope, record, runtime } = step;
  const { client, name, tracking } = step.engine;
  const refIfOwn = (object: KubeObject) => (isPrunableBy(object, name, tracking) ? refOf(object) : undefined);
  const kinds = new Set(known.map(({ group, kind }) => `${group}/${kind}`));
  const namespaces = ['', record.app.spec.destination.namespace ?? '', ...known.map(({ namespace }) => namespace)];
  const inCluster = client
    ? await scan(client, namespaces, ({ group, kind }, namespace) => {
        const id = { group, kind, namespace, name: '' };
        return (allKinds || kinds.has(`${group}/${kind}`)) && !step.engine.rules.excludes(id) && !scope.isStored(id);
      })
    : [];
  const storedKinds = (Object.keys(CONTROL_KINDS) as ControlKind[]).filter(
    (kind) => allKinds && known.some((ref) => ref.kind === kind && scope.isStored(ref)),
  );
  const inStore = await Promise.all(storedKinds.map((kind) => pickObjects(runtime, kind, refIfOwn)));
  return [...inCluster.flatMap((object) => refIfOwn(object) ?? []), ...inStore.flat()];
}

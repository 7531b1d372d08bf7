import type { KubeObject } from '../../base/model/resource.ts';
import { notFound } from '../../control/admission/write.ts';
import { mapPages, type Pages } from '../../control/objects/pages.ts';
import { findObject } from '../../control/objects/read.ts';
import { latestPages, readApplication } from '../repos/heads.ts';
import type { ObjectAccess } from './object-access.ts';

export interface Selection {
  includes(object: KubeObject): boolean;
  /** The one object that can be included, which spares reading the others. */
  only?: { namespace: string; name: string };
}

/** One object as it is stored, except that an app has its latest revision. */
async function readOne({ call, kind }: ObjectAccess, id: { namespace: string; name: string }) {
  const found = await findObject(call.runtime, { kind, ...id });
  return found && kind === 'Application' ? readApplication(call.runtime, found) : found?.object;
}

export async function* selectedPages(
  access: ObjectAccess,
  { only, includes }: Selection,
): AsyncGenerator<KubeObject[]> {
  const candidates: Pages<KubeObject | undefined> = only
    ? [[await readOne(access, only)]]
    : latestPages(access.call.runtime, access.kind);
  yield* mapPages(candidates, (page) => {
    const objects = page.filter((object) => object !== undefined).filter(includes);
    return Promise.all(objects.map((object) => access.shown(object)));
  });
}

/** One object as the caller may see it. */
export async function getObject(access: ObjectAccess, named: { namespace: string; name: string }): Promise<KubeObject> {
  const id = { kind: access.kind, ...named };
  const object = await readOne(access, named);
  // `kubectl apply` creates only after a 404.
  if (!object && (await access.mayClaim(id))) throw notFound(id);
  return access.shown(access.existing('get', id, object));
}

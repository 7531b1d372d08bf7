import { isAutomated } from '../../base/model/application.ts';
import { keyOf, refOf } from '../../base/model/resource.ts';
import { option } from '../../base/model/sync-options.ts';
import { isOwnedBy } from '../sets/draft.ts';
import type { Neighbour, NeighbourApp, NeighbourSet, Neighbours } from './neighbours.ts';

const isApp = (one: Neighbour): one is NeighbourApp => one.object.kind === 'Application';

/** Whether an owner's latest manifests or plan have an app or set. Undefined if that isn't known. */
export async function isWantedBy(
  neighbours: Neighbours,
  owner: Neighbour,
  one: Neighbour,
): Promise<boolean | undefined> {
  const { name, namespace } = one.object.metadata;
  if (!isApp(owner)) {
    if (!isApp(one) || namespace !== owner.object.metadata.namespace) return false;
    const member = (await neighbours.membersOf(owner as NeighbourSet)).get(name);
    return member && member.planned !== undefined;
  }
  if (!owner.item.manifests || !(await neighbours.desiredOf(owner))) return undefined;
  const [key, usual] = [keyOf(refOf(one.object)), owner.object.spec.destination.namespace || namespace];
  return (await neighbours.namedBy(owner)).some((id) => keyOf({ ...id, namespace: id.namespace || usual }) === key);
}

/**
 * Where the line from an app or set up to its root is broken: `lost` is the first that its `owner` no longer wants, or
 * whose owner is being deleted. Git has then dropped the app or set, though it may still be there for some time.
 */
export async function findDrop(
  neighbours: Neighbours,
  one: Neighbour,
): Promise<{ lost: Neighbour; owner: Neighbour } | undefined> {
  let lost = one;
  for (const owner of neighbours.ancestorsOf(one.item)) {
    // An app may manage itself, and a person may have taken one away from its set.
    if (owner.item.uid === lost.item.uid || (!isApp(owner) && isApp(lost) && !isOwnedBy(owner.object, lost.object)))
      break;
    if (owner.object.metadata.deletionTimestamp || (await isWantedBy(neighbours, owner, lost)) === false)
      return { lost, owner };
    lost = owner;
  }
  return undefined;
}

/** Whether an app or set will be deleted with nothing more done by a person, by `waiter` or by its owners. */
export async function isAboutToGo(neighbours: Neighbours, one: Neighbour, waiter: Neighbour): Promise<boolean> {
  const drop = await findDrop(neighbours, one);
  if (!drop) return false;
  const { lost, owner } = drop;
  // An owner that is being deleted may be waiting for the waiter to go.
  if (owner.object.metadata.deletionTimestamp)
    return ![waiter, ...neighbours.ancestorsOf(waiter.item)].some(({ item }) => item.uid === owner.item.uid);
  if (!isApp(owner)) return (await neighbours.membersOf(owner)).get(lost.object.metadata.name)?.pending === true;
  const { spec } = owner.object;
  const prunes = isAutomated(spec) && spec.syncPolicy?.automated?.prune === true;
  return prunes && option('Prune', spec.syncPolicy?.syncOptions, lost.object) !== 'false';
}

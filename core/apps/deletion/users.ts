import { sourcesOf } from '../../base/model/application.ts';
import { repoIdentity } from '../../base/model/repository.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import { decodeSecret } from '../../base/model/secret.ts';
import { SECRET_TYPE } from '../../base/model/settings.ts';
import type { User } from '../../engine/deletion/decide.ts';
import { isAboutToGo } from './dropped.ts';
import type { Neighbour, NeighbourApp, Neighbours } from './neighbours.ts';
import { type Beside, nameFor, projectOfNeighbour, type Reviewer } from './reviewer.ts';

export interface Survey {
  reviewer: Reviewer;
  neighbours: Neighbours;
  /** The uids of all that is under review. Apps and sets among them go first. */
  doomed: ReadonlySet<string | undefined>;
}

const isDeleting = ({ object }: Neighbour) => object.metadata.deletionTimestamp !== undefined;

/** The apps that deploy into a Namespace. */
export function usersOfNamespace(survey: Survey, beside: Beside[], name: string) {
  const deploysThere = ({ named, object }: Beside) =>
    named.some(({ namespace }) => (namespace || object.spec.destination.namespace) === name);
  return asUsers(survey, beside.filter(deploysThere), 'hooks');
}

/**
 * The apps and sets that need a project, a cluster or a repository. Taking credentials away must work while apps use
 * them, so for those only the apps count that are on their way out, and need them to clean up.
 */
export async function usersOfConfiguration(survey: Survey, live: KubeObject) {
  const { reviewer, neighbours } = survey;
  const { name } = live.metadata;
  const others = neighbours.apps.filter(({ item }) => item.sk !== reviewer.self.item.sk);
  if (live.kind === 'AppProject') {
    const members = [...others, ...neighbours.sets].filter((one) => projectOfNeighbour(one) === name);
    return asUsers(survey, members, 'Namespaces');
  }
  const type = live.kind === 'Secret' ? live.metadata.labels?.[SECRET_TYPE] : undefined;
  const url = type === 'repository' || type === 'repo-creds' ? decodeSecret(live).data.url : undefined;
  const isFor = (repoURL: string) =>
    url && (type === 'repository' ? repoIdentity(repoURL) === repoIdentity(url) : repoURL.startsWith(url));
  const uses = ({ item, object }: NeighbourApp) =>
    type === 'cluster' ? item.cluster === name : sourcesOf(object.spec).some(({ repoURL }) => isFor(repoURL));
  // What the reviewer itself wrote has been deleted by now, or is meant to stay.
  const isDoomed = (app: NeighbourApp) =>
    isDeleting(app) ||
    neighbours.ancestorsOf(app.item).some((one) => isDeleting(one) && one.item.uid !== reviewer.self.item.uid);
  const leaving: NeighbourApp[] = [];
  for (const app of others.filter(uses))
    if (isDoomed(app) || (await isAboutToGo(neighbours, app, reviewer.self))) leaving.push(app);
  return asUsers(survey, leaving, 'Namespaces');
}

/** `stage` is the last of an app's deletion that needs the object. */
async function asUsers(
  { reviewer, neighbours, doomed }: Survey,
  candidates: Neighbour[],
  stage: string,
): Promise<User[]> {
  const own = reviewer.self.item;
  const ancestors = new Set(neighbours.ancestorsOf(own).map(({ item }) => item.uid));
  function goesFirst(one: Neighbour): boolean {
    const line = [one, ...neighbours.ancestorsOf(one.item)];
    const below = line.slice(
      0,
      Math.max(
        0,
        line.findIndex(({ item }) => item.uid === own.uid),
      ),
    );
    return below.some((kin) => isDeleting(kin) || doomed.has(kin.item.uid));
  }
  const users: User[] = [];
  for (const one of candidates) {
    // Two apps that each hold what the other uses would otherwise wait for each other.
    if (isDeleting(one) && (await hasPassed(reviewer, one, stage))) continue;
    // An ancestor that is being deleted waits for the reviewer, which therefore can't wait for it.
    // A prune can be left for later, but what a deletion keeps is kept for good.
    const isLeaving =
      !ancestors.has(one.item.uid) &&
      (isDeleting(one) ||
        goesFirst(one) ||
        (isDeleting(reviewer.self) && (await isAboutToGo(neighbours, one, reviewer.self))));
    users.push({ name: nameFor(reviewer, one), isLeaving });
    if (!isLeaving) break;
  }
  return users;
}

async function hasPassed({ runtime }: Reviewer, one: Neighbour, stage: string): Promise<boolean> {
  if (one.object.kind !== 'Application') return false;
  const { item } = one as NeighbourApp;
  return (await runtime.encryption.decrypt(item, item.state))?.deletion?.done.includes(stage) ?? false;
}

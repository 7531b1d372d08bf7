import { isOwnedBy, ownersOf } from '../../apps/sets/draft.ts';
import { dig } from '../../base/json.ts';
import { type Application, projectOf } from '../../base/model/application.ts';
import { type ApplicationSet, projectOfSet } from '../../base/model/application-set.ts';
import { parseLabelSelector } from '../../base/model/selector.ts';
import { BY_NAME } from '../../control/pause/pauses.ts';

/** Every part that is given must match, and any entry of a list. With none, everything does. */
export interface Selection {
  /** Apps, as `namespace/name`. */
  names: string[];
  /** Sets, as `namespace/name`. A set brings its apps. */
  sets: string[];
  clusters: string[];
  projects: string[];
  selector?: string;
}

export interface Fleet {
  /** At least those that are selected, and those that a set owns. */
  apps: Application[];
  sets: ApplicationSet[];
  /** Every name and address of an app's cluster. */
  clustersOf(app: Application): string[];
}

export const qualifiedName = ({ metadata }: Application | ApplicationSet): string =>
  `${metadata.namespace}/${metadata.name}`;

const admits = (list: string[], ...values: (string | undefined)[]) =>
  list.length === 0 || values.some((value) => value !== undefined && list.includes(value));

/**
 * How a selection reaches an object. It leaves out which set, cluster or project, since an app has one of each, and
 * so what was paused together can be resumed one by one, by any name of its cluster.
 */
export function meansOf(
  { names, sets, clusters, projects, selector }: Selection,
  object: Application | ApplicationSet,
): string {
  if ((object.kind === 'Application' ? names : sets).includes(qualifiedName(object))) return BY_NAME;
  const parts = [
    sets.length > 0 && 'set',
    clusters.length > 0 && 'cluster',
    projects.length > 0 && 'project',
    selector && `selector ${selector}`,
  ];
  return parts.filter(Boolean).join(' and ') || 'all';
}

const isByName = ({ names, sets }: Selection) => names.length + sets.length > 0;
const namedSets = (selection: Selection, sets: ApplicationSet[]) =>
  sets.filter((set) => selection.sets.includes(qualifiedName(set)));

export function selectsApp(selection: Selection, fleet: Omit<Fleet, 'apps'>): (app: Application) => boolean {
  const { names, clusters, projects, selector = '' } = selection;
  const labelled = parseLabelSelector(selector);
  const named = namedSets(selection, fleet.sets);
  return (app) =>
    (!isByName(selection) || names.includes(qualifiedName(app)) || named.some((set) => isOwnedBy(set, app))) &&
    admits(projects, projectOf(app.spec)) &&
    labelled(app.metadata.labels) &&
    (clusters.length === 0 || admits(clusters, ...fleet.clustersOf(app)));
}

/** The apps and sets to pause, or to resume. `isDone` says that an app is already as the request would leave it. */
export function select(
  selection: Selection,
  fleet: Fleet,
  isDone: (app: Application) => boolean,
): Pick<Fleet, 'apps' | 'sets'> {
  const { clusters, projects, selector = '' } = selection;
  const labelled = parseLabelSelector(selector);
  const apps = fleet.apps.filter(selectsApp(selection, fleet));

  const chosen = new Set(apps);
  const owned = fleet.apps.flatMap((app) => ownersOf(app.metadata).map((owner) => ({ uid: dig(owner, 'uid'), app })));
  const byOwner = Map.groupBy(owned, ({ uid }) => uid);
  const sets = (isByName(selection) ? namedSets(selection, fleet.sets) : fleet.sets).filter((set) => {
    if (clusters.length === 0 && admits(projects, projectOfSet(set.spec)) && labelled(set.metadata.labels)) return true;
    // A set acts on all its apps, so it follows them only once none is left on the other side.
    const members = (byOwner.get(set.metadata.uid) ?? []).map(({ app }) => app).filter((app) => isOwnedBy(set, app));
    return members.some((app) => chosen.has(app)) && members.every((app) => chosen.has(app) || isDone(app));
  });
  return { apps, sets };
}

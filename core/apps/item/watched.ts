import { apiVersionOf } from '../../base/model/resource.ts';
import type { ServedKind } from '../../engine/cluster/discovery.ts';
import type { Baseline } from '../../engine/diff/updates.ts';
import type { HealthCheck } from '../../engine/health/assess.ts';

/** One app's objects of one kind, with the resourceVersion that it last saw of each, or '' for one that was missing. */
export interface WatchedKind {
  kind: Omit<ServedKind, 'verbs' | 'takesStatus'>;
  versions: Record<string, string>;
  /** The `shortUid` of each that was there. Another cluster may give the same version to another object. */
  uids?: Record<string, string>;
  /** For those that may change without mattering. Any change of another does matter. */
  baselines?: Record<string, Baseline>;
  /** Goes with `baselines`, so that whoever weighs a change judges health as the app's step did. */
  check?: HealthCheck;
}

/** What drift is judged against: when the cluster differs from this, the app needs a step. */
export interface Watched {
  /** The app's name in tracking ids. */
  app: string;
  kinds: Record<string, WatchedKind>;
  /** Keys of objects that the app knows of and must leave alone. */
  ignored: string[];
}

export const kindId = (kind: Pick<ServedKind, 'group' | 'version' | 'plural'>): string =>
  `${apiVersionOf(kind)}/${kind.plural}`;

/** Enough to tell an object from its namesake, at a fifth of the size. */
export const shortUid = ({ uid = '' }: { uid?: string }): string => uid.slice(0, 8);

export const objectId = ({ namespace, name }: { namespace?: string; name?: string }): string =>
  `${namespace ?? ''}/${name}`;

export const watchedId = (kind: WatchedKind['kind'], id: string): string => `${kindId(kind)}/${id}`;

/** Each kind of the app's objects, in each namespace that it has them in. */
export const placesOf = ({ kinds }: Watched): string[] =>
  Object.entries(kinds)
    .flatMap(([id, { versions }]) => [...new Set(Object.keys(versions).map((one) => `${id}@${one.split('/')[0]}`))])
    .sort();

/** Stands for more moved objects than an app's item can name. */
export const ALL_MOVED = '*';

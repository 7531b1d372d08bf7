// What the test itself makes of an object. None of it is borrowed from the code that it judges.

const annotation = (object, name) => object.metadata.annotations?.[`argocd.argoproj.io/${name}`];
const PHASES = { PreSync: -100, Sync: 0, PostSync: 100 };

export const appOf = ({ metadata }) => metadata.name.split('-')[0];

/** Its name in Git, without what is added to a `generateName`. */
export const partOf = ({ metadata }) => metadata.name.split('-', 2).join('-');

export const isHook = (object) => annotation(object, 'hook') !== undefined;

/** A hook that an earlier sync left behind is run by writing it again, which changes this. */
export const markOf = ({ metadata }) => metadata.annotations['driftless/hook-run'];

export const phaseOf = (object) => annotation(object, 'hook') ?? 'Sync';

/** Its place in a sync, or NaN if it has none. */
export const rankOf = (object) => PHASES[phaseOf(object)] + Number(annotation(object, 'sync-wave') ?? 0);

function versionOf({ kind, spec, data, stringData }) {
  if (kind === 'Secret') return stringData?.version ?? atob(data.version);
  return (data ?? spec).version;
}

export const matches = (manifest, live) => versionOf(manifest) === versionOf(live);

export function isHealthy({ kind, metadata, status }) {
  const holds = (type) => status?.conditions?.some((entry) => entry.type === type && entry.status === 'True') ?? false;
  if (kind === 'Job') return holds('Complete');
  return kind !== 'Gadget' || (holds('Ready') && status.observedGeneration === metadata.generation);
}

import { type Application, projectOf, sourcesOf } from '../../base/model/application.ts';
import { hasPause } from '../../control/pause/reason.ts';
import type { Chain, Gap, ReleaseStage } from './model.ts';
import { policyOf } from './policy.ts';
import { deployedPins, pinsFor, sharedWith } from './sources.ts';

export const idOf = ({ metadata: { namespace, name } }: Application) => `${namespace}/${name}`;

const runningIn = (app: Application) =>
  pinsFor(sourcesOf(app.spec), deployedPins(app)).map((pin) => pin?.revision ?? '');

function gapsBetween(earlier: Application, later: Application): Gap[] {
  const [theirs, own] = [runningIn(earlier), runningIn(later)];
  const gaps = sharedWith(sourcesOf(later.spec), sourcesOf(earlier.spec)).flatMap((at, index) => {
    const [from, to] = [own[index] || undefined, theirs[at ?? -1]];
    return to && to !== from ? { stage: idOf(earlier), sourcePosition: index + 1, from, to } : [];
  });
  // Two sources of one repository move together.
  return gaps.filter(({ from, to }, index) => gaps.findIndex((gap) => gap.from === from && gap.to === to) === index);
}

function stageOf(app: Application, earlier: Application[], column: number): ReleaseStage {
  const { metadata, spec, status = {} } = app;
  const revisions = runningIn(app);
  return {
    id: idOf(app),
    name: metadata.name,
    namespace: metadata.namespace,
    project: projectOf(spec),
    column,
    from: earlier.map(idOf),
    revisions: revisions.some(Boolean) ? revisions : [],
    images: status.summary?.images ?? [],
    sync: status.sync?.status || 'Unknown',
    health: status.health?.status || 'Unknown',
    paused: hasPause(app) || undefined,
    promotion: status.promotion,
    arrival: status.arrival,
    error: status.conditions?.find(({ type }) => type === 'PromotionError')?.message,
    gaps: earlier.flatMap((one) => gapsBetween(one, app)),
  };
}

export const isPromoted = (app: Application): boolean =>
  Boolean(app.status?.promotion) || policyOf(app).stages.length > 0;

/** The chains among some apps. An app that isn't among them leaves no trace, and joins no others. */
export function chainsOf(apps: Application[]): Chain[] {
  const byId = new Map(apps.map((app) => [idOf(app), app]));
  const promoted = apps.filter(isPromoted);
  const earlier = new Map(promoted.map((app) => [app, policyOf(app).stages.flatMap((id) => byId.get(id) ?? [])]));
  const edges = [...earlier].flatMap(([later, some]) => some.map((one) => ({ one, later })));
  const later = Map.groupBy(edges, ({ one }) => one);

  const columns = new Map<Application, number>();
  function columnOf(app: Application): number {
    if (!columns.has(app)) {
      // Set first, so that a cycle ends.
      columns.set(app, -1);
      columns.set(app, Math.max(-1, ...(earlier.get(app) ?? []).map(columnOf)) + 1);
    }
    return columns.get(app) ?? 0;
  }

  const placed = new Set<Application>();
  return promoted.flatMap((first) => {
    if (placed.has(first)) return [];
    const members = new Set([first]);
    for (const app of members) {
      placed.add(app);
      for (const next of [...(earlier.get(app) ?? []), ...(later.get(app) ?? []).map((edge) => edge.later)])
        members.add(next);
    }
    const stages = [...members].map((app) => stageOf(app, earlier.get(app) ?? [], columnOf(app)));
    return { stages: stages.sort((a, b) => a.column - b.column || a.id.localeCompare(b.id, 'en')) };
  });
}

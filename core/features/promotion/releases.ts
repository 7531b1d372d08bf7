import pLimit from 'p-limit';
import { applicationPages, readApplication } from '../../apps/repos/heads.ts';
import { UserError } from '../../base/errors.ts';
import { canonical } from '../../base/json.ts';
import { type Application, sourcesOf } from '../../base/model/application.ts';
import { type Caller, protectedApp } from '../../control/access/caller.ts';
import type { Config } from '../../control/objects/config.ts';
import { appKey, idOfItem } from '../../control/objects/identity.ts';
import { findObject, listOrder } from '../../control/objects/read.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { trackedOf } from '../../sources/render/origins.ts';
import { askAboutRevisions } from './ask.ts';
import { chainsOf, idOf, isPromoted } from './chains.ts';
import type { Chain, Gap, ReleaseStage } from './model.ts';
import { policyOf } from './policy.ts';

const MAX_COMMITS = 50;

export interface ReleasesQuery {
  /** Only the chains that have a stage which fits all of these. */
  name?: string;
  appNamespace?: string;
  projects: string[];
  /** Listing the commits takes a call to Git. */
  commits: boolean;
}

/** The apps that are promoted or are promoted from, by name. A first stage is known only by another's naming it. */
async function stagesFor(runtime: Runtime, mayGet: (app: Application) => boolean): Promise<Application[]> {
  const promoted = new Map<string, Application>();
  for await (const page of applicationPages(runtime))
    for (const app of page.filter(isPromoted).filter(mayGet)) promoted.set(idOf(app), withoutResources(app));
  const named = new Set([...promoted.values()].flatMap((app) => policyOf(app).stages));
  const first = await pLimit(16).map(named.difference(promoted), async (id) => {
    const found = await findObject(runtime, idOfItem(appKey(id)));
    return found ? withoutResources(await readApplication(runtime, found)) : [];
  });
  const apps = [...promoted.values(), ...first.flat().filter(mayGet)];
  return apps.sort((a, b) => (listOrder(a.metadata) < listOrder(b.metadata) ? -1 : 1));
}

const withoutResources = (app: Application): Application => ({
  ...app,
  status: { ...app.status, resources: undefined },
});

/** The chains of the apps that the caller may get. */
export async function listReleases(
  runtime: Runtime,
  config: Config,
  caller: Caller,
  query: ReleasesQuery,
): Promise<Chain[]> {
  const apps = await stagesFor(runtime, (app) =>
    caller.can('applications', 'get', protectedApp(app, config.controlNamespace)),
  );
  const fits = ({ name, namespace, project }: ReleaseStage) =>
    (query.name ?? name) === name &&
    (query.appNamespace ?? namespace) === namespace &&
    (query.projects.length === 0 || query.projects.includes(project));
  const chains = chainsOf(apps).filter(({ stages }) => stages.some(fits));
  if (!query.commits) return chains;

  const specs = new Map(apps.map(({ metadata, spec }) => [`${metadata.namespace}/${metadata.name}`, spec]));
  const wanted = chains
    .flatMap(({ stages }) => stages)
    .flatMap(({ id, project, gaps }) =>
      gaps.flatMap((gap) => {
        const source = sourcesOf(specs.get(id) ?? {})[gap.sourcePosition - 1];
        if (!source || trackedOf(source).type !== 'git') return [];
        // With nothing deployed, all of history would be between them.
        const limit = gap.from ? MAX_COMMITS : 1;
        return { gap, question: { project, repoURL: source.repoURL, from: gap.from, to: gap.to, limit } };
      }),
    );
  await pLimit(8).map(Map.groupBy(wanted, ({ question }) => canonical(question)).values(), async ([first, ...rest]) => {
    if (!first) return;
    const found: Partial<Gap> = await askAboutRevisions(runtime, 'commits', first.question).catch((error) => {
      if (!(error instanceof UserError)) throw error;
      return { error: error.message };
    });
    for (const { gap } of [first, ...rest]) Object.assign(gap, found);
  });
  return chains;
}

import pLimit from 'p-limit';
import { draftOf, isAdoptable, isOwnedBy, managedPart } from '../../apps/sets/draft.ts';
import type { Plan, PlannedApp } from '../../apps/sets/plan.ts';
import { rulesOfSet } from '../../apps/sets/rules.ts';
import { hasCode, UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { type Application, ARGO_API, projectOf, sourcesOf } from '../../base/model/application.ts';
import { type ApplicationSet, ORPHAN_FINALIZER, projectOfSet } from '../../base/model/application-set.ts';
import { protectedSet } from '../../control/access/caller.ts';
import { withFeaturesKept } from '../../control/access/feature-rules.ts';
import { findObject } from '../../control/objects/read.ts';
import { claimedBy } from './candidates.ts';
import { planAfter, planBefore, type Replay } from './generators.ts';
import type { Remarks } from './model.ts';
import { include, type Run, seesAll, subjectKey, subjectOf, type Task, type TaskResult } from './state.ts';

const MAX_ERRORS = 20;
const NO_PLAN: Plan = { apps: [], misnamed: [] };

/** The apps that a set would add, change or remove. */
export async function previewSet(run: Run, task: Task): Promise<TaskResult> {
  const { runtime, config, progress } = run;
  const found = (await findObject(runtime, task))?.object as ApplicationSet | undefined;
  const stored = task.wanted === undefined || progress.reached.includes(subjectKey(task)) ? found : undefined;
  const wanted = task.wanted === undefined ? stored : ((task.wanted ?? undefined) as ApplicationSet | undefined);
  const set = wanted ?? stored;
  if (!set) return {};
  const replay: Replay = { trees: new Map(), hosts: new Map(), readsBranch: false, readsMore: false };
  const remarks: Remarks = { errors: [], warnings: [] };
  const isEdited = !sameJson(stored?.spec, wanted?.spec);
  const isConfidential = () => task.confidential || (isEdited && replay.readsMore);
  const lender = stored ? (projectOfSet(stored.spec) ?? progress.reader) : (task.lender ?? progress.reader);
  const needs = [stored ?? set, set].map((one) => protectedSet(one, config.controlNamespace));
  let outcome: TaskResult = {};
  try {
    const before = stored && wanted && (await planBefore(run, stored, replay));
    if (task.wanted === undefined && !replay.readsBranch) return {};
    const after = wanted ? await planAfter(run, wanted, replay, { stored, lender }) : NO_PLAN;
    const changes = await changesOf(run, { stored, wanted, before, after }, remarks);
    const parent = { kind: 'ApplicationSet', name: task.name } as const;
    const own =
      isEdited && replay.readsMore ? needs.map((target) => ({ resource: 'applicationsets', target }) as const) : [];
    const confidants = [...(task.confidants ?? []), ...own];
    const shared = { depth: task.depth + 1, parent, lender, confidential: isConfidential(), confidants };
    outcome = { children: changes.map((change) => ({ ...change, ...shared })) };
    const project = stored && projectOfSet(stored.spec);
    if (project) include(progress.open, project);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    remarks.errors.push(error.message);
    outcome = { passing: hasCode(error, 'Unavailable', 'DeadlineExceeded') };
  }

  const isNews = remarks.errors.length + remarks.warnings.length > 0;
  const isShown = needs.every((need) => run.sees('applicationsets', need)) && seesAll(run.sees, task.confidants);
  if (!isNews || !isShown) return outcome;
  const report = {
    name: task.name,
    namespace: task.namespace,
    ...remarks,
    errors: remarks.errors.slice(0, MAX_ERRORS),
  };
  const audience = { needs, confidential: isConfidential(), confidants: task.confidants };
  return { ...outcome, finding: { ...audience, exists: Boolean(stored), set: report } };
}

function repositoriesByProject({ apps }: Plan): Map<string | undefined, Set<string>> {
  const urlsOf = ({ spec }: PlannedApp) => sourcesOf(spec).map(({ repoURL }) => repoURL);
  const groups = [...Map.groupBy(apps, ({ spec }) => spec.project)];
  return new Map(groups.map(([project, alike]) => [project, new Set(alike.flatMap(urlsOf))]));
}

interface Plans {
  stored: ApplicationSet | undefined;
  wanted: ApplicationSet | undefined;
  before: Plan | undefined;
  after: Plan;
}

async function changesOf(run: Run, { stored, wanted, before, after }: Plans, { errors, warnings }: Remarks) {
  const { runtime, config, progress } = run;
  const { metadata, spec } = (wanted ?? stored) as ApplicationSet;
  const { namespace } = metadata;
  const { params } = await config.settings();
  const rules = rulesOfSet(spec, params);
  const isHeldAlike = stored && sameJson(rules, rulesOfSet(stored.spec, params));
  const earlier = new Map(before?.apps.map((app) => [app.metadata.name, app]));
  const planned = new Set(after.apps.map((app) => app.metadata.name));
  const readToday = repositoriesByProject(before ?? NO_PLAN);
  const changes: Omit<Task, 'depth'>[] = [];
  const note = (name: string, change: Partial<Task>, exists: boolean) => {
    const subject = { kind: 'Application', namespace, name } as const;
    if (exists) include(progress.reached, subjectKey(subject));
    changes.push({ ...subject, ...change });
  };
  const find = async (name: string) =>
    (await findObject(runtime, { kind: 'Application', namespace, name }))?.object as Application | undefined;

  async function write(app: PlannedApp): Promise<void> {
    const { name } = app.metadata;
    const found = await findObject(runtime, { kind: 'Application', namespace, name });
    const live = found?.object as Application | undefined;
    if (live && !(stored && (isOwnedBy(stored, live) || isAdoptable(stored, live, app)))) {
      if (found?.item.owner && projectOf(live.spec) === projectOf(app.spec))
        return void warnings.push(
          `it would take over ${name} only if that is dropped by the parent or set that has it`,
        );
      return void errors.push(`application ${name} exists already and does not belong to this set`);
    }
    const draft = await withFeaturesKept(config, await draftOf(app, live, rules), live);
    if (live && sameJson(draft, managedPart(live))) return;
    if (!rules.may[live ? 'update' : 'create']) return void warnings.push(`its policy leaves ${name} as it is`);
    const object = { apiVersion: ARGO_API, kind: 'Application', ...draft, metadata: { ...draft.metadata, namespace } };
    const read = readToday.get(draft.spec.project);
    const inherited = sourcesOf(draft.spec).flatMap(({ repoURL }) => (read?.has(repoURL) ? repoURL : []));
    note(name, { wanted: object, inherited }, Boolean(live));
  }
  const rewritten = after.apps.filter((app) => !isHeldAlike || !sameJson(app, earlier.get(app.metadata.name)));
  await pLimit(16).map(rewritten, write);
  errors.push(...after.misnamed.filter((fault) => !before?.misnamed.includes(fault)));

  const gone = [...earlier.keys()].filter((name) => !planned.has(name));
  const current = !before && stored && (await findObject(runtime, subjectOf(stored)));
  const members = current ? (await claimedBy(runtime, current)).map(({ name }) => name) : [];
  const candidates = await pLimit(16).map(before ? gone : members, find);
  const deletes =
    rules.may.delete && after.misnamed.length === 0 && (wanted || !metadata.finalizers?.includes(ORPHAN_FINALIZER));
  for (const app of candidates) {
    if (!app || !stored || !isOwnedBy(stored, app) || planned.has(app.metadata.name)) continue;
    if (deletes) note(app.metadata.name, { wanted: null, keepsResources: rules.keepsResources }, true);
    else warnings.push(`it would no longer generate ${app.metadata.name}, and would not delete it`);
  }
  return changes;
}

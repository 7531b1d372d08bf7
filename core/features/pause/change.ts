import pLimit from 'p-limit';
import { UserError } from '../../base/errors.ts';
import { type Application, projectOf } from '../../base/model/application.ts';
import type { ApplicationSet } from '../../base/model/application-set.ts';
import { replicatedFrom } from '../../base/model/replica.ts';
import { type Caller, permissionDenied, protectedApp, protectedSet } from '../../control/access/caller.ts';
import { delegationsOf } from '../../control/access/feature-rules.ts';
import { meets, needsFor } from '../../control/access/objects.ts';
import { updateObject } from '../../control/admission/write.ts';
import { actorOf } from '../../control/audit/event.ts';
import { recordAudit } from '../../control/audit/record.ts';
import { resolveDestination } from '../../control/clusters/destination.ts';
import type { Config } from '../../control/objects/config.ts';
import { appKey, CONTROL_KINDS, idOfItem } from '../../control/objects/identity.ts';
import type { ControlObject } from '../../control/objects/item.ts';
import { pickObjects } from '../../control/objects/pages.ts';
import { findObject } from '../../control/objects/read.ts';
import {
  afterPausing,
  afterResuming,
  BY_NAME,
  type Pause,
  pausesOf,
  whyStillPaused,
  withPauses,
} from '../../control/pause/pauses.ts';
import { hasPause } from '../../control/pause/reason.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { type Fleet, meansOf, qualifiedName, type Selection, select, selectsApp } from './select.ts';

/** How long a request goes on writing. It is well within what a client and a proxy wait for a reply. */
const WORK_MS = 20_000;

type Pausable = Application | ApplicationSet;

export interface PauseRequest {
  selection: Selection;
  /** The annotation's value, or undefined to resume. */
  reason: string | undefined;
  /** Resuming also ends the pauses that were begun by another selection. */
  force: boolean;
  dryRun: boolean;
  deadline: number;
}

export interface PauseResult {
  kind: 'Application' | 'ApplicationSet';
  namespace: string;
  name: string;
  /** `postponed` is for lack of time: the same request again carries on. */
  outcome: 'changed' | 'unchanged' | 'skipped' | 'refused' | 'postponed';
  message?: string;
}

const kindOf = (object: Pausable) => object.kind as PauseResult['kind'];

/** Pauses or resumes the selected apps and sets, as far as the caller may update them. */
export async function changePauses(
  runtime: Runtime,
  config: Config,
  caller: Caller,
  { selection, reason, force, dryRun, deadline }: PauseRequest,
): Promise<PauseResult[]> {
  const { controlNamespace } = config;
  const pausing = reason !== undefined;
  const may = (verb: 'get' | 'update', object: Pausable) =>
    meets(caller, needsFor(kindOf(object), verb, object, controlNamespace));
  const fleet = await readFleet(runtime, config, selection);
  // Counted from here, or the reading of a large fleet could leave no time to get on.
  const until = Math.min(deadline, Date.now() + WORK_MS);
  function pausesAfter(object: Pausable): Pause[] {
    const [pauses, by] = [pausesOf(object), meansOf(selection, object)];
    return pausing ? afterPausing(pauses, { by, reason }) : afterResuming(pauses, by, force);
  }
  const changes = (object: Pausable) => pausesAfter(object).length !== pausesOf(object).length;
  const chosen = select(selection, fleet, (app) => (pausing ? hasPause(app) : !changes(app)));
  const [apps, sets] = [chosen.apps.filter((app) => may('get', app)), chosen.sets.filter((set) => may('get', set))];
  for (const [names, found, resource] of [
    [selection.names, apps, 'applications'],
    [selection.sets, fleet.sets.filter((set) => may('get', set)), 'applicationsets'],
  ] as const) {
    // A name that matches nothing is a slip. Only who could have seen it learns that it wasn't merely hidden.
    const missing = names.find((name) => !found.some((object) => qualifiedName(object) === name));
    if (!missing) continue;
    if (!caller.can(resource, 'get', { object: '*/*' })) throw permissionDenied();
    throw new UserError('NotFound', `none of the ${resource} that match is named ${missing}`);
  }
  const selected = [...apps, ...sets];
  if (selected.length > 0 && !selected.some((object) => may('update', object))) throw permissionDenied();

  async function write(object: Pausable): Promise<void> {
    const { name, namespace } = object.metadata;
    await updateObject(runtime, { kind: kindOf(object), namespace, name }, (current) => {
      if (!may('update', current as Pausable)) throw permissionDenied();
      const annotations = withPauses(current.metadata.annotations, pausesAfter(current as Pausable));
      return { ...current, metadata: { ...current.metadata, annotations } };
    });
  }

  async function change(object: Pausable, isLate: boolean): Promise<PauseResult> {
    const { name, namespace } = object.metadata;
    const id = { kind: kindOf(object), namespace, name };
    const left = pausesAfter(object);
    const result: PauseResult =
      !pausing && left.length > 0
        ? { ...id, outcome: 'skipped', message: whyStillPaused(left) }
        : { ...id, outcome: hasPause(object) === pausing ? 'unchanged' : 'changed' };
    if (!changes(object) || (dryRun && may('update', object))) return result;
    if (isLate) return { ...id, outcome: 'postponed' };
    const message = await (may('update', object) ? write(object) : Promise.reject(permissionDenied())).catch(
      (error) => {
        if (!(error instanceof UserError)) throw error;
        return error.message;
      },
    );
    if (!dryRun) await audit(runtime, config, caller, object, pausing ? 'pause' : 'resume', message ?? undefined);
    return message ? { ...id, outcome: 'refused', message } : result;
  }

  const inTime = (objects: Pausable[]) => pLimit(16).map(objects, (object) => change(object, Date.now() > until));
  // A set stops before its apps and starts after them, so that it never adds a running app to paused ones.
  if (pausing) return [...(await inTime(sets)), ...(await inTime(apps))];

  // A second resume by name ends more than the first, so none is made by a request that will have to be repeated.
  const isNamed = (object: Pausable) => meansOf(selection, object) === BY_NAME;
  const results: PauseResult[] = [];
  for (const objects of [apps, sets] as Pausable[][]) {
    results.push(...(await inTime(objects.filter((object) => !isNamed(object)))));
    const isLate = results.some(({ outcome }) => outcome === 'postponed');
    results.push(...(await pLimit(16).map(objects.filter(isNamed), (object) => change(object, isLate))));
  }
  return results;
}

async function readFleet(runtime: Runtime, config: Config, selection: Selection): Promise<Fleet> {
  const isOfNamedApps = selection.names.length > 0 && selection.sets.length === 0;
  const [sets, clusters, agents] = await Promise.all([
    isOfNamedApps ? [] : pickObjects(runtime, 'ApplicationSet', (set) => set as ApplicationSet),
    config.clusters(),
    delegationsOf(config),
  ]);
  function clustersOf({ metadata, spec }: Application): string[] {
    const agent = agents.get(metadata.namespace);
    if (agent) return [metadata.namespace, agent.cluster.name, agent.cluster.server];
    try {
      const known = { clusters, homeName: config.homeCluster, project: projectOf(spec) };
      const { names, servers } = resolveDestination(spec.destination, known).place;
      return [...names, ...servers];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return [spec.destination.name, spec.destination.server].filter((written) => written !== undefined);
    }
  }
  const isSelected = selectsApp(selection, { sets, clustersOf });
  function keep(object: ControlObject): Application | undefined {
    const app = object as Application;
    // An autonomous cluster's apps are only shown here.
    const matters = replicatedFrom(app) === undefined && (app.metadata.ownerReferences || isSelected(app));
    return matters ? outlineOf(app) : undefined;
  }
  const apps = isOfNamedApps
    ? (await namedApps(runtime, selection.names)).flatMap((app) => keep(app) ?? [])
    : await pickObjects(runtime, 'Application', keep);
  return { apps, sets, clustersOf };
}

/** As much of an app as it takes to select it, to check access to it and to know its pauses. */
function outlineOf(app: Application): Application {
  const { name, namespace, labels, ownerReferences } = app.metadata;
  const { project, destination } = app.spec;
  const annotations = withPauses(undefined, pausesOf(app));
  const metadata = { name, namespace, labels, ownerReferences, annotations };
  return { kind: app.kind, metadata, spec: { project, destination } } as Application;
}

async function namedApps(runtime: Runtime, names: string[]): Promise<ControlObject[]> {
  const found = await pLimit(16).map([...new Set(names)].sort(), async (name) => {
    return (await findObject(runtime, idOfItem(appKey(name))))?.object;
  });
  return found.filter((one) => one !== undefined);
}

function audit(runtime: Runtime, config: Config, caller: Caller, object: Pausable, action: string, refusal?: string) {
  const { object: name, project } =
    object.kind === 'Application'
      ? protectedApp(object as Application, config.controlNamespace)
      : protectedSet(object as ApplicationSet, config.controlNamespace);
  return recordAudit(runtime, config, {
    ...actorOf(caller),
    action,
    resource: CONTROL_KINDS[kindOf(object)].plural,
    object: name,
    project,
    outcome: refusal ? 'refused' : 'allowed',
    reason: refusal,
  });
}

import { findDrop, isWantedBy } from '../../apps/deletion/dropped.ts';
import { type Neighbour, type NeighbourApp, Neighbours } from '../../apps/deletion/neighbours.ts';
import { pauseAgainstDeleting } from '../../apps/deletion/paused.ts';
import { checkApplication } from '../../apps/requests/applications.ts';
import { draftOf, isAdoptable, isOwnedBy, managedPart, owned, released, withoutSets } from '../../apps/sets/draft.ts';
import type { PlannedApp } from '../../apps/sets/plan.ts';
import type { Rules } from '../../apps/sets/rules.ts';
import type { Member } from '../../apps/sets/state.ts';
import { hasCode, invalid, UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { type Application, projectOf } from '../../base/model/application.ts';
import { droppedAt } from '../../base/model/dropped.ts';
import { protectedApp } from '../../control/access/caller.ts';
import { withFeaturesKept } from '../../control/access/feature-rules.ts';
import { refuseToSet } from '../../control/access/project/children.ts';
import { takenBack } from '../../control/admission/take-back.ts';
import { conflict, deleteObject, isGone, putObject, updateObject } from '../../control/admission/write.ts';
import { recordAudit } from '../../control/audit/record.ts';
import type { Config } from '../../control/objects/config.ts';
import { isSetOwner, ownerName } from '../../control/objects/owner.ts';
import { type Found, findObject } from '../../control/objects/read.ts';
import { fullPauseOf, hasPause } from '../../control/pause/reason.ts';
import { type Cause, fateOf } from './fate.ts';
import type { SetRecord } from './record.ts';
import { nextStage } from './rollout.ts';

/** What one step of one set works with. */
export interface SetStep {
  record: SetRecord;
  config: Config;
  rules: Rules;
  /** No further batch of apps is begun after this time. */
  until: number;
}

const MAX_PROBLEM_CHARACTERS = 1000;
const BATCH = 16;

const appOf = (found: Found | undefined) => found?.object as Application | undefined;

/** Works through names in batches, for as long as there is time and the set hasn't been edited. False if some are left. */
export async function inBatches(
  { record, until }: SetStep,
  names: string[],
  work: (name: string) => Promise<void>,
): Promise<boolean> {
  for (let at = 0; at < names.length; at += BATCH) {
    if ((at > 0 && Date.now() > until) || !(await record.isCurrent())) return false;
    const results = await Promise.allSettled(names.slice(at, at + BATCH).map(work));
    // An app that changed under the write stays pending.
    const failed = results.find((one) => one.status === 'rejected' && !hasCode(one.reason, 'Aborted', 'NotFound'));
    if (failed?.status === 'rejected') throw failed.reason;
  }
  return true;
}

/** Reads an app, unless it isn't the set's. */
export async function findOwn(record: SetRecord, name: string): Promise<Found | undefined> {
  const found = await findObject(record.runtime, record.idOfApp(name));
  return found && isOwnedBy(record.set, found.object as Application) ? found : undefined;
}

export function liveOf(found: Found | undefined): Member['live'] {
  const { sync, health } = appOf(found)?.status ?? {};
  const deleting = found?.object.metadata.deletionTimestamp ? true : undefined;
  return found && { sync: sync?.status, health: health?.status, deleting, paused: hasPause(found.object) || undefined };
}

/** Creates or updates an app as planned, as far as the rules let the set. */
export async function convergeMember(step: SetStep, planned: PlannedApp): Promise<void> {
  const { record, rules } = step;
  const { name } = planned.metadata;
  const id = record.idOfApp(name);
  let found = await findObject(record.runtime, id);
  const [action, before] = [found ? 'update' : 'create', record.members.get(name)];
  let problem: string | undefined;
  try {
    const heirTo = found && (await inherits(record, found, planned)) ? found.item.uid : undefined;
    if (await changeFor(step, planned, appOf(found && takenBack(found)), heirTo)) {
      const edit = async (current: unknown) => {
        const draft = (await changeFor(step, planned, current as Application | undefined, heirTo)) ?? current;
        if (!draft) throw conflict(id);
        return draft;
      };
      const guard = () => record.lease.assertHeld();
      const formerOwner = found?.item.owner;
      // That the set inherits from one owner says nothing of the next.
      const review = async (now: Found | undefined) => {
        if (heirTo && now?.item.owner !== formerOwner) throw conflict(id);
      };
      const options = { owner: ownerName(record.item), takesBack: true, guard, review } as const;
      found = await putObject(record.runtime, id, edit, options);
      await audit(step, action, planned);
    }
    // It will tell only its last writer that it has gone, so the set must look again by itself.
    if (found?.object.metadata.deletionTimestamp && found.item.owner !== ownerName(record.item))
      throw invalid(`application ${name} is being deleted, and will be made anew once it has gone`);
  } catch (error) {
    if (!(error instanceof UserError) || error.code === 'Aborted') throw error;
    problem = error.message.slice(0, MAX_PROBLEM_CHARACTERS);
    if (problem !== before?.problem) await audit(step, action, planned, problem);
  }

  const own = found && isOwnedBy(record.set, found.object as Application) ? found : undefined;
  const seen = { planned, found: problem ? undefined : own };
  const stage = rules.steps && nextStage(rules.steps, before?.stage, seen, Date.now());
  record.members.set(name, { planned: before?.planned, problem, live: liveOf(own), stage });
}

/** Whether an app has been dropped by whoever had it, this set included, and so passes to the set that generates it. */
async function inherits(record: SetRecord, found: Found, planned: PlannedApp): Promise<boolean> {
  const app = found as unknown as NeighbourApp;
  const isDeleting = droppedAt(app.object) !== undefined;
  if (isOwnedBy(record.set, app.object)) return isDeleting;
  if (!isDeleting && !(await hasBetterClaim(record, app))) return false;
  const project = projectOf(planned.spec);
  if (projectOf(app.object.spec) === project) return true;
  // Its history and its objects aren't this project's to have.
  const advice = `to let this set take it over, change its project to ${project}`;
  throw invalid(`application ${planned.metadata.name} exists already in another project; ${advice}`);
}

/** Two sets that Git has both dropped would otherwise take an app from each other for as long as they last. */
async function hasBetterClaim({ runtime, item, set }: SetRecord, app: NeighbourApp): Promise<boolean> {
  const dropOf = async (one: Neighbour) => findDrop(await Neighbours.above(runtime, one.item), one);
  const drop = await dropOf(app);
  return drop !== undefined && (drop.lost === app || !(await dropOf({ item, object: set } as Neighbour)));
}

/**
 * The draft to write, or undefined if there is nothing to do. Throws if the app may not be written. `heirTo` is the
 * uid of an app that the set inherits.
 */
async function changeFor(
  { record, config, rules }: SetStep,
  planned: PlannedApp,
  live: Application | undefined,
  heirTo: string | undefined,
) {
  const { set } = record;
  const isOwn = live !== undefined && isOwnedBy(set, live);
  if (live && !isOwn && live.metadata.uid !== heirTo && !isAdoptable(set, live, planned)) {
    throw invalid(`application ${planned.metadata.name} exists already and does not belong to this set`);
  }
  const refusal = live && refuseToSet(set, projectOf(live.spec), await config.projects());
  if (refusal) throw invalid(`application ${planned.metadata.name} is left as it is: ${refusal}`);
  // It is made anew once it has gone.
  if (live?.metadata.deletionTimestamp || !rules.may.create) return undefined;
  const draft =
    live && !rules.may.update
      ? managedPart(live)
      : await withFeaturesKept(config, await draftOf(planned, live, rules), live);
  if (isOwn && sameJson(draft, managedPart(live))) return undefined;

  const metadata = { ...live?.metadata, ...draft.metadata, namespace: set.metadata.namespace };
  const app = { ...live, metadata, spec: draft.spec } as Application;
  if (!sameJson(app.spec, live?.spec)) await checkApplication(record.runtime, config, app, false);
  return owned(set, isOwn ? app : withoutSets(app));
}

/** Whether a parent has applied one of the set's apps since the set last wrote it, and still wants it. */
async function hasParent({ runtime }: SetRecord, found: Found): Promise<boolean> {
  const app = found as unknown as NeighbourApp;
  if (!app.item.owner || isSetOwner(app.item.owner)) return false;
  const line = await Neighbours.above(runtime, app.item);
  const [parent] = line.ancestorsOf(app.item);
  return parent !== undefined && (await isWantedBy(line, parent, app)) === true;
}

/**
 * Deals with an app that the set doesn't want. It stays a member for as long as it exists and is the set's. Without a
 * cause, the set isn't sure enough to act, and only looks at the app.
 */
export async function retireMember(step: SetStep, name: string, cause: Cause | undefined): Promise<void> {
  const { record, config, rules } = step;
  const { runtime, set } = record;
  const id = record.idOfApp(name);
  const stillOwn = (current: unknown) => {
    record.lease.assertHeld();
    if (!isOwnedBy(set, current as Application)) throw conflict(id);
    return current as Application;
  };
  let found = await findOwn(record, name);
  const { keepsResources } = rules;
  const projects = await config.projects();
  const pause =
    found && cause === 'not-generated'
      ? await pauseAgainstDeleting(runtime, config, { found, keepsResources })
      : undefined;
  const fate = found && cause && fateOf({ set, rules, cause, app: found.object as Application, projects, pause });
  const at = cause === 'set-deleted' ? droppedAt(set) : (record.state.plannedAt ?? Date.now());
  if (found && fate && (fate.action === 'release' || (at && (await hasParent(record, found))))) {
    await updateObject(runtime, id, (app) => released(set, stillOwn(app)));
    await audit(step, 'update', found.object as Application);
    found = undefined;
  } else if (found && cause && fate?.action === 'delete' && !found.object.metadata.deletionTimestamp) {
    const confirm = (current: unknown) => {
      const app = stillOwn(current);
      const latest = fateOf({ set, rules, cause, app, projects, pause: fullPauseOf(config, app) });
      if (latest.action !== 'delete') throw conflict(id);
      const { finalizers } = latest;
      return finalizers === app.metadata.finalizers ? app : { ...app, metadata: { ...app.metadata, finalizers } };
    };
    found = await deleteObject(runtime, id, confirm, { droppedAt: at });
    await audit(step, 'delete', found.object as Application);
  }
  const stage = set.metadata.deletionTimestamp ? record.members.get(name)?.stage : undefined;
  const waitsFor = fate?.action === 'wait' ? fate.reason : undefined;
  if (found && !isGone(found.stored)) record.members.set(name, { live: liveOf(found), stage, waitsFor });
  else record.members.delete(name);
}

export function audit(
  { record, config }: SetStep,
  action: string,
  { metadata: { name }, spec }: PlannedApp,
  refusal?: string,
): Promise<void> {
  return recordAudit(record.runtime, config, {
    actor: `applicationset:${record.item.sk}`,
    action,
    resource: 'applications',
    outcome: refusal ? 'refused' : 'allowed',
    reason: refusal,
    ...protectedApp({ metadata: record.idOfApp(name), spec }, config.controlNamespace),
  });
}

// One step of one app: load, authorise, get the desired state, compare, decide, sync, save, publish.
// The stages read the record and return updates. This is the only file that applies them.
import { invalid, UserError } from '../../base/errors.ts';
import { digestOf } from '../../base/json.ts';
import { withLogFields } from '../../base/log.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import { isGone } from '../../control/admission/write.ts';
import type { Config } from '../../control/objects/config.ts';
import { configFor } from '../../control/objects/config.ts';
import { present } from '../../control/objects/read.ts';
import { withPauseShown } from '../../control/pause/reason.ts';
import { tidyInventory } from '../../engine/app/tidy.ts';
import { memoryOf } from '../../engine/index.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { auditApp } from '../item/audit.ts';
import type { Update } from '../item/record.ts';
import { AppRecord, startOver } from '../item/record.ts';
import type { AppItem } from '../item/state.ts';
import { waitForLibrary } from '../library/copy.ts';
import { wakeOwner } from '../listeners/owner.ts';
import { openOutbox } from '../listeners/seam.ts';
import { hasWaiters, standingOf, wakeWaiters } from '../safety/waiters.ts';
import { authorise, moveTo, noteContact, openStep, refused, unreadable } from './authorise.ts';
import type { Examined } from './compare/examine.ts';
import { examine, examineAgain } from './compare/examine.ts';
import { report, snapshotsOf } from './compare/report.ts';
import type { Save, Step, Verdict } from './context.ts';
import { releaseHooksUnlessPaused } from './context.ts';
import { reviewCandidate } from './decide/candidate.ts';
import { type Decision, decide } from './decide/decide.ts';
import { afterTakingBack, tearDownApplication } from './delete/deletion.ts';
import { Rendering } from './desired/rendering.ts';
import { type Gate, openGate } from './gate.ts';
import { inheritHistory } from './imported.ts';
import { releaseAbandoned } from './publish/abandoned-hooks.ts';
import { conclude, newsForOwner, nextStepAt } from './publish/conclude.ts';
import { enrol, enrolSources } from './publish/enrol.ts';
import { forgetApplication, stateFor } from './publish/forget.ts';
import { tellFormerSets } from './publish/former-sets.ts';
import { observe } from './publish/observers.ts';
import { verdictOf } from './publish/verdict.ts';
import { releaseElsewhere, runElsewhere } from './runner.ts';
import { endIfFromBackup } from './sync/backup.ts';
import { Running } from './sync/run.ts';
import { runOperation } from './sync/sync.ts';

export async function reconcileApplication(
  runtime: Runtime,
  lease: Lease<AppItem>,
  deadline: number,
  fault?: UserError,
): Promise<Ending> {
  // Load.
  const { item } = lease;
  const [config, stored, facts, state] = await Promise.all([
    configFor(runtime, item),
    runtime.encryption.decrypt(item, item.object),
    runtime.encryption.decrypt(item, item.status),
    runtime.encryption.decrypt(item, item.state),
  ]);
  if (!stored) {
    const retryAt = await releaseElsewhere(runtime, config, lease, deadline);
    return retryAt ? { nextDueAt: retryAt } : forgetApplication(runtime, config, lease, state);
  }
  const record = new AppRecord(runtime, lease, stored, facts, stateFor(stored.object.metadata.uid, state));
  if (ON_APP.skipReconcile.of(record.app)) return { change: await enrolSources(runtime, item, record.app) };
  const putOffUntil = await waitForLibrary(runtime, config);
  if (putOffUntil) return { nextDueAt: putOffUntil };

  return withLogFields({ app: item.sk, project: record.app.spec.project }, async () => {
    const before = digestOf(record.status);
    // Others may have been waiting for the app since before it had an item to mark.
    if (!item.state && (await hasWaiters(runtime, item))) {
      record.apply({ attributes: { awaited: true } });
      await record.save();
    }
    record.outbox = await openOutbox(runtime, config, item, () => ({ ...record.app, status: record.status }));
    const verdict =
      (await runElsewhere(runtime, config, record, deadline)) ??
      (await runGated(runtime, config, record, deadline, fault));
    return publish(runtime, config, record, verdict, before);
  }).catch(startOver);
}

/** A gate hears of every look at its app, also of one that failed. */
async function runGated(
  runtime: Runtime,
  config: Config,
  record: AppRecord,
  deadline: number,
  fault: UserError | undefined,
): Promise<Verdict> {
  const gate = await openGate(runtime, config, record);
  const verdict = await runHere(runtime, config, record, deadline, { fault, gate });
  if (!gate) return verdict;
  record.apply(...(verdict.updates ?? []));
  if (record.status.sync?.status === 'Unknown') record.apply(gate.observe({}));
  const { conditions = [], dueTimes, updates } = await gate.verdict();
  return {
    updates,
    failing: verdict.failing,
    conditions: verdict.conditions?.concat(conditions),
    dueTimes: [...verdict.dueTimes, ...dueTimes],
  };
}

/** Authorises the app, and then deploys or deletes it. */
async function runHere(
  runtime: Runtime,
  config: Config,
  record: AppRecord,
  deadline: number,
  { fault, gate }: { fault: UserError | undefined; gate: Gate | undefined },
): Promise<Verdict> {
  const settings = await config.settings();
  const operation = () => Running.of(record, settings);
  record.apply(inheritHistory(record), afterTakingBack(record), { attributes: { project: record.app.spec.project } });
  record.apply(...endIfFromBackup(config, record.stored, operation()));

  const access = await authorise(runtime, config, record, deadline);
  if (access instanceof UserError) return refused(record, operation(), access);
  if (!access.refusal) record.apply(...moveTo(record, operation(), access.place));
  const step = openStep(runtime, config, record, access);
  const apply = (...updates: Update[]) => record.apply(...updates, { state: memoryOf(step.engine) });
  const save: Save = (...updates) => {
    apply(...updates);
    return record.save();
  };

  const running = operation();
  if (access.refusal) {
    // The hooks of a sync that is under way are still cleaned up, if the app may reach them.
    if (running?.run.progress && !step.scope.refusePlacement()) {
      running.stop('invalid', `InvalidSpecError: ${access.refusal}`);
      apply(...(await runOperation(step, running, { save })));
    }
    return refused(record, operation(), invalid(access.refusal));
  }

  let verdict: Verdict;
  try {
    if (fault) throw fault;
    if (record.app.metadata.deletionTimestamp) {
      if (running) apply(...(await runOperation(step, running, { save })));
      verdict = await tearDownApplication(step, save);
      verdict.dueTimes.push(running?.nextDueAt);
    } else verdict = await deploy(step, gate, { apply, save, operation });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    verdict = unreadable(record, operation(), error);
  }
  apply(...(verdict.updates ?? []));
  apply(await noteContact(step, verdict.failing));
  return { ...verdict, updates: [] };
}

interface Writer {
  apply(...updates: Update[]): void;
  save: Save;
  operation(): Running | undefined;
}

/** One step towards Git. After a sync, the loop goes round once more, to report what the sync has left. */
async function deploy(step: Step, gate: Gate | undefined, { apply, save, operation }: Writer): Promise<Verdict> {
  const { record, engine } = step;
  // Get the desired state.
  const [rendering, hold] = [await Rendering.open(step), await gate?.hold()];
  rendering.hold(hold?.held, hold?.resolveAfter);
  apply(...(hold?.updates ?? []), rendering.takeUpdate());

  let examined: Examined | undefined;
  let decision: Decision = { conditions: [], dueTimes: [] };
  let synced: Running | undefined;
  const { desired } = rendering;
  for (;;) {
    // Compare.
    examined = desired && (await (examined ? examineAgain(step, examined) : examine(step, desired)));
    apply(...(examined?.updates ?? []));
    const seen = { desired: rendering.desired, latest: examined?.latest, comparison: examined?.comparison };

    // Decide, unless an operation is waiting to be carried on.
    if (synced || !record.app.operation) {
      const review = await reviewCandidate(step, seen);
      apply(...review.updates);
      decision = await decide(step, seen, review);
      apply(...(decision.updates ?? []), ...((!synced && decision.start) || []));
    }
    const running = synced ? undefined : operation();
    apply(...(running?.takeUpdates() ?? []));
    // A sync may have asked for a newer render, which the status must then wait for.
    if (examined && seen.desired) {
      // The sync would outdate them at once, and the next round stores them.
      if (!running) apply(await snapshotsOf(step, examined.comparison));
      apply(...report(step, examined.comparison, seen.desired));
      if (gate) apply(gate.observe(seen));
    }
    if (!running) break;

    // Sync.
    apply(...(await runOperation(step, running, { rendering, latest: seen.latest, save })));
    synced = running;
  }

  const isReleased = record.state.run?.progress !== undefined || (await releaseHooksUnlessPaused(step));
  if (examined && rendering.desired && !record.state.run) tidyInventory(engine, examined.comparison);
  const verdict = await verdictOf(step, rendering.desired, examined, decision);
  return { ...verdict, dueTimes: [...verdict.dueTimes, synced?.nextDueAt], failing: verdict.failing || !isReleased };
}

/** Saves the verdict, and tells those who wait for the app. They are woken after the save and before the step is done. */
async function publish(
  runtime: Runtime,
  config: Config,
  record: AppRecord,
  verdict: Verdict,
  before: string,
): Promise<Ending> {
  record.apply(...(verdict.updates ?? []));
  record.apply({
    state: { stranded: await releaseAbandoned(runtime, config, record.lease, record.state, record.app) },
  });
  const observations = await observe(runtime, config, record);
  const conditions = verdict.conditions && [
    ...observations.flatMap((one) => one.conditions),
    ...withPauseShown(verdict.conditions, config, record.app),
    ...(record.outbox?.settle() ?? []),
  ];
  record.apply(...conclude(config, record, { ...verdict, conditions }, before));
  const audit = async () => {
    for (const event of record.events) await auditApp(runtime, config, record.app, event);
  };
  if (isGone(record.stored)) return record.ending(Date.now(), audit);

  const save: Save = (...updates) => {
    record.apply(...updates);
    return record.save();
  };
  for (const { followUp } of observations) record.apply(await followUp(save));

  const news = newsForOwner(record);
  // The owner may see what is saved here. Should this step die, the next must tell it even of what it was last told.
  if (news) record.apply({ state: { told: undefined } });
  if (news || record.item.awaited) await record.save();
  if (news) {
    await wakeOwner(runtime, record.item);
    record.apply({ state: { told: news } });
  }
  record.apply(await tellFormerSets(runtime, record));
  if (record.item.awaited)
    await wakeWaiters(
      runtime,
      record.item,
      await standingOf(config, present(record.item, record.stored, record.facts)),
    );
  const { change, needsAnother } = await enrol(runtime, config, record);
  record.apply({ change });
  return record.ending(nextStepAt(record, [...verdict.dueTimes, needsAnother ? Date.now() : undefined]), audit);
}

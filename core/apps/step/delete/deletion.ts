import { backoff } from '../../../base/backoff.ts';
import { RESOURCES_FINALIZER } from '../../../base/model/application.ts';
import { releaseHooks } from '../../../engine/sync/hooks.ts';
import {
  type DeleteHook,
  dropOurFinalizers,
  HOOK_FINALIZERS,
  isHookFinalizer,
  isOurFinalizer,
} from '../../item/finalizers.ts';
import type { AppView, Update } from '../../item/record.ts';
import type { AppState } from '../../item/state.ts';
import { healthUpdate } from '../../item/status.ts';
import type { Save, Step, Verdict } from '../context.ts';
import { Cascade } from './cascade.ts';
import { cleanUpHooks, deleteHooksOf, type Hook, runHooks } from './delete-hooks.ts';
import type { DeletionProgress, Pending } from './progress.ts';

/** The last stage may delete the app's own project or cluster, after which the app is not valid. */
export const isAtLastStage = ({ deletion }: AppState): boolean => deletion?.done.includes('Namespaces') ?? false;

/** An app whose deletion has been taken back syncs as a new one would, since some of its objects may have gone. */
export const afterTakingBack = ({ app, state }: AppView): Update =>
  state.deletion && !app.metadata.deletionTimestamp
    ? { state: { deletion: undefined, last: undefined, takenBack: (state.takenBack ?? 0) + 1 } }
    : {};

/** The step of an app that is being deleted, once its operation has ended. */
export async function tearDownApplication(step: Step, save: Save): Promise<Verdict> {
  const { record, paused } = step;
  const { finalizers = [], deletionTimestamp = '' } = record.app.metadata;
  if (record.app.operation || !finalizers.some(isOurFinalizer)) return { dueTimes: [] };
  if (paused) return { conditions: [{ type: 'PausedWarning', message: paused }], dueTimes: [] };

  const [deletion, updates] = [structuredClone(record.state.deletion ?? { done: [] }), [] as Update[]];
  const sofar = () => [...updates.splice(0), { state: { deletion: structuredClone(deletion) } }];
  const pending = await advanceDeletion(step, { deletion, updates, save: () => save(...sofar()) });
  const done = [...sofar(), { values: { watched: undefined } }];
  if (!pending) return { conditions: [], dueTimes: [], updates: [...done, dropOurFinalizers(record)] };
  const message = `Waiting for ${pending.waitingFor}`;
  return {
    conditions: pending.isFault ? [{ type: 'DeletionError', message }] : [],
    dueTimes: [pending.forPerson ? undefined : (pending.until ?? backoff(Date.parse(deletionTimestamp), 30_000))],
    updates: [...done, healthUpdate(record.status, { status: 'Progressing', message })],
  };
}

/** Takes a deletion as far as it can go now. Each stage removes what the ones before it still needed. */
async function advanceDeletion(step: Step, progress: DeletionProgress): Promise<Pending | undefined> {
  const { record } = step;
  const { finalizers = [] } = record.app.metadata;
  const { deletion } = progress;
  const finalizer = finalizers.find((name) => name.startsWith(RESOURCES_FINALIZER));
  const cascade = new Cascade(step, finalizer?.endsWith('/background') ? 'Background' : 'Foreground', progress);
  const deleteAll = async (part: Parameters<Cascade['remove']>[0]) => (finalizer ? cascade.remove(part) : undefined);

  let loaded: Hook[] | undefined;
  async function hooks(): Promise<Hook[]> {
    loaded ??= !deletion.skipsHooks && finalizers.some(isHookFinalizer) ? await deleteHooksOf(step) : [];
    return loaded.filter(({ type }) => finalizers.includes(HOOK_FINALIZERS[type]));
  }
  const release = async (): Promise<Pending | undefined> =>
    (await releaseHooks(step.engine)) ? undefined : { waitingFor: "a hook's finalizer to be removed" };
  async function run(type: DeleteHook): Promise<Pending | undefined> {
    const own = (await hooks()).filter((hook) => hook.type === type);
    // The hooks of a sync, or of the stage before, whose end has been saved by now.
    const isFirstLook = !own.some(({ ref }) => step.engine.inventory.get(ref)?.held);
    return (isFirstLook ? await release() : undefined) ?? runHooks(step, progress, own);
  }

  const stages: Record<string, () => Promise<Pending | undefined>> = {
    handover: () => cascade.handOver(),
    PreDelete: () => run('PreDelete'),
    resources: async () => (await release()) ?? deleteAll('resources'),
    PostDelete: () => run('PostDelete'),
    hooks: async () => (await release()) ?? cleanUpHooks(step, await hooks()),
    Namespaces: () => deleteAll('Namespaces'),
    configuration: () => deleteAll('configuration'),
  };
  for (const [name, stage] of Object.entries(stages)) {
    if (deletion.done.includes(name)) continue;
    const pending = await stage();
    if (pending) return pending;
    deletion.done.push(name);
    // A hook's end must be stored before its finalizer lets it vanish.
    if (loaded?.length) await progress.save();
  }
  return undefined;
}

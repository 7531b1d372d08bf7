import type { Runtime } from '../../../platform/runtime/runtime.ts';
import type { AppView, Update } from '../../item/record.ts';
import { outdatedSetsOf, tellOwner } from '../../listeners/owner.ts';

/** Tells each set once that it has lost the app. The app's step does this, since the set that took it may have died. */
export async function tellFormerSets(runtime: Runtime, { item, state }: AppView): Promise<Update> {
  const sets = outdatedSetsOf(item);
  for (const set of sets) if (!state.toldSets?.includes(set)) await tellOwner(runtime, set, item);
  return { state: { toldSets: sets.length > 0 ? sets : undefined } };
}

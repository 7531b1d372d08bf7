import type { Config } from '../../../control/objects/config.ts';
import type { Runtime } from '../../../platform/runtime/runtime.ts';
import type { Ending } from '../../../platform/step/contract.ts';
import type { Lease } from '../../../platform/store/lease.ts';
import { leaveLists } from '../../item/lists.ts';
import type { AppItem, AppState } from '../../item/state.ts';
import { formerOwnersOf, tellOwner, wakeOwner } from '../../listeners/owner.ts';
import { tellForgotten } from '../../listeners/seam.ts';
import { unsubscribe } from '../../repos/subscriptions.ts';
import { ABSENT, wakeWaiters } from '../../safety/waiters.ts';
import { abandonHooks, releaseAbandoned } from './abandoned-hooks.ts';

const RETRY_MS = 60_000;

/** The state of the app with this uid. One that has taken a deleted app's name inherits only its loose ends. */
export function stateFor(uid: string, stored: AppState | undefined): AppState {
  if (stored?.uid === uid) return stored;
  const { inventory = [], stranded, hookSeconds } = { ...stored, ...(stored && abandonHooks(stored)) };
  return { uid, synced: {}, inventory, stranded, hookSeconds };
}

/** The last step of a deleted app: it releases its hooks, leaves its subscriptions and lists, and removes its item. */
export async function forgetApplication(
  runtime: Runtime,
  config: Config,
  lease: Lease<AppItem>,
  state: AppState | undefined,
): Promise<Ending> {
  const { item } = lease;
  await tellForgotten(runtime, item);
  const desired = await runtime.encryption.decrypt(item, item.desired);
  for (const repo of desired?.repos ?? []) await unsubscribe(runtime, repo, item.sk, desired?.requestId);
  await wakeOwner(runtime, item);
  for (const former of formerOwnersOf(item)) await tellOwner(runtime, former, item);
  if (item.awaited) await wakeWaiters(runtime, item, ABSENT);

  const released = !(await releaseAbandoned(runtime, config, lease, stateFor('', state)));
  if (released) await leaveLists(runtime, lease);
  return { remove: released, nextDueAt: Date.now() + (released ? 0 : RETRY_MS) };
}

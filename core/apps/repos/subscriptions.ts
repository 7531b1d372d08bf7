import { randomInt } from 'node:crypto';
import { gathered } from '../../base/gather.ts';
import { shardOf } from '../../control/objects/identity.ts';
import { perRuntime, type Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { FORMAT } from '../../platform/store/layout.ts';
import { due } from '../../platform/store/lease.ts';
import { type RepoItem, repoKey, type Subscription, type SubscriptionItem, subscriptionKey, trackId } from './item.ts';

/** Fencing numbers are clocks. A frozen worker's is a whole lease older than its successor's, and clocks differ by far less. */
const FENCE_SLACK = 15_000_000;

/** By a random step, so that a count which starts again on a new or restored item meets none that is remembered. */
const raiseShard = (app: string) => ({ [`s${shardOf(app)}`]: randomInt(1, 2 ** 24) });

/** Tells a repository that these apps' subscriptions have been written, and gives its tracks as they then are. */
const announce = perRuntime(({ table, encryption }) =>
  gathered(async (apps: string[], repo) => {
    const add = Object.assign({}, ...apps.map(raiseShard));
    const known = await table.updateAndRead<RepoItem>(repoKey(repo), { add, when: [{ present: 'pk' }] });
    return (await encryption.decrypt(repoKey(repo), known?.state))?.tracks ?? {};
  }),
);

/**
 * Records what an app has read from a repository, and makes sure that no commit slips past in between: a check
 * records what it has listed before it reads the subscriptions, and this reads that after writing one.
 */
export async function subscribe(
  runtime: Runtime,
  repo: string,
  { app, requestId, fence }: { app: string; requestId: string; fence: number },
  subscription: Subscription,
): Promise<void> {
  const { table, encryption, queues } = runtime;
  const key = subscriptionKey(repo, app);
  const item: SubscriptionItem = {
    ...key,
    requestId,
    fence,
    subscription: await encryption.encrypt(key, 'desired', subscription),
  };
  await table.put(item, [
    { either: [{ absent: 'fence' }, { attribute: 'fence', is: '<', value: fence + FENCE_SLACK }] },
  ]);

  const tracks = await announce(runtime)(repo, app);
  const isFollowed = subscription.inputs.every(({ tracked, revision }) => {
    const track = tracks[trackId(tracked)];
    return track && !track.leaving && (track.failingSince ? revision === '' : track.listed?.revision === revision);
  });
  if (isFollowed) return;
  const { set, add } = due('render');
  await table.update(repoKey(repo), {
    set: { ...set, format: FORMAT },
    add: { ...add, ...raiseShard(app), rechecks: 1 },
  });
  await queues.send('render', [{ message: repoKey(repo) }]);
}

/** The repository's next check then finds out whether anybody still follows it. */
export async function unsubscribe({ table }: Runtime, repo: string, app: string, requestId?: string): Promise<void> {
  const removed = await table.remove(subscriptionKey(repo, app), requestId ? [equals('requestId', requestId)] : []);
  if (removed) await table.update(repoKey(repo), { add: { rechecks: 1 }, when: [{ present: 'pk' }] });
}

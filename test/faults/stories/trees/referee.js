import { PARTITIONS } from '../../../../core/platform/store/layout.ts';
import { Referee } from '../../referee.js';
import { keyOf } from './history.js';

export const ownerOf = ({ metadata }) => metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0];

/** From which of the two ways of going an object asks to be kept. */
export function marksOf({ metadata: { annotations = {} } }) {
  const options = annotations['argocd.argoproj.io/sync-options'] ?? '';
  return {
    prune: options.includes('Prune=false'),
    deletion: options.includes('Delete=false') || annotations['helm.sh/resource-policy'] === 'keep',
  };
}

/**
 * Judges every deletion in the clusters by the commits that have been pushed and the marks on the object. The table
 * only says whether an app is being deleted.
 */
export class TreeReferee extends Referee {
  counts = { applies: 0, deletions: 0, moves: 0, 'deleted apps': 0 };
  #apps = new Map();

  async stored(key) {
    if (!key.pk.startsWith(PARTITIONS.apps)) return;
    const name = key.sk.split('/')[1];
    const { object: stored, item } = await this.open(key, ['object']);
    const { deletionTimestamp } = stored?.object.metadata ?? {};
    const state = stored ? `${deletionTimestamp ? 'deleting' : 'standing'}, of ${item.owner}` : 'gone';
    const before = this.#apps.get(name) ?? 'gone';
    if (state === before) return;
    this.#apps.set(name, state);
    this.world.note(`APP ${name} is ${state}`);
    if (deletionTimestamp) this.world.weather.heat('reconcile');
    if (!stored) this.counts['deleted apps']++;
  }

  happened({ type, object, before, server }, worker) {
    const { rig, people } = this.world;
    const keyFor = (one) => keyOf(rig.servers.indexOf(server), one);
    const isGoing = type === 'DELETED' || object.metadata.deletionTimestamp !== undefined;
    const what = isGoing && type !== 'DELETED' ? 'DELETING' : type;
    this.world.note(`CLUSTER ${what} ${keyFor(object)}, of ${ownerOf(object)}, by ${worker?.name ?? 'the test'}`);
    if (!worker || before?.metadata.deletionTimestamp) return;
    if (!isGoing) {
      this.counts[before && ownerOf(before) && ownerOf(before) !== ownerOf(object) ? 'moves' : 'applies']++;
      return;
    }
    this.counts.deletions++;
    const deleter = ownerOf(object);
    const way = this.#apps.get(deleter)?.startsWith('deleting') ? 'deletion' : 'prune';
    const isInside = ({ kind, metadata }) =>
      object.kind === 'Namespace' ? metadata.namespace === object.metadata.name : object.spec?.names?.kind === kind;
    const contents = server.objects.filter((one) => isInside(one) && !one.metadata.deletionTimestamp);
    for (const lost of [object, ...contents]) {
      const key = keyFor(lost);
      const story = `${key} went in a ${way} of ${deleter}${lost === object ? '' : `, with ${keyFor(object)}`}`;
      const since = Number(lost.metadata.annotations?.['test/since'] ?? 0);
      const commits = people.pushed.filter(({ index }) => index >= since);
      if (commits.every(({ wanted }) => wanted.has(key)) && !people.hasGivenUp(key))
        this.broken('uid', `${story}, though every commit from ${commits[0].index} on wants it`);
      const marks = marksOf(lost);
      if (ownerOf(lost) === deleter ? marks[way] : marks.prune || marks.deletion)
        this.broken('kept', `${story}, though it is marked to be kept`);
    }
  }
}

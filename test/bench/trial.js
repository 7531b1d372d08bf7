// The deeds that `compare` and `scale` time, on any product. An app here is `{ name, repo, destination }`, and has a
// ConfigMap of its name whose `version` shows what has been deployed.
import { EventEmitter, once } from 'node:events';
import pLimit from 'p-limit';
import { connect } from '../../infra/local/sandbox/kube.ts';
import { writeFiles } from '../rig/git.js';
import { AUTOMATED, argo } from '../rig/manifests.js';
import { until } from './fleet.js';

const GIVE_UP_MS = 3_600_000;
const POLL_MS = 100;
/** Up to this many apps are asked for one by one, and not listed again. */
const FEW = 20;

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
export const rounded = (number) => Number(number.toPrecision(3));

/** Five apps from all over the fleet. Each is used once, since Argo CD backs off from healing the same app again. */
export const fiveOf = (apps) => [0, 1, 2, 3, 4].map((n) => apps[Math.floor((n * apps.length) / 5)]);

/** Measures a deed on each app in turn, and gives the median of each figure. */
export async function medianOver(apps, measure) {
  const runs = [];
  for (const app of apps) runs.push(await measure(app));
  return Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]));
}

export function manifestOf({ name, repo, destination, labels, annotations }) {
  const source = { repoURL: repo.url, path: name, targetRevision: 'HEAD' };
  const app = argo('Application', name, { project: 'default', source, destination, syncPolicy: AUTOMATED });
  return { ...app, metadata: { ...app.metadata, labels, annotations } };
}

/** Watches the clusters' ConfigMaps, so that waiting for a change asks nothing of the product. */
export function watchVersions(clusters) {
  const [versions, events, clients] = [new Map(), new EventEmitter(), clusters.map(connect)];
  let isOpen = true;
  async function follow(client) {
    // The server ends a watch after half an hour or so.
    while (isOpen) {
      for await (const { object } of client.watch('/api/v1/configmaps')) {
        versions.set(object.metadata.name, object.data?.version);
        events.emit('change', object.metadata.name);
      }
    }
  }
  for (const client of clients) follow(client).catch((error) => isOpen && events.emit('error', error));
  return {
    /** Resolves when each has been seen at the version, from now on. */
    async shown(names, version) {
      const missing = new Set(names);
      function hear(name) {
        if (versions.get(name) === version && missing.delete(name) && missing.size === 0) events.emit('shown');
      }
      events.on('change', hear);
      await once(events, 'shown', { signal: AbortSignal.timeout(GIVE_UP_MS) });
      events.off('change', hear);
      return { endedAt: performance.now() };
    },
    [Symbol.dispose]() {
      isOpen = false;
      for (const client of clients) client.close();
    },
  };
}

const namesOf = (apps) => apps.map(({ name }) => name);

export function trialOf(product, versions) {
  /** Waits until the apps are Synced and Healthy at their repositories' heads, with few lists of them all. */
  async function settled(apps) {
    const heads = new Map(apps.map(({ name, repo }) => [name, repo.head]));
    const isPending = ({ metadata, operation, status: { sync, health } = {} }) =>
      heads.has(metadata.name) &&
      (operation ||
        sync?.status !== 'Synced' ||
        sync.revision !== heads.get(metadata.name) ||
        health?.status !== 'Healthy');
    const settles = (name) => until(async () => !isPending(await product.get(name)), POLL_MS);
    let pending = namesOf(apps);
    while (pending.length > FEW) {
      await settles(pending.at(-1));
      const listedAt = performance.now();
      pending = (await product.list()).filter(isPending).map(({ metadata }) => metadata.name);
      if (pending.length === 0) return { endedAt: listedAt };
    }
    await Promise.all(pending.map(settles));
    return { endedAt: performance.now() };
  }

  return {
    settled,
    /** From the first app's creation until all are Synced and Healthy. */
    onboard: (apps, version) =>
      product.meter.measure(async () => {
        const shown = versions.shown(namesOf(apps), version);
        await pLimit(8).map(apps, (app) => product.create(manifestOf(app)));
        await shown;
        return settled(apps);
      }),
    /** From the webhooks until the clusters show the version. `filesOf` gives an app's files at a version. */
    async push(apps, version, filesOf) {
      const repos = Map.groupBy(apps, ({ repo }) => repo);
      const changes = [...repos].map(([repo, own]) => [
        repo,
        Object.assign({}, ...own.map((app) => filesOf(app, version))),
      ]);
      // A poll may find a commit before its webhook, so all that takes long comes first, and the watch begins early.
      for (const [repo, files] of changes) await writeFiles(repo.folder, files).then(() => repo.git('add', '--all'));
      const shown = versions.shown(namesOf(apps), version);
      await Promise.all(changes.map(([repo, files]) => repo.commitStaged(files)));
      const requests = () => repos.keys().reduce((sum, repo) => sum + repo.requests, 0);
      const before = requests();
      const figures = await product.meter.measure(async () => {
        await Promise.all(repos.keys().map((repo) => product.deliver(repo.pushEvent())));
        return shown;
      });
      const gitRequests = requests() - before;
      await settled(apps);
      await product.meter.rest();
      return { ...figures, gitRequests };
    },
  };
}

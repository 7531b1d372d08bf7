// The apps, what people do to them, and what the clusters must then hold.
import { createHmac } from 'node:crypto';
import { APPS, WEBHOOK_SECRET } from '../rig/driftless.js';
import { configMap, deployment, namespace, service, within } from '../rig/manifests.js';
import { SUBSCRIBED } from './clients.js';
import {
  application,
  applicationSet,
  CLAIM,
  claim,
  clusterSecret,
  FILES,
  hasWorkload,
  NAMESPACE,
  volume,
} from './manifests.js';

/** How many apps of each kind stay for the whole run, by who declares them. */
const STAYING = {
  api: { plain: 6, helm: 4, kustomize: 4, hooks: 2, large: 2, small: 2 },
  set: { small: 4 },
  parent: { small: 4 },
};
const CLAIMANTS = ['api-small-1', 'api-small-2'];
const PARENT = 'parent';

export const SHOWN = 'api-plain-1';

export async function createFleet({ product: { api, control }, clusters, git, fail }) {
  const [home, second] = clusters;
  const monorepo = await git.createRepo('fleet', { 'README.md': 'The apps of the soak\n' });
  const apps = new Map();
  const uids = new Map();
  const counts = { pushes: 0, handEdits: 0, appsReplaced: 0, moves: 0 };
  const turns = new Map();

  function add(owner, kind, name, repo = monorepo) {
    const cluster = owner === 'set' || (apps.size % 2 && !CLAIMANTS.includes(name)) ? second : home;
    const annotations = kind === 'hooks' ? { [SUBSCRIBED]: '' } : undefined;
    const path = `${owner}/${name}`;
    return apps.set(name, { owner, kind, name, repo, path, cluster, annotations, version: 'v0' }).get(name);
  }

  const declaration = (app, content) => app.owner === 'parent' && { [`children/${app.name}.yaml`]: content };
  const filesOf = (app) => ({
    ...Object.fromEntries(
      Object.entries(FILES[app.kind](app.name, app.version)).map(([file, text]) => [`${app.path}/${file}`, text]),
    ),
    ...declaration(app, application(app)),
  });
  const claimFile = (turn) => `api/${CLAIMANTS[turn % 2]}/claim.yaml`;

  async function push(files) {
    await monorepo.commit(files);
    counts.pushes++;
    const body = JSON.stringify(monorepo.pushEvent());
    const signature = `sha256=${createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex')}`;
    await api.post('/api/webhook', body, { 'x-github-event': 'push', 'x-hub-signature-256': signature });
  }

  function release(some) {
    for (const app of some) app.version = `v${counts.pushes + 1}`;
    return push(Object.assign({}, ...some.map(filesOf)));
  }

  /** Each purpose goes round the apps that suit it. */
  function next(purpose, suits) {
    const suited = staying.filter(suits);
    turns.set(purpose, (turns.get(purpose) ?? -1) + 1);
    return suited[turns.get(purpose) % suited.length];
  }

  /** No name comes twice, as with the apps of pull requests. One that the API makes has a repository of its own. */
  async function replace(owner) {
    const old = [...apps.values()].find((app) => app.owner === owner && !staying.includes(app));
    const serial = ++counts.appsReplaced;
    const name = `${owner}-passing-${serial}`;
    apps.delete(old?.name);
    if (owner !== 'api') {
      const removal = old && { [old.path]: null, ...declaration(old, null) };
      return push({ ...removal, ...filesOf(add(owner, 'small', name)) });
    }
    const app = add(owner, 'small', name, await git.createRepo(`own-${serial}`));
    await app.repo.commit(filesOf(app));
    await api.post(APPS, application(app));
    if (old) await api.delete(`${APPS}/${old.name}`);
  }

  async function byHand(edit) {
    const app = next('edit', hasWorkload);
    counts.handEdits++;
    await edit(app.cluster, (make) => within(NAMESPACE, make(app.name)));
  }

  function checkUid(what, { metadata: { uid, deletionTimestamp } }) {
    if (uid !== (uids.get(what) ?? uid) || deletionTimestamp) fail(`${what} was deleted`);
    uids.set(what, uid);
  }

  /** Judges by the cluster alone. */
  async function problemsOn(cluster) {
    const list = async (object) =>
      new Map((await cluster.list(within(NAMESPACE, object))).map((it) => [it.metadata.name, it]));
    const [maps, deployments, services] = await Promise.all([configMap(''), deployment(''), service('')].map(list));
    const own = [...apps.values()].filter((app) => app.cluster === cluster);
    const problems = [];
    for (const app of own) {
      const [map, workload] = [maps.get(app.name), deployments.get(app.name)];
      for (const found of [map, workload]) if (found) checkUid(`${found.kind} ${app.name}`, found);
      if (map?.data.version !== app.version) problems.push(`${app.name} is not at ${app.version} on the cluster`);
      if (!hasWorkload(app)) continue;
      const { replicas, template } = workload?.spec ?? {};
      if (replicas !== 1 || template.spec.containers[0].env[0].value !== app.version || !services.has(app.name))
        problems.push(`the workload of ${app.name} is not as in Git`);
    }
    const isWanted = ({ metadata: { name }, data }) =>
      name === 'kube-root-ca.crt' ||
      own.some(
        (app) => name === app.name || (name.startsWith(`${app.name}-generated`) && data.generation === app.version),
      );
    for (const map of maps.values()) if (!isWanted(map)) problems.push(`${map.metadata.name} remains`);
    return problems;
  }

  async function problemsOfClaim() {
    const found = await home.get(within(NAMESPACE, claim));
    if (found) checkUid(CLAIM, found);
    const owner = CLAIMANTS[counts.moves % 2];
    const isOwned = found?.metadata.annotations['argocd.argoproj.io/tracking-id'].startsWith(`${owner}:`);
    return isOwned ? [] : [`${CLAIM} does not belong to ${owner}`];
  }

  function problemsOfApps(listed) {
    const names = listed.map(({ metadata }) => metadata.name);
    const wrong = listed.flatMap((found) => {
      const { metadata, operation, status: { sync, health, conditions } = {} } = found;
      const app = apps.get(metadata.name) ?? (metadata.name === PARENT && { repo: monorepo });
      if (!app) return `the app ${metadata.name} remains`;
      checkUid(`Application ${metadata.name}`, found);
      const isSettled = !operation && sync?.status === 'Synced' && health?.status === 'Healthy' && !conditions?.length;
      if (isSettled && sync.revision === app.repo.head) return [];
      return `${metadata.name} is ${JSON.stringify([sync?.status, sync?.revision, health, conditions])}`;
    });
    return [...wrong, ...[PARENT, ...apps.keys()].flatMap((name) => (names.includes(name) ? [] : `no app ${name}`))];
  }

  const staying = Object.entries(STAYING).flatMap(([owner, kinds]) =>
    Object.entries(kinds).flatMap(([kind, count]) =>
      Array.from({ length: count }, (_, at) => add(owner, kind, `${owner}-${kind}-${at + 1}`)),
    ),
  );
  for (const cluster of clusters) await cluster.create(namespace(NAMESPACE));
  await home.create(volume);
  await control.create(clusterSecret(second));
  await push(Object.assign({ [claimFile(0)]: claim }, ...staying.map(filesOf)));
  for (const app of staying) if (app.owner === 'api') await control.create(application(app));
  await control.create(applicationSet(monorepo, second));
  await control.create(application({ name: PARENT, repo: monorepo, path: 'children', cluster: home }, 'argocd'));
  for (const owner of Object.keys(STAYING)) await replace(owner);

  return {
    counts,
    replace,
    releaseAll: () => release(staying),
    releaseOne: (kind) => release([next(kind, (app) => app.kind === kind)]),
    releaseShown: () => release([apps.get(SHOWN)]),
    moveClaim: () => push({ [claimFile(counts.moves++)]: null, [claimFile(counts.moves)]: claim }),
    editByHand: () => byHand((cluster, its) => cluster.patch(its(configMap), { data: { version: 'by hand' } })),
    scaleByHand: () => byHand((cluster, its) => cluster.patch(its(deployment), { spec: { replicas: 2 } })),
    deleteByHand: () => byHand((cluster, its) => cluster.remove(its(service))),
    syncByHand: () => api.post(`${APPS}/${next('sync', ({ kind }) => kind === 'large').name}/sync`, {}),
    /** `listed` are the apps as Driftless gives them. */
    problems: async (listed) => [
      ...problemsOfApps(listed),
      ...(await Promise.all([...clusters.map(problemsOn), problemsOfClaim()])).flat(),
    ],
  };
}

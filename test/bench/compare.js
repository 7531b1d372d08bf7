// Times Driftless and then the real Argo CD, each with a new cluster and the same monorepo.
import pLimit from 'p-limit';
import { startCluster } from '../rig/cluster.js';
import { startGit } from '../rig/git.js';
import { configMap, inWave, namespace, secret, service, within } from '../rig/manifests.js';
import { atDistance } from './distance.js';
import { startArgo, startDriftless } from './products.js';
import { fiveOf, medianOver, rounded, trialOf, watchVersions } from './trial.js';

const HINT = { 'argocd.argoproj.io/manifest-generate-paths': '.' };
const WAVES = ['waves-0', 'waves-1', 'waves-2', 'waves-3', 'waves'];

const objectsOf = (name, version) => [
  configMap(name, { version, text: name.repeat(250) }),
  secret(name, { password: name }),
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } },
  service(name),
];

/** Of ten apps, one is a chart and one a Kustomization. */
function filesOf({ name, index }, version) {
  const files = [
    {
      'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
      'values.yaml': `version: ${version}\n`,
      'templates/all.yaml': objectsOf(name, '{{ .Values.version }}'),
    },
    { 'kustomization.yaml': 'resources: [all.yaml]\n', 'all.yaml': objectsOf(name, version) },
  ][index % 10] ?? { 'all.yaml': objectsOf(name, version) };
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${name}/${path}`, content]));
}

const wavesAt = (_, version) => ({
  'waves/all.yaml': WAVES.map((name, wave) => inWave(wave, configMap(name, { version }))),
});

/** A new cluster, with a namespace for each app. */
async function clusterFor(opened, apps) {
  const cluster = opened.adopt(await startCluster(), (it) => it.stop());
  await pLimit(8).map(apps, ({ name }) => cluster.create(namespace(name)));
  return cluster;
}

async function measure({ start, relays }, fleet, { hints, distance }) {
  await using opened = new AsyncDisposableStack();
  const cluster = await clusterFor(opened, [...fleet, { name: 'waves' }]);
  const git = opened.adopt(await startGit(), (it) => it.stop());
  async function reach(server) {
    let { url } = opened.use(await atDistance(server, distance));
    for (let count = 0; count < relays; count++) ({ url } = opened.use(await atDistance(url)));
    return url;
  }
  const far = { git: await reach(git.url), cluster: await reach(cluster.server) };
  const product = opened.use(await start(cluster, far));
  const versions = opened.use(watchVersions([cluster]));
  const trial = trialOf(product, versions);
  const config = { bearerToken: cluster.token, tlsClientConfig: { caData: cluster.caData } };
  await product.api.post('/api/v1/clusters', { name: 'far', server: far.cluster, config });

  async function appsIn(repoName, apps, files) {
    const repo = await git.createRepo(repoName, Object.assign({}, ...apps.map((app) => files(app, 'first'))));
    for (const field of ['url', 'page']) repo[field] = repo[field].replace(git.url, far.git);
    const annotations = hints ? HINT : undefined;
    return apps.map((app) => ({
      ...app,
      repo,
      annotations,
      destination: { server: far.cluster, namespace: app.name },
    }));
  }
  const apps = await appsIn('monorepo', fleet, filesOf);
  const waves = await appsIn('waves', [{ name: 'waves' }], wavesAt);
  await product.meter.rest();

  const onboard = await trial.onboard(apps, 'first');
  const everyApp = await trial.push(apps, 'second', filesOf);
  const plain = apps.filter(({ index }) => index % 10 > 1);
  const oneApp = await medianOver(fiveOf(plain), (app) => trial.push([app], 'third', filesOf));
  const revert = await medianOver(fiveOf(plain), ({ name }) =>
    product.meter.measure(async () => {
      const shown = versions.shown([name], 'third');
      await cluster.patch(within(name, configMap(name)), { data: { version: 'by hand' } });
      return shown;
    }),
  );
  await trial.onboard(waves, 'first');
  const fiveWaves = await trial.push(waves, 'second', wavesAt);
  return {
    'Onboard every app, s': onboard.seconds,
    'Push that changes every app, s': everyApp.seconds,
    'Push that changes one app, s': oneApp.seconds,
    'CPU for that push, s': oneApp.cpu,
    'Git requests for that push': oneApp.gitRequests,
    'Revert drift, s': revert.seconds,
    'Five waves, s': fiveWaves.seconds,
    'Peak memory, MiB': product.meter.peakMiB(),
  };
}

/** No product can onboard the apps sooner than the API server takes their objects. */
async function bareApply(fleet) {
  await using opened = new AsyncDisposableStack();
  const cluster = await clusterFor(opened, fleet);
  const objects = fleet.flatMap(({ name }) => objectsOf(name, 'first').map((object) => within(name, object)));
  const began = performance.now();
  await pLimit(16).map(objects, async (object) =>
    cluster.patch(`${await cluster.pathOf(object)}?fieldManager=bench`, object, {
      'content-type': 'application/apply-patch+yaml',
    }),
  );
  return `Applying the same ${objects.length} objects takes ${rounded((performance.now() - began) / 1000)} s.`;
}

export async function run({ apps, host, ...options }) {
  if (apps < 10) throw new Error('--apps must be at least 10');
  const fleet = Array.from({ length: apps }, (_, index) => ({ name: `app-${index}`, index }));
  console.log('Timing Driftless...');
  // Argo CD's calls pass two relays to leave its network namespace, so Driftless's pass two as well.
  const ours = await measure({ start: (cluster) => startDriftless(cluster, { host }), relays: 2 }, fleet, options);
  console.log('Timing Argo CD...');
  const theirs = await measure(
    { start: (cluster, far) => startArgo(cluster, Object.values(far)), relays: 0 },
    fleet,
    options,
  );
  const rows = Object.keys(ours).map((figure) => [
    figure,
    {
      Driftless: rounded(ours[figure]),
      'Argo CD': rounded(theirs[figure]),
      ratio: rounded(theirs[figure] / ours[figure]),
    },
  ]);
  console.table(Object.fromEntries(rows));
  console.log(await bareApply(fleet));
}

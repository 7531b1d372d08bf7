// Times the same deeds on 200 apps and on a large fleet, and then all that reads every app of the large one.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { startCluster } from '../rig/cluster.js';
import { startGit } from '../rig/git.js';
import { configMap, IN_CLUSTER, namespace } from '../rig/manifests.js';
import { startDriftless } from './products.js';
import { fiveOf, medianOver, rounded, trialOf, watchVersions } from './trial.js';
import { timeWholeFleet } from './whole-fleet.js';

const SMALL = 200;
const CLUSTERS = 3;
const REPOSITORIES = 10;
const REST_SECONDS = 60;
const TARGETS = { 'Onboarding, ms an app': 1.5, 'Push to every app, ms an app': 1.5, 'Push to one app, ms': 2 };

const filesOf = ({ name }, version) => ({ [`${name}/all.yaml`]: configMap(name, { version }) });

/** Each repository has a tenth of the apps, on all the clusters. */
async function fleetOf(size, git, clusters) {
  const apps = Array.from({ length: size }, (_, index) => {
    const [team, cluster] = [`team-${index % REPOSITORIES}`, index % CLUSTERS];
    const destination = { server: cluster ? clusters[cluster].server : IN_CLUSTER, namespace: team };
    return { name: `app-${index}`, labels: { team }, destination };
  });
  for (const [team, own] of Map.groupBy(apps, ({ labels }) => labels.team)) {
    const repo = await git.createRepo(team, Object.assign({}, ...own.map((app) => filesOf(app, 'first'))));
    for (const app of own) app.repo = repo;
    await Promise.all(clusters.map((cluster) => cluster.create(namespace(team))));
  }
  return apps;
}

async function measure(size, afterwards) {
  await using opened = new AsyncDisposableStack();
  const keep = async (starting) => opened.adopt(await starting, (it) => it.stop());
  const git = await keep(startGit());
  const clusters = await pLimit(1).map(Array(CLUSTERS).keys(), () => keep(startCluster()));
  const product = opened.use(await startDriftless(clusters[0]));
  for (const [index, { server, token: bearerToken, caData }] of clusters.slice(1).entries()) {
    const config = { bearerToken, tlsClientConfig: { caData } };
    await product.api.post('/api/v1/clusters', { name: `cluster-${index}`, server, config });
  }
  const apps = await fleetOf(size, git, clusters);
  const trial = trialOf(product, opened.use(watchVersions(clusters)));
  await product.meter.rest();

  console.log(`Onboarding ${size} apps...`);
  const onboard = await trial.onboard(apps, 'first');
  console.log('Pushing...');
  const everyApp = await trial.push(apps, 'second', filesOf);
  // Git hosts pack what is pushed. Left loose, a thousand folders would be read one file at a time for every fetch.
  for (const repo of new Set(apps.map((app) => app.repo))) await repo.git('repack', '-a', '-d', '--quiet');
  const oneApp = await medianOver(fiveOf(apps), (app) => trial.push([app], 'third', filesOf));
  const before = product.meter.cpuSeconds();
  await sleep(REST_SECONDS * 1000);
  const figures = {
    'Onboarding, ms an app': (onboard.seconds * 1000) / size,
    'Onboarding, ms of CPU an app': (onboard.cpu * 1000) / size,
    'Push to every app, ms an app': (everyApp.seconds * 1000) / size,
    'Push to every app, ms of CPU an app': (everyApp.cpu * 1000) / size,
    'Push to one app, ms': oneApp.seconds * 1000,
    'Push to one app, ms of CPU': oneApp.cpu * 1000,
    'Peak memory, MiB': product.meter.peakMiB(),
    'A minute at rest, ms of CPU': (product.meter.cpuSeconds() - before) * 1000,
  };
  return await afterwards(figures, { product, trial, apps, git, home: clusters[0] });
}

function report(small, large, size) {
  const rows = Object.keys(small).map((figure) => {
    const [ratio, target] = [large[figure] / small[figure], TARGETS[figure]];
    const sizes = { [`${SMALL} apps`]: rounded(small[figure]), [`then ${size}`]: rounded(large[figure]) };
    return [figure, { ...sizes, ratio: rounded(ratio), ...(target && { target, met: ratio <= target }) }];
  });
  console.table(Object.fromEntries(rows));
}

export async function run({ apps: size }) {
  if (size < SMALL) throw new Error(`--apps must be at least ${SMALL}`);
  const small = await measure(SMALL, (figures) => figures);
  await measure(size, async (large, fleet) => {
    report(small, large, size);
    console.table(await timeWholeFleet(fleet));
  });
}

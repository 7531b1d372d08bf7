// Times what has to read every app, with the clients that users have. Each is checked to have done all its work.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { installArgoCd } from '../rig/argocd.js';
import { APPS } from '../rig/driftless.js';
import { argo, configMap, IN_CLUSTER, namespace } from '../rig/manifests.js';
import { program, ROOT } from '../rig/programs.js';
import { until } from './fleet.js';
import { manifestOf, rounded } from './trial.js';

const countIn = (text, pattern) => text.match(pattern)?.length ?? 0;

function clientsOf({ url, token, dataDir }) {
  const env = { HOME: dataDir, PATH: process.env.PATH, DRIFTLESS_AUTH_TOKEN: token };
  const client =
    (file, ...usual) =>
    async (...args) =>
      (
        await promisify(execFile)(file, [...usual, ...args], {
          env: { ...env, DRIFTLESS_SERVER: url },
          maxBuffer: 2 ** 29,
        })
      ).stdout;
  const { host } = new URL(url);
  return {
    driftless: client(process.execPath, join(ROOT, 'scripts/driftless.mjs')),
    argocd: client(program('argocd'), '--grpc-web', '--plaintext', `--server=${host}`, `--auth-token=${token}`),
    kubectl: client(
      program('kubectl'),
      `--server=https://${host}/kube`,
      `--token=${token}`,
      '--insecure-skip-tls-verify',
    ),
  };
}

/** An Argo CD that doesn't run, with as many apps as the fleet. A tenth of them are new to Driftless. */
async function fillArgoCd(home, apps) {
  await home.create(namespace('argocd'));
  await installArgoCd(home, { sets: true });
  const isNew = ({ labels }) => labels.team === 'team-1';
  await pLimit(16).map(apps, (app) => {
    const manifest = manifestOf(app);
    return home.create({
      ...manifest,
      metadata: { ...manifest.metadata, name: app.name + (isNew(app) ? '-too' : '') },
    });
  });
  return apps.filter(isNew).length;
}

/** An app with a child and a ConfigMap. */
async function addParent({ product, trial, git }) {
  const repo = await git.createRepo('parent', { 'child/all.yaml': configMap('child') });
  const destination = { server: IN_CLUSTER, namespace: 'default' };
  const [parent, child] = ['parent', 'child'].map((name) => ({ name, repo, destination }));
  await repo.commit({ 'parent/child.yaml': manifestOf(child), 'parent/spare.yaml': configMap('spare') });
  await product.create(manifestOf(parent));
  await trial.settled([parent]);
  return parent;
}

export async function timeWholeFleet(fleet) {
  const { product, apps, home } = fleet;
  const { api } = product;
  console.log('Timing what reads every app...');
  const added = await fillArgoCd(home, apps);
  const parent = await addParent(fleet);
  await product.create(argo('AppProject', 'unused', {}));
  // The heap that the pushes have left would hide what an operation needs.
  await product.restart();
  await product.meter.rest();
  const { driftless, argocd, kubectl } = clientsOf(product);

  const text = async (path) => (await api.send('GET', path)).text;
  const showsEveryApp = (reply, pattern) => assert.equal(countIn(reply, pattern), apps.length);
  const changed = async (...args) => JSON.parse(await driftless(...args, '--output=json')).items;
  const changesTenth = async (action) => {
    const items = await changed(action, '--selector=team=team-0');
    assert.equal(items.filter(({ outcome }) => outcome === 'changed').length, Math.ceil(apps.length / 10));
  };
  const operations = {
    'A first scrape of the metrics': async () =>
      showsEveryApp(await text('/metrics'), /^argocd_app_info.*name="app-/gm),
    'An unpaged list': async () => assert.equal((await api.get(APPS)).items.length, apps.length + 2),
    'argocd app list': async () => showsEveryApp(await argocd('app', 'list', '--output=name'), /\/app-/g),
    'kubectl get applications': async () => showsEveryApp(await kubectl('get', 'applications', '-A'), / app-/g),
    'The start of a watch': async () =>
      showsEveryApp(await text('/api/v1/stream/applications?timeoutSeconds=1'), /^.*"ADDED".*"name":"app-/gm),
    'The list of releases': async () => assert.deepEqual(await api.get('/api/v1/releases'), { items: [] }),
    'driftless doctor': () => driftless('doctor').then(() => {}),
    'driftless export': async () => showsEveryApp(await driftless('export'), /^ {2}name: app-/gm),
    'Deleting a project': () => api.delete('/api/v1/projects/unused'),
    "A parent's search for children": () => api.get(`${APPS}/parent?refresh=hard`),
    'A prune': async () => {
      await parent.repo.commit({ 'parent/spare.yaml': null });
      await product.deliver(parent.repo.pushEvent());
      await until(async () => !(await home.get(configMap('spare'))), 100);
    },
    'driftless pause, of a tenth': () => changesTenth('pause'),
    'driftless resume, of that tenth': () => changesTenth('resume'),
    'driftless import, with a tenth new': async () => {
      const from = ['--from-context', (await home.kubectl(['config', 'current-context'])).trim()];
      const items = await changed('import', ...from, '--kubeconfig', home.kubeconfig, '--apply');
      assert.equal(items.filter(({ kind, outcome }) => kind === 'Application' && outcome === 'created').length, added);
    },
  };
  const rows = {};
  for (const [name, work] of Object.entries(operations)) {
    try {
      const { seconds, cpu, extraMiB } = await product.meter.measure(work);
      rows[name] = { seconds: rounded(seconds), 'CPU, s': rounded(cpu), 'extra MiB': Math.round(extraMiB) };
    } catch (error) {
      // The others' figures have taken minutes to prepare.
      console.error(`${name} failed: ${error.message}\n${error.stdout?.slice(0, 2000) ?? ''}`);
      process.exitCode = 1;
    }
  }
  return rows;
}

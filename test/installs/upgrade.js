// A sandbox of the first release is filled with all that it could store, and then opened by the present code.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { close, LOOPBACK, listen } from '../../infra/local/loopback.ts';
import { kubeseal } from '../features/sealed/rig.js';
import { startCluster } from '../rig/cluster.js';
import { APPS, controlClient, httpClient } from '../rig/driftless.js';
import { AUTOMATED, argo, configMap, hook, job, namespace, secret, within } from '../rig/manifests.js';
import { program } from '../rig/programs.js';
import { clusterSecret } from '../soak/manifests.js';
import { until } from '../soak/until.js';
import { run } from './user.js';

const NAMESPACE = 'shop';
const EXAMPLES = ['plain', 'helm', 'kustomize'];
const SETTLED = [...EXAMPLES, 'history', 'remote', 'parent', 'child', 'generated'];
const UNSETTLED = ['migrating', 'dependent', 'paused'];
const ALICE = { username: 'alice', password: 'password-of-alice' };

const eventually = (check) => until(() => check().then(() => []));
const appOf = ({ api }, name) => api.get(`${APPS}/${name}`);
const settled = (driftless, names) =>
  eventually(async () => {
    for (const name of names) {
      const { status, operation } = await appOf(driftless, name);
      const state = [status.sync.status, status.health.status, operation, status.conditions ?? []];
      assert.deepEqual(state, ['Synced', 'Healthy', undefined, []], `${name}: ${JSON.stringify(state)}`);
    }
  });

const kubectl = ({ fact }, ...args) => run('.', program('kubectl'), '--kubeconfig', fact('Kubeconfig'), ...args);

/** It refuses all that concerns the app `child` until it `takesAll`, so that a notification is left waiting. */
async function startReceiver() {
  const receiver = { heard: [], takesAll: false };
  const server = createServer(async (request, response) => {
    const { name, revision } = await json(request);
    const isTaken = receiver.takesAll || name !== 'child';
    if (isTaken) receiver.heard.push(`${name} ${revision}`);
    response.writeHead(isTaken ? 200 : 503).end();
  });
  return Object.assign(receiver, { url: `http://${LOOPBACK}:${await listen(server)}`, stop: () => close(server) });
}

// The padding is random, so that the manifests become a blob.
const release = (colour) => ({
  'history/all.yaml': [
    configMap('history', { colour, padding: randomBytes(4500).toString('base64') }),
    secret('history', { password: colour }),
  ],
});

async function fill(old, { repo, cluster, receiver }) {
  const { api } = old;
  const control = controlClient(api);
  const settings = (name, data) => control.patch(configMap(name), { data });
  const notified = { 'notifications.argoproj.io/subscribe.on-deployed.receiver': '' };
  const app = (name, annotations, destination) => {
    const { metadata, ...rest } = argo('Application', name, {
      project: name === 'parent' ? 'default' : 'shop',
      source: { repoURL: repo.url, path: name },
      destination: { name: 'in-cluster', namespace: NAMESPACE, ...destination },
      syncPolicy: AUTOMATED,
    });
    return { ...rest, metadata: { ...metadata, annotations, finalizers: ['resources-finalizer.argocd.argoproj.io'] } };
  };

  await kubectl(old, 'create', 'namespace', NAMESPACE);
  await cluster.create(namespace(NAMESPACE));
  await settings('argocd-cm', { 'accounts.alice': 'login, apiKey' });
  await settings('argocd-rbac-cm', { 'policy.csv': 'g, alice, role:readonly' });
  await settings('argocd-notifications-cm', {
    'service.webhook.receiver': `url: ${receiver.url}`,
    'template.app-deployed': JSON.stringify({
      webhook: {
        receiver: {
          method: 'POST',
          body: '{"name": "{{.app.metadata.name}}", "revision": "{{.app.status.sync.revision}}"}',
        },
      },
    }),
  });
  await api.put('/api/v1/account/password', {
    name: 'alice',
    currentPassword: old.password,
    newPassword: ALICE.password,
  });
  const roles = [{ name: 'ci', policies: ['p, proj:shop:ci, applications, get, shop/*, allow'] }];
  await control.create(
    argo('AppProject', 'shop', { sourceRepos: ['*'], destinations: [{ name: '*', namespace: '*' }], roles }),
  );
  const tokens = {
    session: old.token,
    account: (await api.post('/api/v1/account/alice/token', {})).token,
    role: (await api.post('/api/v1/projects/shop/roles/ci/token', {})).token,
  };
  const revoked = (await api.post('/api/v1/account/alice/token', { id: 'revoked' })).token;
  await api.delete('/api/v1/account/alice/token/revoked');

  await repo.commit({
    ...release('blue'),
    ...Object.fromEntries(
      ['remote', 'child', 'generated', 'dependent', 'paused'].map((name) => [`${name}/all.yaml`, configMap(name)]),
    ),
    'migrating/all.yaml': [hook('PreSync', job('migrate', 'example/held')), configMap('migrating')],
    'parent/child.yaml': app('child', notified),
  });
  await api.post('/api/v1/repositories', { repo: repo.url, username: 'shop', password: 'letmein' });
  await api.post('/api/v1/repocreds', { url: `${repo.page}-others`, username: 'shop', password: 'unused' });
  // The cluster's credentials arrive sealed, so that its app shows whether they were opened.
  const seal = (object) => kubeseal(`${old.url}/v1/cert.pem`, within('argocd', object));
  await control.create(await seal(clusterSecret({ ...cluster, name: 'second' })));
  const sealedEarlier = await seal(secret('sealed-earlier', { key: 'value' }));
  await eventually(() => api.get('/api/v1/clusters/second?id.type=name'));

  await control.create(app('history', notified));
  await control.create(app('remote', {}, { name: 'second' }));
  await control.create(app('parent', {}, { namespace: 'argocd' }));
  await control.create(app('migrating'));
  await control.create(app('dependent', { 'driftless/depends-on': 'migrating' }));
  await control.create(app('paused', { 'driftless/paused': 'true' }));
  const template = { metadata: { name: '{{name}}' }, spec: app('generated').spec };
  await control.create(
    argo('ApplicationSet', 'shops', { generators: [{ list: { elements: [{ name: 'generated' }] } }], template }),
  );
  await settled(old, SETTLED);
  await eventually(async () => assert.equal(receiver.heard.length, 1));
  await repo.commit(release('green'));
  await api.get(`${APPS}/history?refresh=normal`);
  await eventually(async () => assert.equal(receiver.heard.length, 2));
  await eventually(async () => assert.match((await appOf(old, 'migrating')).status.operationState.message, /migrate/));

  await repo.git('branch', 'earlier', 'HEAD~');
  const { id } = await api.post('/api/v1/previews', { repoURL: repo.url, revision: 'earlier' });
  await eventually(async () => assert.equal((await api.get(`/api/v1/previews/${id}`)).phase, 'Succeeded'));
  await settled(old, SETTLED);
  return { tokens, revoked, sealedEarlier, preview: id };
}

/** What must be the same, or a part of what there is, afterwards. */
async function read(driftless, { preview }, cluster) {
  const get = (path) => driftless.api.get(`/api/v1/${path}`);
  const lasting = ({ metadata: { name, uid, creationTimestamp, annotations, finalizers }, spec }) =>
    JSON.parse(JSON.stringify({ name, uid, creationTimestamp, annotations, finalizers, spec }));
  const apps = await Promise.all([...SETTLED, ...UNSETTLED].map((name) => appOf(driftless, name)));
  const live = JSON.parse(await kubectl(driftless, 'get', 'configmaps,secrets,jobs,deployments', '-A', '-o', 'json'));
  return {
    apps: apps.map((app) => ({ ...lasting(app), history: app.status?.history ?? [] })),
    syncs: apps.map(({ status }) => [status?.operationState?.startedAt, status?.operationState?.phase]),
    owners: [await get('applicationsets/shops'), await get('projects/shop')].map(lasting),
    repositories: (await get('repositories')).items.map(({ repo, username }) => ({ repo, username })),
    templates: (await get('repocreds')).items,
    clusters: (await get('clusters')).items.map(({ name, server }) => ({ name, server })),
    account: await get('account/alice'),
    sealingKeys: await get('sealing/keys'),
    audit: (await get('audit?limit=500')).items,
    deliveries: await get('applications/history/notifications'),
    preview: await get(`previews/${preview}`),
    live: [...live.items, ...(await cluster.list(within(NAMESPACE, configMap(''))))]
      .filter(({ metadata }) => metadata.annotations?.['argocd.argoproj.io/tracking-id'] || metadata.name === 'migrate')
      .map(({ kind, metadata: { uid, generation }, data }) => ({ kind, uid, generation, data })),
  };
}

/** Everything goes on from where it was. */
async function carryOn(now, { tokens, revoked, sealedEarlier }, { repo, cluster, receiver }) {
  const { api } = now;
  const control = controlClient(api);
  const statusWith = async (token) => (await httpClient(now.url, token).send('GET', `${APPS}/history`)).status;
  for (const [name, token] of Object.entries(tokens)) assert.equal(await statusWith(token), 200, `the ${name} token`);
  assert.equal(await statusWith(revoked), 401);
  await httpClient(now.url).post('/api/v1/session', ALICE);
  await control.create(sealedEarlier);
  await eventually(async () => assert((await control.get(secret('sealed-earlier'))).data.key));

  await kubectl(now, 'annotate', 'namespace', NAMESPACE, 'driftless/sandbox-released=true');
  await settled(now, ['migrating', 'dependent']);
  assert.equal((await appOf(now, 'migrating')).status.history.length, 1);
  assert.equal((await appOf(now, 'paused')).status?.history, undefined);

  const remote = within(NAMESPACE, configMap('remote'));
  await cluster.patch(remote, { data: { colour: 'by hand' } });
  await eventually(async () => assert.equal((await cluster.get(remote)).data.colour, 'blue'));

  await eventually(async () => assert.equal(receiver.heard.length, 3));
  const head = await repo.commit({ 'history/all.yaml': configMap('history', { colour: 'red' }) });
  await api.get(`${APPS}/history?refresh=normal`);
  await eventually(async () => assert(receiver.heard.includes(`history ${head}`)));
  assert.deepEqual(
    receiver.heard.map((line) => line.split(' ')[0]),
    ['history', 'history', 'child', 'history'],
  );
  assert.equal(await kubectl(now, '-n', NAMESPACE, 'get', 'secrets', '-o', 'name'), '');

  await control.patch(argo('Application', 'history'), { spec: { syncPolicy: null } });
  await api.post(`${APPS}/history/rollback`, { id: (await appOf(now, 'history')).status.history[0].id ?? 0 });
  const colour = () => kubectl(now, '-n', NAMESPACE, 'get', 'configmap/history', '-o', 'jsonpath={.data.colour}');
  await eventually(async () => assert.equal(await colour(), 'blue'));

  await api.delete(`${APPS}/parent`);
  await api.delete('/api/v1/applicationsets/shops');
  await eventually(async () =>
    assert.doesNotMatch(await kubectl(now, '-n', NAMESPACE, 'get', 'configmaps'), /child|generated/),
  );
}

/** `startOld` and `startNew` start a sandbox on one data folder. */
export async function checkUpgrade(git, startOld, startNew) {
  await using opened = new AsyncDisposableStack();
  const open = (part) => opened.adopt(part, () => part.stop());
  const repo = Object.assign(await git.createRepo('shop', { 'README.md': 'Shop\n' }), { login: 'shop:letmein' });
  const world = { repo, cluster: open(await startCluster({ bare: true })), receiver: open(await startReceiver()) };

  const old = open(await startOld());
  const kept = await fill(old, world);
  const before = await read(old, kept, world.cluster);
  for (const [part, value] of Object.entries(before)) assert.match(JSON.stringify(value), /\[[{[]/, `no ${part}`);
  await old.stop();
  const logged = readFileSync(old.fact('Log')).length;

  world.receiver.takesAll = true;
  const now = open(await startNew());
  for (const name of [...SETTLED, ...UNSETTLED]) await now.api.get(`${APPS}/${name}?refresh=hard`);
  await settled(now, SETTLED);
  const after = await read(now, kept, world.cluster);
  for (const part of Object.keys(before))
    assert.partialDeepStrictEqual({ [part]: after[part] }, { [part]: before[part] });
  await carryOn(now, kept, world);
  assert.deepEqual(String(readFileSync(now.fact('Log')).subarray(logged)).match(/.*"level":"error".*/g), null);
}

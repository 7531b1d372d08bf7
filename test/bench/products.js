// Driftless and the real Argo CD, each in processes of its own and with its default settings, behind one interface.
import { spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startArgoCd } from '../rig/argocd.js';
import { APPS, controlClient, httpClient, PASSWORD, WEBHOOK_SECRET } from '../rig/driftless.js';
import { argo, namespace } from '../rig/manifests.js';
import { ROOT } from '../rig/programs.js';
import { until } from './fleet.js';
import { meterUnder } from './processes.js';

const SCRIPTS = { local: 'start', lambda: 'start:lambda' };
const STATE = ['metadata.name', 'operation', 'status.sync.status', 'status.sync.revision', 'status.health.status'];
const FIELDS = ['metadata', ...STATE.map((path) => `items.${path}`)].join();

function deliver(url, event) {
  const body = JSON.stringify(event);
  const signature = `sha256=${createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex')}`;
  return httpClient(url).post('/api/webhook', body, { 'x-github-event': 'push', 'x-hub-signature-256': signature });
}

async function launch(host, kubeconfig, dataDir) {
  const options = ['--kubeconfig', kubeconfig, '--data', dataDir, '--port', '0', '--output', 'json'];
  const npm = spawn('npm', ['run', '--silent', SCRIPTS[host], '--', ...options], {
    cwd: ROOT,
    env: { ...process.env, DRIFTLESS_ADMIN_PASSWORD: PASSWORD, DRIFTLESS_WEBHOOK_SECRET: WEBHOOK_SECRET },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(npm, 'close');
  const { promise, resolve, reject } = Promise.withResolvers();
  ended.then(() => reject(new Error('Driftless did not start')));
  createInterface({ input: npm.stdout }).on('line', (line) => {
    if (line.startsWith('{"url"')) resolve(JSON.parse(line).url);
    else if (line.includes('"level":"error"')) console.error(line);
  });
  const url = await promise;
  const meter = meterUnder(npm.pid);
  async function stop() {
    meter.stop();
    npm.kill();
    await ended;
  }
  return { url, meter, stop };
}

/** As users start it, with the cluster as its home. */
export async function startDriftless(cluster, { host = 'local' } = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), 'driftless-bench-'));
  let running = await launch(host, cluster.kubeconfig, dataDir);
  const { token } = await httpClient(running.url).post('/api/v1/session', { username: 'admin', password: PASSWORD });
  const api = httpClient(() => running.url, token);
  return {
    api,
    token,
    dataDir,
    get url() {
      return running.url;
    },
    get meter() {
      return running.meter;
    },
    create: controlClient(api).create,
    get: (name) => api.get(`${APPS}/${name}`),
    async list() {
      const pages = [];
      for (let next = ''; next !== undefined; next = pages.at(-1).metadata.continue)
        pages.push(await api.get(`${APPS}?limit=1000&fields=${FIELDS}&continue=${next}`));
      return pages.flatMap(({ items }) => items);
    },
    deliver: (event) => deliver(running.url, event),
    async restart() {
      await running.stop();
      running = await launch(host, cluster.kubeconfig, dataDir);
    },
    async [Symbol.asyncDispose]() {
      await running.stop();
      rmSync(dataDir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** Argo CD's own installation leaves out these kinds, which change often. */
const EXCLUSIONS = [
  { apiGroups: ['', 'discovery.k8s.io'], kinds: ['Endpoints', 'EndpointSlice'] },
  { apiGroups: ['coordination.k8s.io'], kinds: ['Lease'] },
];

/** Its controller, repository server, API server and Redis. The cluster holds its objects, and `urls` are all else that it may reach. */
export async function startArgo(cluster, urls) {
  await cluster.create(namespace('argocd'));
  const data = { 'resource.exclusions': JSON.stringify(EXCLUSIONS) };
  const argocd = await startArgoCd(cluster, urls, { data, api: true });
  const meter = meterUnder(argocd.pid);
  const api = httpClient(argocd.url);
  await until(() => api.get('/api/v1/projects/default').catch(() => false));
  return {
    api,
    meter,
    create: cluster.create,
    get: (name) => cluster.get(argo('Application', name)),
    list: () => cluster.list(argo('Application', '')),
    deliver: (event) => deliver(argocd.url, event),
    async [Symbol.asyncDispose]() {
      meter.stop();
      await argocd.stop();
    },
  };
}

// The real Argo CD, as a cluster's own. Its controller can only serve metrics on every address, so it runs in a network
// namespace that has nothing but loopback, and reaches the cluster and the Git host through Unix sockets. This file is
// also the program that runs in there.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { createConnection, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { secret, within } from './manifests.js';
import { program } from './programs.js';

const HOST = '127.0.0.1';
/** The application controller's, and the ApplicationSet controller's. */
const METRICS_PORTS = [8082, 8091];
const PART_OF = { 'app.kubernetes.io/part-of': 'argocd' };

/** Passes connections from one address on to another. While `down` is set, it drops them. */
export async function relay(from, to) {
  const sockets = new Set();
  // Nagle's algorithm would hold small messages back for 40 ms.
  const server = createServer({ noDelay: true }, (socket) => {
    if (handle.down) return socket.destroy();
    sockets.add(socket);
    pipeline(socket, createConnection({ ...to, noDelay: true }), socket, () => sockets.delete(socket));
  });
  await once(server.listen(from), 'listening');
  const handle = {
    port: server.address().port,
    down: false,
    setDown(down) {
      handle.down = down;
      if (down) for (const socket of sockets) socket.destroy();
    },
    stop() {
      handle.setDown(true);
      server.close();
    },
  };
  return handle;
}

/** As in Argo CD, only a set has a status subresource. */
export const definitionOf = (kind, plural) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.argoproj.io` },
  spec: {
    scope: 'Namespaced',
    group: 'argoproj.io',
    names: { plural, kind },
    versions: [
      {
        name: 'v1alpha1',
        storage: true,
        served: true,
        subresources: kind === 'ApplicationSet' ? { status: {} } : undefined,
        schema: { openAPIV3Schema: { 'x-kubernetes-preserve-unknown-fields': true, type: 'object' } },
      },
    ],
  },
});

/**
 * Installs and starts Argo CD in the cluster's `argocd` namespace, which must exist. `urls` are the hosts that it may
 * reach, `data` is that of argocd-cm, `sets` adds the ApplicationSet controller, `flags` go to the application
 * controller, and each of `plugins` is a folder with a `plugin.yaml`, for a sidecar.
 * `api` adds the API server, which lets everybody in at the result's `url`.
 */
export async function startArgoCd(cluster, urls, { data, sets = false, api = false, flags, plugins } = {}) {
  await installArgoCd(cluster, { data, sets, api });
  return runArgoCd(cluster, urls, { sets, api, flags, plugins });
}

/** Its settings and CRDs, without starting it. */
export async function installArgoCd(cluster, { data, sets, api } = {}) {
  const settings = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm' }, data }];
  for (const name of api
    ? ['argocd-rbac-cm', 'argocd-ssh-known-hosts-cm', 'argocd-tls-certs-cm', 'argocd-gpg-keys-cm']
    : [])
    settings.push({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
  for (const object of [...settings, secret('argocd-secret', { 'server.secretkey': 'for-tests' })])
    await cluster.create(within('argocd', { ...object, metadata: { ...object.metadata, labels: PART_OF } }));
  for (const kind of ['Application', 'AppProject', ...(sets || api ? ['ApplicationSet'] : [])]) {
    await cluster.create(definitionOf(kind, `${kind.toLowerCase()}s`));
    await cluster.list({ apiVersion: 'argoproj.io/v1alpha1', kind });
  }
}

/** Starts an Argo CD that has been installed. */
export async function runArgoCd(cluster, urls, { sets = false, api = false, flags = [], plugins = [] } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'driftless-argocd-'));
  const ports = [cluster.server, ...urls].map((url) => new URL(url).port);
  const relays = await Promise.all(ports.map((port) => relay({ path: join(dir, port) }, { host: HOST, port })));
  if (api) relays.push(await relay({ host: HOST, port: 0 }, { path: join(dir, 'api') }));
  const log = join(dir, 'log');
  const inner = spawn('unshare', ['--net', '--map-root-user', process.execPath, import.meta.filename, ...ports], {
    cwd: dir,
    env: {
      PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
      KUBECONFIG: cluster.kubeconfig,
      WITH_SETS: sets ? 'yes' : '',
      WITH_API: api ? 'yes' : '',
      FLAGS: JSON.stringify(flags),
      PLUGINS: JSON.stringify(plugins),
    },
    stdio: ['pipe', 'pipe', openSync(log, 'a')],
  });
  const ended = once(inner, 'exit');
  const started = await Promise.race([once(inner.stdout, 'data').then(() => true), ended.then(() => false)]);
  if (!started) throw new Error(`Argo CD needs unshare, ip and user namespaces: ${readFileSync(log, 'utf8')}`);
  return {
    url: api ? `http://${HOST}:${relays.at(-1).port}` : undefined,
    /** The process that starts its parts. */
    pid: inner.pid,
    log: () => readFileSync(log, 'utf8'),
    async metrics() {
      const pages = METRICS_PORTS.slice(0, sets ? 2 : 1).map(async (port) => {
        const [reply] = await once(get({ socketPath: join(dir, `metrics-${port}`), path: '/metrics' }), 'response');
        return text(reply);
      });
      return (await Promise.all(pages)).join('');
    },
    async stop() {
      inner.stdin.end();
      await ended;
      for (const each of relays) each.stop();
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

async function runInside(ports) {
  const dir = process.cwd();
  execFileSync('ip', ['link', 'set', 'lo', 'up']);
  for (const port of ports) await relay({ host: HOST, port }, { path: join(dir, port) });
  for (const port of METRICS_PORTS) await relay({ path: join(dir, `metrics-${port}`) }, { host: HOST, port });

  const shared = {
    ...process.env,
    // Git asks `argocd` itself for credentials.
    PATH: [...['helm', 'kustomize', 'argocd'].map((name) => dirname(program(name))), process.env.PATH].join(':'),
    // Takes `in-cluster` from KUBECONFIG.
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    // It takes every socket in this folder for a plugin.
    ARGOCD_PLUGINSOCKFILEPATH: mkdtempSync(join(dir, 'plugins-')),
    // Its default is one path for the whole machine, which a second Argo CD would take over.
    ARGOCD_ASK_PASS_SOCK: join(dir, 'ask-pass.sock'),
    HOME: dir,
    TMPDIR: dir,
  };
  const run = (name, args, env) => spawn(program(name), args, { env: { ...shared, ...env }, stdio: ['ignore', 2, 2] });
  const argocd = (part, ...args) =>
    run('argocd', [`--redis=${HOST}:6379`, ...args], { ARGOCD_BINARY_NAME: `argocd-${part}` });
  const children = [
    run('redis-server', ['--bind', HOST, '--save', '']),
    argocd('repo-server', `--address=${HOST}`, `--metrics-address=${HOST}`),
    argocd(
      'application-controller',
      `--repo-server=${HOST}:8081`,
      '--namespace=argocd',
      ...JSON.parse(process.env.FLAGS),
    ),
  ];
  for (const folder of JSON.parse(process.env.PLUGINS)) {
    const env = { ARGOCD_BINARY_NAME: 'argocd-cmp-server', ARGOCD_CMP_WORKDIR: mkdtempSync(join(dir, 'cmp-')) };
    children.push(run('argocd', [`--config-dir-path=${folder}`], env));
  }
  if (process.env.WITH_SETS) {
    const args = [
      `--argocd-repo-server=${HOST}:8081`,
      `--probe-addr=${HOST}:8090`,
      `--metrics-addr=${HOST}:8091`,
      `--webhook-addr=${HOST}:7000`,
    ];
    children.push(
      run('argocd', [...args, '--namespace=argocd'], { ARGOCD_BINARY_NAME: 'argocd-applicationset-controller' }),
    );
  }
  if (process.env.WITH_API) {
    const args = [
      '--insecure',
      '--disable-auth',
      '--hydrator-enabled',
      `--address=${HOST}`,
      `--metrics-address=${HOST}`,
    ];
    children.push(argocd('server', ...args, `--repo-server=${HOST}:8081`, '--namespace=argocd'));
    await relay({ path: join(dir, 'api') }, { host: HOST, port: 8080 });
  }
  console.log('started');
  // The pipe closes however the test ends.
  await once(process.stdin.resume(), 'end');
  for (const child of children) child.kill('SIGKILL');
  process.exit(0);
}

if (process.argv[1] === import.meta.filename) await runInside(process.argv.slice(2));

export const AGENT_NAME = 'argocd-agent.argoproj-labs.io/agent-name';

/** A Secret of the control namespace, of one of Argo CD's types. */
export function typedSecret(type, name, stringData, { labels, ...metadata } = {}) {
  const typed = { 'argocd.argoproj.io/secret-type': type, ...labels };
  return { ...secret(name, stringData), metadata: { name, namespace: 'argocd', labels: typed, ...metadata } };
}

/** The Secret that registers a cluster as managed or autonomous. */
export function agentSecret(name, mode, { server, token, caData }, { annotations, ...data } = {}) {
  const config = JSON.stringify({ bearerToken: token, tlsClientConfig: { caData } });
  const labels = { [AGENT_NAME]: name, 'driftless/mode': mode };
  return typedSecret('cluster', `cluster-${name}`, { name, server, config, ...data }, { labels, annotations });
}

/** Brings the next poll of a managed or autonomous cluster forward, and gives the cluster's item after it. */
export async function pollAgent(world, name) {
  const { agentKey, wakeAgents } = await import('../../core/features/managed/item.ts');
  const { eventually } = await import('./driftless.js');
  const runtime = world.runtime();
  await wakeAgents(runtime);
  return eventually(async () => {
    const item = await runtime.table.get(agentKey(name));
    if (item?.reconcileDueAt < Date.now() + 1000) throw new Error(`the poll of ${name} is still due`);
    return item;
  });
}

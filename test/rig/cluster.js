import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createConnection } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startSandboxCluster } from '../../infra/local/sandbox/cluster.ts';
import { connect, MERGE_PATCH } from '../../infra/local/sandbox/kube.ts';
import { RELEASED_ANNOTATION } from '../../infra/local/sandbox/node.ts';
import { program } from './programs.js';

/** Wherever a call takes a reference, an object with `apiVersion`, `kind` and `metadata` will do, or a path. */
function withClient(access) {
  const { send } = connect(access);
  const kinds = new Map();

  function bodyOf({ status, body }, what) {
    if (status < 300) return body;
    throw Object.assign(new Error(`${what}: ${status} ${body?.message ?? body}`), { status });
  }

  // A new CRD takes a moment to be served.
  async function discover(base, kind) {
    const key = `${base} ${kind}`;
    for (let attempt = 0; !kinds.has(key); attempt++) {
      if (attempt === 50) throw new Error(`the cluster does not serve ${kind} under ${base}`);
      if (attempt) await sleep(100);
      const { resources = [] } = (await send('GET', base)).body;
      for (const found of resources) if (!found.name.includes('/')) kinds.set(`${base} ${found.kind}`, found);
    }
    return kinds.get(key);
  }

  async function collection(ref, namespace = ref.metadata?.namespace) {
    if (typeof ref === 'string') return ref;
    const base = `${ref.apiVersion.includes('/') ? '/apis' : '/api'}/${ref.apiVersion}`;
    const { name, namespaced } = await discover(base, ref.kind);
    return namespaced && namespace ? `${base}/namespaces/${namespace}/${name}` : `${base}/${name}`;
  }

  const home = (ref) => collection(ref, ref.metadata.namespace ?? 'default');
  const pathOf = async (ref) => (typeof ref === 'string' ? ref : `${await home(ref)}/${ref.metadata.name}`);

  async function call(method, path, body, headers) {
    return bodyOf(await send(method, path, body, headers), `${method} ${path}`);
  }

  const unlessMissing = (error) => {
    if (error.status !== 404) throw error;
  };
  const patch = async (ref, change, headers = MERGE_PATCH) => call('PATCH', await pathOf(ref), change, headers);

  return {
    ...access,
    /** Gives `{ status, headers, body }` whatever the status. The other calls throw on a refusal. */
    send,
    pathOf,
    create: async (object) => call('POST', await home(object), object),
    get: async (ref) => call('GET', await pathOf(ref)).catch(unlessMissing),
    /** The objects of the reference's kind, in its namespace if it has one. */
    async list(ref) {
      const { apiVersion, kind, items } = await call('GET', await collection(ref));
      return items.map((item) => ({ apiVersion, kind: kind.replace(/List$/, ''), ...item }));
    },
    /** A merge patch, unless the headers say otherwise. */
    patch,
    remove: async (ref) => call('DELETE', await pathOf(ref), { propagationPolicy: 'Background' }).catch(unlessMissing),
    /** Lets the namespace's `held` pods start, now and from now on. */
    release: (namespace) =>
      patch(`/api/v1/namespaces/${namespace}`, { metadata: { annotations: { [RELEASED_ANNOTATION]: 'true' } } }),
    /** Resolves to what kubectl printed. Input that isn't text is sent as JSON. */
    async kubectl(args, input = '') {
      const env = { KUBECONFIG: access.kubeconfig, HOME: dirname(access.kubeconfig), PATH: process.env.PATH };
      const run = promisify(execFile)(program('kubectl'), args, { env, maxBuffer: 2 ** 26 });
      run.child.stdin.on('error', () => {}).end(typeof input === 'string' ? input : JSON.stringify(input));
      return (await run).stdout;
    },
  };
}

/** A cluster of the caller's own, who must `stop()` it. */
export async function startCluster({ bare, apiServerFlags } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'driftless-cluster-'));
  const cluster = await startSandboxCluster({ dir, program, disposable: true, bare, apiServerFlags });
  return {
    ...withClient(cluster),
    async stop() {
      await cluster.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

let shared;

/** The cluster that all test files of a run share, so use names of your own. */
export function sharedCluster() {
  shared ??= json(createConnection(process.env.TEST_CLUSTER_SOCKET)).then(({ error, ...access }) => {
    if (error) throw new Error(error);
    return withClient(access);
  });
  return shared;
}

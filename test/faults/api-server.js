import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { Pool } from 'undici';
import { gadget, gadgets, namespace as namespaceOf } from '../rig/manifests.js';

export const GROUP = 'faults.example.com';
export const GADGETS = gadgets(GROUP, { subresources: { status: {} } });

/** The one CRD is there from the start and stays, since making it takes the API server long. Apps may adopt it. */
const CRDS = 'customresourcedefinitions';

/** The kinds that a story can have recorded, by their plural. */
export const KINDS = {
  configmaps: { base: '/api/v1', kind: 'ConfigMap', group: '' },
  secrets: { base: '/api/v1', kind: 'Secret', group: '' },
  persistentvolumeclaims: { base: '/api/v1', kind: 'PersistentVolumeClaim', group: '' },
  jobs: { base: '/apis/batch/v1', kind: 'Job', group: 'batch' },
  gadgets: { base: `/apis/${GROUP}/v1`, kind: 'Gadget', group: GROUP },
  namespaces: { base: '/api/v1', kind: 'Namespace', group: '', clusterScoped: true },
  [CRDS]: {
    base: '/apis/apiextensions.k8s.io/v1',
    kind: GADGETS.kind,
    group: 'apiextensions.k8s.io',
    clusterScoped: true,
  },
};
const API_PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/(?!finalize|status)))?\/(\w+)(?:\/([^/]+))?/;
const FOREGROUND = 'foregroundDeletion';

export function targetOf(path) {
  const [, namespace, plural, name] = API_PATH.exec(path.split('?')[0]) ?? [];
  return { namespace, plural, name };
}

const keyOf = (plural, { namespace = '', name }) => `${plural}/${namespace}/${name}`;
const isHeld = ({ metadata, spec }) => metadata.finalizers?.length > 0 || spec?.finalizers?.length > 0;

/**
 * A real API server without controllers. Watches record all that happens to some kinds, and a write returns only once
 * they have shown its effects, so each event is known to belong to the call that caused it.
 */
export class ApiServer {
  /** Always there, and the default of `get` and `pathOf`. */
  namespace = 'faults';
  /** `{ plural, object }` of all that the schedule has made. */
  live = new Map();
  #standing = new Set();
  #events = [];
  #versions = {};
  #arrivals = new EventEmitter();
  #answers = new Map();
  #pool;

  static async open(cluster, plurals) {
    const server = new ApiServer(cluster, plurals);
    for (const object of [GADGETS, namespaceOf(server.namespace)])
      await cluster.create(object).catch((error) => error.status === 409 || Promise.reject(error));
    await cluster.list(gadget(GROUP, 'any'));
    for (const plural of plurals) {
      const { metadata, items } = await cluster.get(`${KINDS[plural].base}/${plural}`);
      for (const item of items) {
        if (plural === CRDS) server.live.set(keyOf(plural, item.metadata), { plural, object: { ...GADGETS, ...item } });
        else server.#standing.add(item.metadata.uid);
      }
      server.#versions[plural] = Number(metadata.resourceVersion);
      await server.#watch(plural);
    }
    return server;
  }

  constructor({ server, token, caData }, plurals) {
    Object.assign(this, { url: server, token, plurals });
    this.#pool = new Pool(server, {
      connect: { ca: Buffer.from(caData, 'base64') },
      allowH2: false,
      keepAliveTimeout: 60_000,
      bodyTimeout: 0,
    });
  }

  pathOf(plural, name, namespace = this.namespace) {
    const { base, clusterScoped } = KINDS[plural];
    return `${base}${clusterScoped ? '' : `/namespaces/${namespace}`}/${plural}${name ? `/${name}` : ''}`;
  }

  get(plural, name, namespace = this.namespace) {
    return this.live.get(keyOf(plural, KINDS[plural].clusterScoped ? { name } : { name, namespace }))?.object;
  }

  get objects() {
    return [...this.live.values()].map(({ object }) => object);
  }

  /** For a story in which no two objects share a name. */
  named(name) {
    return this.objects.find(({ metadata }) => metadata.name === name);
  }

  #open({ method, path, headers, body }) {
    const authorization = `Bearer ${this.token}`;
    return this.#pool.request({ method, path, body, headers: { ...headers, authorization }, reset: false });
  }

  async #exchange(request) {
    const { statusCode, headers, body } = await this.#open(request);
    return { statusCode, headers, text: await body.text() };
  }

  async #watch(plural) {
    const path = `${KINDS[plural].base}/${plural}?watch=1&resourceVersion=${this.#versions[plural]}&timeoutSeconds=86400`;
    const { statusCode, body } = await this.#open({ method: 'GET', path });
    if (statusCode !== 200) throw new Error(`watching ${plural}: ${await body.text()}`);
    const lines = createInterface({ input: body }).on('error', () => {});
    body.on('error', () => {}).on('end', () => this.#watch(plural));
    lines.on('line', (line) => {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR') throw new Error(`the record of ${plural} has a gap: ${object.message}`);
      const { name, namespace, uid, resourceVersion } = object.metadata;
      this.#versions[plural] = Number(resourceVersion);
      for (const key of [plural, keyOf(plural, object.metadata)]) this.#answers.delete(key);
      // The API server keeps some records of its own there.
      if (!this.#standing.has(uid) && namespace !== 'kube-system') {
        const key = keyOf(plural, { namespace, name });
        this.#events.push({ type, plural, object, before: this.live.get(key)?.object, server: this });
        if (type === 'DELETED') this.live.delete(key);
        else this.live.set(key, { plural, object });
      }
      this.#arrivals.emit('event');
    });
  }

  async #until(holds) {
    while (!holds()) await once(this.#arrivals, 'event', { signal: AbortSignal.timeout(120_000) });
  }

  /** Gives the answer, with the events that the call caused. A read is asked again only if its object has changed. */
  async send(request) {
    const { method, path, headers = {} } = request;
    const target = targetOf(path);
    if (method === 'GET') {
      const subject = target.name ? keyOf(target.plural, target) : target.plural;
      const known = this.#answers.get(subject) ?? new Map();
      const key = [path, headers.accept, headers['if-none-match']].join();
      const answer = known.get(key) ?? (await this.#exchange(request));
      if (answer.statusCode <= 404) this.#answers.set(subject, known.set(key, answer));
      return { ...answer, events: [] };
    }
    if (method === 'DELETE' && target.plural === CRDS) {
      const object = this.get(CRDS, target.name);
      return { statusCode: 200, text: '{}', events: [{ type: 'DELETED', plural: CRDS, object, server: this }] };
    }
    const answer = await this.#exchange(request);
    if (answer.statusCode < 300 && !path.includes('dryRun=')) await this.#settle(target, JSON.parse(answer.text));
    return { ...answer, events: this.#events.splice(0) };
  }

  async #settle({ plural, namespace, name }, object) {
    const { kind, metadata } = object;
    if (kind.endsWith('Review')) return;
    if (!this.plurals.includes(plural)) throw new Error(`the story writes ${plural}, and doesn't record them`);
    const now = () => this.get(plural, name ?? metadata.name, namespace);
    if (kind === 'Status' || (metadata.deletionTimestamp && !isHeld(object))) return this.#until(() => !now());
    await this.#until(() => this.#versions[plural] >= Number(metadata.resourceVersion));
    if (!metadata.finalizers?.includes(FOREGROUND)) return;
    // The garbage collector's part. Nothing here has dependents.
    const finalizers = metadata.finalizers.filter((finalizer) => finalizer !== FOREGROUND);
    await this.#exchange(mergePatch(this.pathOf(plural, name, namespace), { metadata: { finalizers } }));
    await this.#until(() => !now()?.metadata.finalizers?.includes(FOREGROUND));
  }

  /** Removes all that a schedule has made, and tells nobody. */
  async empty() {
    const last = ({ plural }) => Number(plural === 'namespaces');
    for (const { plural, object } of [...this.live.values()].sort((a, b) => last(a) - last(b))) {
      const { name, namespace } = object.metadata;
      const [path, now] = [this.pathOf(plural, name, namespace), () => this.get(plural, name, namespace)];
      if (plural === CRDS) {
        const untouched = { metadata: { annotations: null, managedFields: [{}] } };
        if (object.metadata.managedFields) await this.send(mergePatch(path, untouched));
        continue;
      }
      if (object.metadata.finalizers) await this.send(mergePatch(path, { metadata: { finalizers: null } }));
      if (now()) await this.send(deletion(path));
      if (now()) await this.send(finalization(now()));
    }
  }

  close() {
    return this.#pool.destroy();
  }
}

export const deletion = (path) => ({ method: 'DELETE', path: `${path}?propagationPolicy=Background` });

export const mergePatch = (path, patch) => ({
  method: 'PATCH',
  path: `${path}?fieldManager=test`,
  headers: { 'content-type': 'application/merge-patch+json' },
  body: JSON.stringify(patch),
});

/** Lets a Namespace go that is being deleted. */
export const finalization = (namespace) => ({
  method: 'PUT',
  path: `/api/v1/namespaces/${namespace.metadata.name}/finalize`,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify({ ...namespace, spec: { finalizers: [] } }),
});

import { Readable } from 'node:stream';
import { Dispatcher, request as fetchRaw } from 'undici';
import { divert } from './ambient.js';
import { targetOf } from './api-server.js';

const socketError = (code) => Object.assign(new Error(code), { code });
const lost = () => socketError('ECONNRESET');
const status = (code, message, headers = {}) => ({
  statusCode: code,
  headers,
  text: JSON.stringify({ kind: 'Status', status: 'Failure', code, message }),
});

function responseOf({ statusCode, headers = {}, text = '', stream }) {
  const body = {
    text: async () => text,
    async *[Symbol.asyncIterator]() {
      yield Buffer.from(text);
    },
  };
  return { statusCode, headers, body: stream ?? body };
}

/** Takes every HTTP call of a worker. None goes anywhere but to the rig's own hosts and API servers. */
export function divertNetwork() {
  divert(Dispatcher.prototype, 'request', async (worker, [request]) => {
    request.signal?.throwIfAborted();
    const { network, rig } = worker.world;
    const [server, host] = [rig.servers.find(({ url }) => url === request.origin), rig.hosts.get(request.origin)];
    if (!server && !host) throw new Error(`${request.origin} is not part of the test`);
    return responseOf(await (server ? network.cluster(worker, server, request) : network.call(worker, host, request)));
  });
}

/** The answer of a real server that the test has started. */
export async function forward({ method, origin, path, headers, body }) {
  const answer = await fetchRaw(`${origin}${path}`, { method, headers, body });
  return { statusCode: answer.statusCode, headers: answer.headers, text: Buffer.from(await answer.body.arrayBuffer()) };
}

/** One schedule's way to its hosts and clusters. */
export class Network {
  #world;
  #history = [];
  #watches = new Set();

  constructor(world) {
    this.#world = world;
  }

  #refusal(service, request, where, echo = '') {
    const { weather, random, lapses } = this.#world;
    if (lapses.refuses(request)) return status(401, 'Unauthorized');
    if (weather.isAway(service)) {
      if (random.chance(0.5)) throw socketError('ECONNREFUSED');
      return status(503, 'the service is unavailable');
    }
    if (weather.strikes(429, where))
      return status(429, 'too many requests', { 'retry-after': String(random.pick([1, 1, 2, 20])) });
    // Admission webhooks are known to quote what they were sent. Few calls carry a Secret, so those fail more often.
    const weight = String(echo).includes('"kind":"Secret"') ? 20 : 1;
    return weather.strikes(500, where, weight) ? status(500, `Internal error occurred: ${echo}`) : undefined;
  }

  /** A call to one of `rig.hosts`. The clock stands still while the host answers. */
  call(worker, host, request) {
    const { weather, referee } = this.#world;
    const writes = host.writes?.(request) ?? request.method !== 'GET';
    const effect = async (where) => {
      const refusal = this.#refusal(host.name, request, where);
      if (refusal) return refusal;
      const answer = await host.answer(this.#world.lapses.asFirstIssued(request), this.#world);
      await referee.called(worker, host.name, request, answer);
      return writes && weather.strikes(500, `${where}, after its effect`) ? status(500, 'timed out') : answer;
    };
    return weather.call(worker, { label: `${request.method} ${host.name}`, writes, effect, lost });
  }

  cluster(worker, server, { method, path, headers, body, signal }) {
    const { weather, referee } = this.#world;
    const target = targetOf(path);
    const writes = method !== 'GET' && !path.includes('dryRun=');
    if (writes) weather.heat(worker.role);
    if (writes) referee.sending(worker, { ...target, name: target.name ?? JSON.parse(body).metadata?.name, server });
    const effect = async (where) => {
      const refusal = this.#refusal('cluster', { headers }, where, body);
      if (refusal) return refusal;
      if (path.includes('watch=true')) return this.#watch(worker, server, { path, signal }, where);
      const answer = await server.send({ method, path, headers, body }).catch((error) => {
        referee.broken('rig', `${where}: ${error.stack}`);
        throw error;
      });
      this.#happened(answer.events, worker);
      const timedOut = writes && weather.strikes(500, `${where}, after its effect`);
      return timedOut ? status(500, 'etcdserver: request timed out') : this.#world.clusterClock.stamp(answer);
    };
    const label = `${method} ${target.name ?? path.replace(/\?.*/, '')}`;
    return weather.call(worker, { label, writes, unfenced: writes, effect, lost });
  }

  /** A write by a controller or a person, which no fault touches. */
  async write(request, server = this.#world.rig.server) {
    const { statusCode, text, events } = await server.send(request);
    if (statusCode >= 300) throw new Error(`${request.method} ${request.path}: ${text}`);
    this.#happened(events, undefined);
  }

  /** An empty cluster takes a server's place. No watch is told of what has gone: each just ends. */
  async replace(server) {
    this.#world.note('CLUSTER is replaced by an empty one');
    await server.empty();
    this.#history = this.#history.filter((event) => event.server !== server);
    for (const watch of this.#watches) if (watch.server === server) watch.end();
  }

  #happened(events, worker) {
    for (const event of events) {
      this.#history.push(event);
      this.#world.referee.happened(event, worker);
      for (const watch of this.#watches) watch(event);
      this.#world.controllers.notice(event);
    }
  }

  /** Passes on the API server's own events, in simulated time. A position may expire at the start, or later. */
  #watch(worker, server, { path, signal }, where) {
    const { weather, timeline } = this.#world;
    const [target, query] = [targetOf(path), new URLSearchParams(path.split('?')[1])];
    if (weather.strikes(410, where, 0.5)) return status(410, 'too old resource version');
    const stream = new Readable({ read() {} });
    const send = (event) =>
      timeline.after(10, () => stream.destroyed || stream.push(event && `${JSON.stringify(event)}\n`), worker);
    const end = () => this.#watches.delete(watch) && send(null);
    const watch = ({ type, plural, object: { metadata }, server: source }) => {
      if (source !== server || plural !== target.plural || !this.#watches.has(watch) || worker.dead) return;
      if (target.namespace && target.namespace !== metadata.namespace) return;
      if (Number(metadata.resourceVersion) <= Number(query.get('resourceVersion'))) return;
      if (!weather.strikes(410, where)) return send({ type, object: { metadata } });
      send({ type: 'ERROR', object: JSON.parse(status(410, 'too old resource version').text) });
      end();
    };
    this.#watches.add(Object.assign(watch, { server, end }));
    for (const event of this.#history) watch(event);
    timeline.after(Number(query.get('timeoutSeconds')) * 1000, end);
    signal?.addEventListener('abort', end);
    return { statusCode: 200, headers: {}, stream };
  }
}

import { deletion, finalization, mergePatch } from './api-server.js';

const readiness = ({ metadata }, ready) => ({
  observedGeneration: metadata.generation,
  conditions: [{ type: 'Ready', status: ready }],
});

/** What a cluster's controllers would do, in simulated time, so that a seed replays. */
export class Controllers {
  #world;

  constructor(world) {
    this.#world = world;
  }

  notice(event) {
    const { random, network } = this.#world;
    const { type, plural, object, before, server } = event;
    const { name, namespace, generation, deletionTimestamp } = object.metadata;
    const path = server.pathOf(plural, name, namespace);
    const pause = () => random.between(20, random.pick([500, 12_000]));
    const report = (ms, statusOf) =>
      this.#later(ms, event, ({ metadata }) => {
        if (metadata.generation !== generation || metadata.deletionTimestamp) return;
        return network.write(mergePatch(`${path}/status`, { status: statusOf() }), server);
      });
    if (type === 'DELETED' || before?.metadata.deletionTimestamp) return;
    if (deletionTimestamp) {
      if (plural === 'namespaces') this.#later(pause(), event, () => this.#emptyNamespace(server, name));
      if (plural === 'persistentvolumeclaims')
        this.#later(pause(), event, () => network.write(mergePatch(path, { metadata: { finalizers: null } }), server));
    } else if (plural === 'jobs' && type === 'ADDED') report(pause(), () => this.#endOfJob(object));
    else if (plural === 'persistentvolumeclaims' && type === 'ADDED') report(100, () => ({ phase: 'Bound' }));
    else if (plural === 'gadgets' && generation !== before?.metadata.generation) {
      // Within the two seconds that a controller is given to notice a change.
      report(random.between(10, 200), () => readiness(object, 'False'));
      report(200 + pause(), () => readiness(object, 'True'));
    }
  }

  /** Acts on the object as it then is, unless it has gone. */
  #later(ms, { server, plural, object: { metadata } }, act) {
    this.#world.timeline.after(ms, () => {
      const now = server.get(plural, metadata.name, metadata.namespace);
      return now?.metadata.uid === metadata.uid && act(now);
    });
  }

  async #emptyNamespace(server, name) {
    const { network } = this.#world;
    const contents = () => [...server.live.values()].filter(({ object }) => object.metadata.namespace === name);
    for (const { plural, object } of contents())
      if (!object.metadata.deletionTimestamp)
        await network.write(deletion(server.pathOf(plural, object.metadata.name, name)), server);
    const object = server.get('namespaces', name);
    if (contents().length === 0) return network.write(finalization(object), server);
    this.#later(5000, { server, plural: 'namespaces', object }, () => this.#emptyNamespace(server, name));
  }

  #endOfJob({ metadata: { name, creationTimestamp: startTime } }) {
    const conditions = (...types) => types.map((type) => ({ type, status: 'True' }));
    return this.#world.weather.strikes('fail hook', name)
      ? { startTime, conditions: conditions('FailureTarget', 'Failed') }
      : { startTime, completionTime: startTime, conditions: conditions('SuccessCriteriaMet', 'Complete') };
  }
}

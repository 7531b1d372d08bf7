import { mergePatch } from '../../api-server.js';

export const isReady = ({ metadata, status }) =>
  status?.observedGeneration === metadata.generation && status.conditions[0].status === 'True';

/** A workload of a bad version starts well and then fails. One that flaps recovers by itself. */
export class Workloads {
  /** By version: `fails` or `flaps`. */
  fates = new Map();
  #world;
  #failed = new Set();

  constructor(world) {
    this.#world = world;
  }

  notice({ plural, object }) {
    const { random } = this.#world;
    const fate = plural === 'gadgets' && isReady(object) && this.fates.get(object.spec.version);
    const rollout = `${object.metadata.uid} ${object.metadata.generation}`;
    if (!fate || this.#failed.has(rollout)) return;
    this.#failed.add(rollout);
    const failsIn = random.between(500, 30_000);
    this.#report(failsIn, object, { status: 'False', reason: 'Failed' });
    if (fate === 'flaps') this.#report(failsIn + random.between(1000, 20_000), object, { status: 'True' });
  }

  #report(ms, { metadata: { name, generation } }, condition) {
    const { timeline, network, rig } = this.#world;
    const status = { conditions: [{ type: 'Ready', ...condition }] };
    timeline.after(ms, () => {
      if (rig.server.get('gadgets', name)?.metadata.generation !== generation) return;
      return network.write(mergePatch(`${rig.server.pathOf('gadgets', name)}/status`, { status }));
    });
  }
}

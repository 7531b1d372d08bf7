const HOUR_MS = 3_600_000;

/** The API servers' clock, which may be far from the functions'. The real one doesn't follow simulated time. */
export class ClusterClock {
  #world;
  #offset;
  #created = new Map();

  constructor(world) {
    const { random } = world;
    this.#world = world;
    this.#offset = random.pick([0, 0, random.between(-20_000, 20_000), -HOUR_MS, HOUR_MS]);
  }

  /** An answer with the times that this clock would have given it. Only a custom resource's age decides anything. */
  stamp(answer) {
    const now = new Date(this.#world.timeline.now + this.#offset);
    const headers = { ...answer.headers, date: now.toUTCString() };
    if (!answer.text.includes('"kind":"Gadget"')) return { ...answer, headers };
    const restamp = (key, value) => {
      if (key !== 'metadata' || !value.creationTimestamp) return value;
      if (!this.#created.has(value.uid)) this.#created.set(value.uid, now.toISOString().replace(/\.\d+/, ''));
      return { ...value, creationTimestamp: this.#created.get(value.uid) };
    };
    return { ...answer, headers, text: JSON.stringify(JSON.parse(answer.text, restamp)) };
  }
}

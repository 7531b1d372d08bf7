/** Each fault's greatest chance at one call or message. A schedule has about half of them, each at its own strength. */
const CHANCES = {
  'kill before': 0.004,
  'kill after': 0.004,
  freeze: 0.008,
  'slow call': 0.03,
  'lost answer': 0.03,
  throttle: 0.05,
  'kms throttle': 0.4,
  'kms error': 0.4,
  'expired role': 0.002,
  'stale index': 0.5,
  429: 0.05,
  500: 0.04,
  410: 0.3,
  'drop message': 0.2,
  'repeat message': 0.3,
  'delay message': 0.3,
  'drop webhook': 0.4,
  'fail hook': 0.15,
};

/** Most schedules have much more of one fault. */
const FOCUSES = ['freeze', 'freeze', 'lost answer', 'kill after', 500, undefined];

/** These make many calls that change nothing, and would otherwise hardly ever get to their work. */
const SPARED = { tick: 0.1, watch: 0.1 };
/** What is written matters more than what is read. */
const WRITE_WEIGHT = 2;
/** Most calls only look and wait. The few that follow a push, or a move of a sync, are where races lie. */
const HOT = { weight: 7, ms: 150 };

/** The lease is 20 s. A short freeze tests the margin before its end, and a long one lets a successor finish. */
const FREEZES_MS = [
  [10_000, 25_000],
  [25_000, 70_000],
  [70_000, 130_000],
  [70_000, 130_000],
];
/** The design assumes that a call which has left lands within 5 s. */
const SLOWEST_MS = 4000;
const TIMEOUT_MS = 10_000;
/** The most by which the design lets two functions' clocks differ. */
export const SKEW_MS = 5000;

/** Decides which faults strike, from the schedule's seed. */
export class Weather {
  stormy = false;
  hasStormed = false;
  counts = {};
  #world;
  #chances;
  #outages = {};
  #hotUntil = {};
  #onlookers = [];
  #isSkewed;
  #struckAt = 0;

  constructor(world) {
    const { random } = world;
    this.#world = world;
    const strength = () => (random.chance(0.6) ? 0.15 + 0.85 * random.next() ** 2 : 0);
    this.#chances = Object.fromEntries(Object.entries(CHANCES).map(([name, most]) => [name, most * strength()]));
    const focus = random.pick(FOCUSES);
    if (focus) this.#chances[focus] = 2 * CHANCES[focus];
    this.#isSkewed = random.chance(0.5);
  }

  /** Faults have stopped, and the last that struck can hold up no call. */
  get isOver() {
    return this.hasStormed && !this.stormy && this.#world.timeline.now > this.#struckAt + TIMEOUT_MS;
  }

  /** How far a new environment's clock is off, for all its life. The extremes are where things break. */
  clockOffset(where) {
    const { random } = this.#world;
    if (!this.#isSkewed) return 0;
    const offset = random.pick([-SKEW_MS / 2, SKEW_MS / 2, random.between(-SKEW_MS / 2, SKEW_MS / 2)]);
    this.count('wrong clock', `${where} by ${offset} ms`);
    return offset;
  }

  strikes(fault, where, weight = 1) {
    if (!this.stormy || !this.#world.random.chance(this.#chances[fault] * weight)) return false;
    this.count(fault, where);
    this.#struckAt = this.#world.timeline.now;
    if (/^(kill|freeze|lost).* reconcile-/.test(`${fault} ${where}`))
      for (const wake of this.#onlookers.splice(0)) wake();
    return true;
  }

  /** For this long, every call to a service, such as `git`, `table` or `kms`, is refused. With `key`, KMS's key is disabled. */
  takeAway(service, ms) {
    this.#outages[service] = this.#world.timeline.now + ms;
    this.count(`${service} outage`, `for ${ms} ms`);
  }

  /** Resolves when a worker of `reconcile` is next left in the dark. */
  nextBlow() {
    return new Promise((resolve) => this.#onlookers.push(resolve));
  }

  /** Aims at the function's next calls. */
  heat(role) {
    this.#hotUntil[role] = this.#world.timeline.now + HOT.ms;
  }

  isAway(service) {
    return this.stormy && this.#world.timeline.now < (this.#outages[service] ?? 0);
  }

  count(fault, where) {
    this.counts[fault] = (this.counts[fault] ?? 0) + 1;
    this.#world.note(`FAULT ${fault}: ${where}`);
  }

  /**
   * Carries one call from a worker to `effect` and back, through whatever befalls the two. `lost` makes the error for
   * an answer that never came. A call that is `unfenced` leaves at once, as its sender has just checked its lease.
   */
  call(worker, { label, writes, unfenced, effect, lost }) {
    const { timeline, random } = this.#world;
    const where = `${worker.name} ${label}`;
    const isHot = timeline.now < this.#hotUntil[worker.role];
    const weight = (SPARED[worker.role] ?? 1) * (writes ? WRITE_WEIGHT : 1) * (isHot ? HOT.weight : 1);
    const strikes = (fault) => this.strikes(fault, where, weight);
    const freeze = () => worker.freeze(random.between(...random.pick(FREEZES_MS)));
    const { promise, resolve, reject } = Promise.withResolvers();

    const arrive = async () => {
      const outcome = await effect(where).then(
        (value) => () => resolve(value),
        (error) => () => reject(error),
      );
      if (strikes('kill after')) return worker.kill();
      if (strikes('freeze')) freeze();
      worker.waiting--;
      if (!strikes('lost answer')) return void worker.wait(random.between(1, 5), outcome);
      // Either the connection breaks, or the caller waits in vain.
      worker.wait(random.chance(0.3) ? TIMEOUT_MS : 5, () => reject(lost()));
    };
    const leave = () => {
      if (strikes('kill before')) return worker.kill();
      timeline.after(strikes('slow call') ? random.between(100, SLOWEST_MS) : random.between(1, 5), arrive);
    };

    worker.waiting++;
    if (worker.dead) return promise;
    if (!unfenced && strikes('freeze')) freeze();
    if (worker.frozenUntil > timeline.now && !unfenced) timeline.after(0, leave, worker);
    else leave();
    return promise;
  }
}

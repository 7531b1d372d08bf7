import { Aws } from './aws.js';
import { ClusterClock } from './cluster-clock.js';
import { Controllers } from './controllers.js';
import { Lambda } from './lambda.js';
import { Lapses } from './lapses.js';
import { Network } from './network.js';
import { seeded } from './random.js';
import { EPOCH, Timeline } from './timeline.js';
import { catchEscapes } from './unhandled.js';
import { Weather } from './weather.js';

const STORM_MS = 150_000;
const TICK_MS = 60_000;
const LOOK_MS = 30_000;
/** Five retries of a sync take five minutes, and a repository is polled every three. */
const RECOVERY_MS = 15 * 60_000;

/** Everything that one schedule has to itself. */
export function createWorld(rig, seed, { People, Referee } = rig.story) {
  const [timeline, random, trace] = [new Timeline(), seeded(seed), []];
  const settings = { ...rig.settings, DRIFTLESS_DRIFT: random.pick(['watch', 'poll']) };
  const world = {
    rig,
    timeline,
    random,
    trace,
    note: (text) => void trace.push(`${((timeline.now - EPOCH) / 1000).toFixed(3).padStart(9)} ${text}`),
    variablesFor: (role) => ({ ...settings, ...rig.variablesFor(role) }),
  };
  world.note(`drift: ${settings.DRIFTLESS_DRIFT}`);
  const parts = {
    weather: Weather,
    referee: Referee,
    lambda: Lambda,
    aws: Aws,
    network: Network,
    lapses: Lapses,
    clusterClock: ClusterClock,
    controllers: Controllers,
    people: People,
  };
  for (const [name, Part] of Object.entries(parts)) world[name] = new Part(world);
  return world;
}

async function storm({ rig, timeline, random, weather, lambda, lapses, people }) {
  const sometime = (act) => timeline.sleep(random.between(1, STORM_MS - 30_000)).then(act);
  Object.assign(weather, { stormy: true, hasStormed: true });
  const beginning = people.begin();
  async function act(action) {
    if (random.chance(0.4)) await Promise.race([weather.nextBlow(), timeline.sleep(30_000)]);
    await timeline.sleep(random.between(0, 2000));
    return action();
  }
  const acts = [...people.actions(), ...lapses.actions()].map((action) => sometime(() => act(action)));
  const hosts = [...new Set(rig.hosts.values().map(({ name }) => name))].map((name) => [name, 0.35, STORM_MS]);
  for (const [service, chance, longest] of [...hosts, ['table', 0.2, 40_000], ['cluster', 0.2, 40_000]]) {
    if (random.chance(chance)) void sometime(() => weather.takeAway(service, random.between(2000, longest)));
  }
  for (const service of ['kms', 'key'])
    if (random.chance(0.12))
      void sometime(() => {
        weather.takeAway(service, random.between(2000, 60_000));
        lambda.recycle();
      });
  await timeline.sleep(STORM_MS);
  weather.stormy = false;
  await Promise.all([...acts, beginning]);
}

/** Waits until all is well, and has stayed so for a tick. Gives how long that took to begin. */
async function recovery(world, since) {
  const { timeline, people, referee, lambda } = world;
  let wellSince;
  for (; ; await timeline.sleep(LOOK_MS)) {
    const open = await people.complaints();
    wellSince = open.length ? undefined : (wellSince ?? timeline.now);
    if (timeline.now - wellSince >= TICK_MS && !lambda.anyFrozen) return wellSince - since;
    if (open.length === 0 || timeline.now - since < RECOVERY_MS) continue;
    for (const [invariant, message] of open) referee.broken(invariant, message);
    return timeline.now - since;
  }
}

async function play(world) {
  const { timeline, random, lambda, referee } = world;
  const tick = () => {
    void lambda.invoke('tick', {});
    timeline.after(TICK_MS, tick);
  };
  timeline.after(random.between(0, TICK_MS), tick);
  await world.people.settle();
  const calmAt = timeline.now + STORM_MS;
  await storm(world);
  const recoveryMs = await recovery(world, calmAt);
  await referee.finish();
  referee.checkTable(await world.rig.items());
  return recoveryMs;
}

/** Runs the schedule that a seed stands for, from a new installation and empty clusters. */
export async function runSchedule(rig, seed) {
  await rig.reset();
  const world = createWorld(rig, seed);
  const { timeline, lambda, referee, weather, trace } = world;
  const crashed = (error) => referee.broken('rig', error.stack);
  const stopCatching = catchEscapes(world);
  const recoveryMs = await timeline.play(play(world), lambda.busy).catch(crashed);
  lambda.stop();
  stopCatching();
  return { seed, violations: referee.violations, faults: weather.counts, work: referee.counts, recoveryMs, trace };
}

import { startCluster } from '../rig/cluster.js';
import { startRig } from './rig.js';
import { runSchedule } from './schedule.js';
import { STORIES } from './stories/table.js';

/** Plays each story's seeds in this process, and gives their results one by one. */
export async function* play(seedsByStory, signal) {
  await using running = new AsyncDisposableStack();
  const clusters = [];
  const start = async () => running.adopt(await startCluster({ bare: true }), (it) => it.stop());
  const clusterAt = (index) => (clusters[index] ??= start());
  for (const [story, seeds] of seedsByStory) {
    if (signal.aborted) return;
    await using opened = new AsyncDisposableStack();
    const rig = await startRig((await STORIES[story].load()).story, clusterAt, opened);
    for (const seed of seeds) {
      if (signal.aborted) return;
      const before = process.cpuUsage();
      const result = await runSchedule(rig, seed);
      const { user, system } = process.cpuUsage(before);
      yield { story, ...result, cpuMs: (user + system) / 1000 };
    }
  }
}

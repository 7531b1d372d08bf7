import { Command, Option } from 'commander';
import { simulateAmbient } from './ambient.js';
import { MUTANTS, mutate } from './mutants.js';
import { parseSeeds } from './random.js';
import { STORIES, storyOf } from './stories/table.js';

const options = new Command('npm run faults --')
  .description('Runs seeded schedules of faults, and exits with 1 if any breaks an invariant.')
  .addOption(
    new Option('--seeds <list>', 'such as 1-1000 or 7,20-29')
      .argParser(parseSeeds)
      .default(parseSeeds('1-100'), '1-100'),
  )
  .addOption(new Option('--story <name>', 'play this story with every seed').choices(Object.keys(STORIES)))
  .addOption(new Option('--without <safeguard>', 'take a safeguard out first').choices(Object.keys(MUTANTS)))
  .option('--trace', 'print all that happens')
  .option('--json', 'print a line of JSON for each schedule')
  .parse()
  .opts();

// Libraries keep the clock and the timers that they find when they are loaded, so these come first.
simulateAmbient();
if (options.without) mutate(options.without);
const { startCluster } = await import('../rig/cluster.js');
const { startRig } = await import('./rig.js');
const { runSchedule } = await import('./schedule.js');
const { summary, verdict } = await import('./report.js');

let interrupted = false;
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => {
    interrupted = true;
  });

const results = [];
{
  await using running = new AsyncDisposableStack();
  const clusters = [];
  const start = async () => running.adopt(await startCluster({ bare: true }), (it) => it.stop());
  const clusterAt = (index) => (clusters[index] ??= start());
  const only = options.story ?? MUTANTS[options.without]?.story;
  for (const [story, seeds] of Map.groupBy(options.seeds, (seed) => only ?? storyOf(seed))) {
    if (interrupted) break;
    await using opened = new AsyncDisposableStack();
    const rig = await startRig((await STORIES[story].load()).story, clusterAt, opened);
    for (const seed of seeds) {
      if (interrupted) break;
      const { trace, ...result } = { story, ...(await runSchedule(rig, seed)) };
      results.push(result);
      if (options.json) console.log(JSON.stringify({ ...result, trace: options.trace && trace }));
      else if (options.trace) console.log([...trace, verdict(result)].join('\n'));
      else if (result.violations.length || results.length % 50 === 0) console.log(verdict(result));
    }
  }
}
if (!options.json) console.log(summary(results));
process.exitCode = results.some(({ violations }) => violations.length) ? 1 : 0;

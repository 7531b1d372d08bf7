import { Command, InvalidArgumentError, Option } from 'commander';
import { simulateAmbient } from './ambient.js';
import { separateEnvironments } from './environments.js';
import { playInJobs } from './jobs.js';
import { MUTANTS, mutate } from './mutants.js';
import { parseSeeds } from './random.js';
import { summary, verdict } from './report.js';
import { STORIES, storyOf } from './stories/table.js';

function parseCount(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

const options = new Command('npm run faults --')
  .description('Runs seeded schedules of faults, and exits with 1 if any breaks an invariant.')
  .addOption(
    new Option('--seeds <list>', 'such as 1-1000 or 7,20-29')
      .argParser(parseSeeds)
      .default(parseSeeds('1-100'), '1-100'),
  )
  .addOption(new Option('--story <name>', 'play this story with every seed').choices(Object.keys(STORIES)))
  .addOption(new Option('--without <safeguard>', 'take a safeguard out first').choices(Object.keys(MUTANTS)))
  .addOption(new Option('--jobs <count>', 'how many processes to use').argParser(parseCount).default(1))
  .option('--trace', 'print all that happens')
  .option('--json', 'print a line of JSON for each schedule')
  .parse()
  .opts();

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());
// A signal to the whole group also stops the clusters, and the schedule under way may then never end.
interruption.signal.addEventListener('abort', () => setTimeout(() => process.exit(130), 15_000).unref());

const results = [];
function report({ trace, ...result }) {
  results.push(result);
  if (options.json) console.log(JSON.stringify({ ...result, trace: options.trace && trace }));
  else if (options.trace) console.log([...trace, verdict(result)].join('\n'));
  else if (result.violations.length || results.length % 50 === 0) console.log(verdict(result));
}

if (options.jobs > 1) await playInJobs(options, interruption.signal, report);
else {
  // Libraries keep the clock and the timers that they find when they are loaded, so these come first.
  simulateAmbient();
  separateEnvironments();
  if (options.without) mutate(options.without);
  const { play } = await import('./play.js');
  const only = options.story ?? MUTANTS[options.without]?.story;
  const seedsByStory = Map.groupBy(options.seeds, (seed) => only ?? storyOf(seed));
  for await (const result of play(seedsByStory, interruption.signal)) report(result);
}
if (!options.json) console.log(summary(results));
process.exitCode = results.some(({ violations }) => violations.length) ? 1 : 0;

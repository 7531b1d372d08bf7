// npm run bench -- [cost|compare|scale|push|page|scrape|imports|large-app] [options]. docs/internals/performance.md has the figures.
import { Command, InvalidArgumentError, Option } from 'commander';

process.env.AWS_EC2_METADATA_DISABLED = 'true';

function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

const program = new Command('npm run bench --');
const benchmark = (name, description, settings) =>
  program
    .command(name, settings)
    .description(description)
    .action(async (options) => (await import(`./${name}.js`)).run(options));

benchmark('cost', 'count and price what a fleet uses at rest and for each deploy', { isDefault: true })
  .option('--apps <count>', 'how many apps', count, 100)
  .option('--repositories <count>', 'how many repositories hold them', count, 5)
  .option('--minutes <count>', 'how long to measure at rest', count, 5)
  .addOption(new Option('--drift <mode>', 'how drift is found').choices(['poll', 'watch']).default('watch'));
benchmark('compare', 'time Driftless and the real Argo CD on the same apps')
  .option('--apps <count>', 'how many apps; at least ten', count, 200)
  .option('--hints', 'give each app a manifest-generate-paths annotation')
  .option('--distance <ms>', 'the round trip to Git and to the cluster', count)
  .addOption(new Option('--host <host>', 'what runs Driftless').choices(['local', 'lambda']).default('local'));
benchmark('scale', 'compare a large fleet with one of 200 apps, and time what reads every app').option(
  '--apps <count>',
  'the size of the large one',
  count,
  10_000,
);
benchmark('push', 'follow a push to one app, warm and cold').option('--list', 'print each call');
benchmark('page', "price an app's page in office hours").option('--minutes <count>', 'how long to rest', count, 5);
benchmark('scrape', 'price a scrape of the metrics each minute').option('--apps <count>', 'how many apps', count, 100);
benchmark('imports', "time the import of each function's bundle");
benchmark('large-app', 'sync one large app, and give the peak memory').option(
  '--objects <count>',
  'its size',
  count,
  5000,
);

await program.parseAsync();
process.exit();

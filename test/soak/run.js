// `npm run soak`. docs/internals/reliability.md has the method.
import { appendFileSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { exitOn } from '../../scripts/setup/shell.mjs';
import { setUp } from '../../scripts/setup/steps.mjs';
import { APPS } from '../rig/driftless.js';
import { startGit } from '../rig/git.js';
import { followStream, openPages, startReceiver } from './clients.js';
import { startCompactingCluster } from './clusters.js';
import { judgeSamples, tableOf } from './figures.js';
import { createFleet, SHOWN } from './fleet.js';
import { JUDGED_FROM_MINUTES } from './level.js';
import { HISTORY } from './manifests.js';
import { cpuSecondsOfAll } from './processes.js';
import { HOSTS, startProduct } from './product.js';
import { measureLongAfter, measureStorage } from './storage.js';
import { until } from './until.js';

const ROUND_MS = 4 * 60_000;
const SAMPLE_MS = 20_000;

function parseMinutes(text) {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999.');
  return Number(text);
}

const { host, minutes } = new Command('npm run soak --')
  .description('keep Driftless in use for a long time, and check that nothing fails or keeps growing')
  .addOption(new Option('--host <name>', 'how the functions are run').choices(HOSTS).default('local'))
  .option('--minutes <number>', `growth is judged from ${JUDGED_FROM_MINUTES} on`, parseMinutes, 60)
  .parse()
  .opts();

await setUp('programs', 'chromium').catch(exitOn);
const folder = realpathSync(mkdtempSync(join(tmpdir(), `driftless-soak-${host}-`)));
const say = (line) => console.log(`${new Date().toISOString().slice(11, 19)} ${line}`);
const failures = new Set();
const fatal = Promise.withResolvers();

function fail(message, { isFatal = false } = {}) {
  if (!failures.has(message)) say(`FAILED: ${message}`);
  failures.add(message);
  if (isFatal) fatal.resolve();
}
const giveUp = (error) => fail(error.stack, { isFatal: true });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => fail(`Stopped by ${signal}`, { isFatal: true }));

/** What happens in each round, at even intervals. The API servers take turns, and restart in the middle of a sync. */
const actionsOf = (fleet, cluster) => [
  () => fleet.releaseOne('helm'),
  fleet.editByHand,
  () => fleet.replace('set'),
  () => fleet.releaseOne('kustomize'),
  fleet.moveClaim,
  () => fleet.releaseOne('hooks').then(cluster.restart),
  () => fleet.releaseOne('plain'),
  fleet.scaleByHand,
  () => fleet.replace('parent'),
  fleet.syncByHand,
  () => fleet.replace('api'),
  () => fleet.releaseOne('large'),
  fleet.deleteByHand,
  () => fleet.releaseOne('small'),
  fleet.releaseShown,
];

const samples = [];
const opened = new AsyncDisposableStack();
const open = (part) => opened.adopt(part, () => part.stop());
let [dataDir, counted, cores] = [undefined, []];

async function soak() {
  const clusters = [];
  for (const name of ['in-cluster', 'second']) clusters.push(open(await startCompactingCluster(name, fail)));
  const git = open(await startGit());
  const product = open(await startProduct({ host, folder, kubeconfig: clusters[0].kubeconfig, fail }));
  dataDir = product.dataDir;
  const receiver = open(await startReceiver(product));
  const stream = open(followStream(product, fail));
  const fleet = await createFleet({ product, clusters, git, fail });
  const judges = [fleet, receiver, stream];
  const converged = () =>
    until(async () => {
      const { items } = await product.api.get(APPS);
      return (await Promise.all(judges.map((judge) => judge.problems(items)))).flat();
    });
  await converged();
  // An app's history would otherwise still be filling at the end.
  for (let entry = 1; entry < HISTORY; entry++) await fleet.releaseAll().then(converged);
  const pages = open(await openPages(product, SHOWN, fail));
  judges.push(pages);
  counted = [fleet, stream, receiver, ...clusters].map(({ counts }) => counts);

  const [start, cpuAtStart] = [Date.now(), cpuSecondsOfAll()];
  const end = start + minutes * 60_000;
  const sleepUntil = (time) => sleep(Math.max(0, Math.min(time, end) - Date.now()));
  say(`Every app has converged. Going on for ${minutes} minutes.`);

  async function keepSampling() {
    while (Date.now() < end) {
      const at = Date.now();
      const sample = { second: Math.round((at - start) / 1000), ...product.measure() };
      Object.assign(sample, await measureStorage(dataDir), { pages: await pages.measure() });
      samples.push(sample);
      appendFileSync(join(folder, 'samples.jsonl'), `${JSON.stringify(sample)}\n`);
      for (const [name, { dead }] of Object.entries(sample.queues)) if (dead) fail(`${name} has dead letters`);
      for (const cluster of clusters) await cluster.checkCompaction();
      await sleepUntil(at + SAMPLE_MS);
    }
  }

  async function keepWorking() {
    for (let round = 1; Date.now() < end; round++) {
      const [began, actions] = [Date.now(), actionsOf(fleet, clusters[round % 2])];
      const length = Math.min(ROUND_MS, minutes * 60_000);
      for (const [at, action] of actions.entries()) {
        await sleepUntil(began + (at * length) / actions.length);
        if (Date.now() < end) await action();
      }
      const lastActionAt = Date.now();
      await converged();
      say(`Round ${round} converged after ${Math.round((Date.now() - lastActionAt) / 1000)} s`);
      await sleepUntil(began + length);
    }
  }

  await Promise.all([keepSampling(), keepWorking()]);
  cores = (cpuSecondsOfAll() - cpuAtStart) / ((Date.now() - start) / 1000);
}

async function report() {
  const rows = judgeSamples(samples, minutes * 60, host);
  console.log(`\n${tableOf(rows)}\n`);
  if (minutes < JUDGED_FROM_MINUTES) console.log(`Growth is not judged in under ${JUDGED_FROM_MINUTES} minutes.`);
  else for (const row of rows) if (row.verdict && row.verdict !== 'level') fail(`${row.name}: ${row.verdict}`);

  const totals = {};
  for (const [name, count] of counted.flatMap(Object.entries)) totals[name] = (totals[name] ?? 0) + count;
  const words = (name) => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  const done = Object.entries(totals).map(([name, count]) => `${count} ${words(name)}`);
  console.log(`${done.join(', ')}; ${cores.toFixed(2)} cores in all.`);

  const [before, after] = [samples.at(-1), await measureLongAfter(dataDir)];
  const left = after.table.expiring.items + after.table.replaced.items;
  const size = ({ files }) => `${Math.round(files['table.db'] / 1024)} KB`;
  console.log(
    `91 days on, ${left} items that were due to go remain, and the table's file of ${size(before)} has ${size(after)}.`,
  );
  if (left > 0) fail('Items outlive their retention');
}

say(`Soaking the ${host} host. The samples and the log are in ${folder}`);
await Promise.race([soak().catch(giveUp), fatal.promise]);
await opened.disposeAsync().catch(giveUp);
if (cores !== undefined) await report().catch(giveUp);
if (failures.size === 0) rmSync(dataDir, { recursive: true });
console.log(failures.size === 0 ? 'The soak passed.' : `The soak failed:\n${[...failures].join('\n')}`);
process.exit(failures.size === 0 ? 0 : 1);

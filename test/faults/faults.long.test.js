import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { total } from './report.js';

/** The schedules replace the process's clock and clients, so they get a process of their own. */
function run(...args) {
  const command = [join(import.meta.dirname, 'run.js'), '--json', '--trace', ...args];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, command, { maxBuffer: 2 ** 28 }, (_, stdout, stderr) => {
      if (stderr || !stdout) reject(new Error(`the schedules did not run: ${stderr}`));
      else resolve(stdout.trim().split('\n').map(JSON.parse));
    });
  });
}

const violationsIn = (results) => results.flatMap(({ seed, violations }) => violations.map((it) => ({ seed, ...it })));

/** A notification's id ends in bytes that no seed decides. */
const replayed = ({ trace }) => trace.map((line) => line.replace(/("delivery":"\d+)-\w+/, '$1'));

/** These once broke an invariant. `races.test.js` holds what each found. */
const ONCE_FAILED = [298, 498, 673, 713];
const TIMEOUT_MS = 300_000;

test('no schedule of faults breaks an invariant, and a seed replays', { timeout: TIMEOUT_MS }, async () => {
  const results = await run('--story', 'syncs', '--seeds', `1-8,${ONCE_FAILED},3`);
  expect(violationsIn(results)).toEqual([]);
  expect(results.at(-1).trace).toEqual(results[2].trace);
  // Schedules in which nothing went wrong, or nothing was done, would pass too.
  expect(Object.keys(total(results.map(({ faults }) => faults))).length).toBeGreaterThan(12);
  expect(Object.values(total(results.map(({ work }) => work)))).not.toContain(0);
});

test('a schedule fails without the early write of the inventory', { timeout: TIMEOUT_MS }, async () => {
  const [{ violations }] = await run('--seeds', '1', '--without', 'early-inventory');
  expect(violations.map(({ invariant }) => invariant)).toContain('untracked');
});

test.for([
  ['trees', ['applies', 'deletions', 'moves']],
  ['secrets', ['applies', 'notifications']],
  ['managed', ['copies', 'syncs', 'replicas']],
  ['releases', ['promotions', 'write-backs']],
])('no schedule of %s breaks an invariant, and a seed replays', { timeout: TIMEOUT_MS }, async ([story, mainWork]) => {
  const results = await run('--story', story, '--seeds', '1-3,1');
  expect(violationsIn(results)).toEqual([]);
  expect(replayed(results.at(-1))).toEqual(replayed(results[0]));
  const work = total(results.map((result) => result.work));
  for (const kind of mainWork) expect(work[kind], kind).toBeGreaterThan(0);
});

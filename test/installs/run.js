// `npm run test:installs`. CONTRIBUTING.md says what it does.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command } from 'commander';
import { startGit } from '../rig/git.js';
import { ROOT } from '../rig/programs.js';
import { checkFirstRun } from './first-run.js';
import { checkUpgrade } from './upgrade.js';
import { run, startSandbox } from './user.js';

const FIRST_RELEASE = 'b257130';
const NPM_START = ['npm', 'start', '--'];

async function clone(name, commit = 'HEAD') {
  const path = join(folder, name);
  if (existsSync(path)) return path;
  await run(folder, 'git', 'clone', source.url, name);
  await run(path, 'git', 'checkout', commit);
  return path;
}

async function installAndStart(name, what) {
  const prefix = join(folder, name);
  mkdirSync(prefix);
  await run(prefix, 'npm', 'install', '-g', '--prefix', prefix, what);
  const homes = { XDG_CACHE_HOME: join(prefix, 'cache'), XDG_DATA_HOME: join(prefix, 'data') };
  await checkFirstRun(await startSandbox(prefix, [join(prefix, 'bin/driftless'), 'start'], homes));
}

const CHECKS = {
  clone: async () => checkFirstRun(await startSandbox(await clone('clone'), NPM_START)),
  async pack() {
    const packed = await run(await clone('clone'), 'npm', 'pack', '--silent', '--pack-destination', folder);
    await installAndStart('pack', join(folder, packed));
  },
  git: () => installAndStart('git', `git+${source.url}`),
  async upgrade() {
    const command = [...NPM_START, '--data', join(folder, 'upgraded')];
    const [old, now] = [await clone('first-release', FIRST_RELEASE), await clone('clone')];
    await checkUpgrade(
      git,
      () => startSandbox(old, command),
      () => startSandbox(now, command),
    );
  },
};

const [chosen] = new Command('npm run test:installs --')
  .description('install and start the last commit as users do, and open a data folder of the first release with it')
  .addArgument(new Argument('[checks...]').choices(Object.keys(CHECKS)).default(Object.keys(CHECKS)))
  .parse().processedArgs;

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const folder = mkdtempSync(join(tmpdir(), 'driftless-installs-'));
const git = await startGit();
const source = await git.createRepo('driftless');
await source.git('fetch', '--quiet', ROOT, 'HEAD');
await source.git('reset', '--quiet', '--hard', 'FETCH_HEAD');
const commit = await source.git('rev-parse', '--short', 'HEAD');
console.log(`Commit ${commit}, with Node ${await run(folder, 'node', '--version')}, in ${folder}`);

let failed = false;
for (const name of chosen) {
  const began = Date.now();
  try {
    await CHECKS[name]();
    console.log(`${name} passed in ${Math.round((Date.now() - began) / 1000)} s`);
  } catch (error) {
    failed = true;
    console.log(`${name} failed:`, error);
  }
}
await git.stop();
if (!failed) rmSync(folder, { recursive: true });
process.exit(failed ? 1 : 0);

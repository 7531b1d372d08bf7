// Driftless as a user starts it, with a temporary folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { controlClient, httpClient, PASSWORD, WEBHOOK_SECRET } from '../rig/driftless.js';
import { ROOT } from '../rig/programs.js';
import { signalGroup } from '../rig/start.js';
import { measureFolder, measureProcesses } from './processes.js';

const SCRIPTS = { local: 'start', lambda: 'start:lambda' };
const STOP_MS = 60_000;
/** npm keeps this for itself. */
const NPM_CACHE = 'node-compile-cache';

export const HOSTS = Object.keys(SCRIPTS);

/** Any line of the log that is an error, or is not the log's JSON at all, is given to `fail`. */
export async function startProduct({ host, folder, kubeconfig, fail }) {
  const [dataDir, tmp] = [join(folder, 'data'), join(folder, 'tmp')];
  mkdirSync(tmp);
  const flags = ['--kubeconfig', kubeconfig, '--data', dataDir, '--port', '0', '-o', 'json'];
  const secrets = { DRIFTLESS_ADMIN_PASSWORD: PASSWORD, DRIFTLESS_WEBHOOK_SECRET: WEBHOOK_SECRET };
  const child = spawn('npm', ['run', '--silent', SCRIPTS[host], '--', ...flags], {
    cwd: ROOT,
    env: { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: tmp, ...secrets },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const kill = () => signalGroup(child.pid, 'SIGKILL');
  process.once('exit', kill);
  const announced = Promise.withResolvers();
  let isUp = false;
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      appendFileSync(join(folder, 'driftless.log'), `${line}\n`);
      if (line.startsWith('{"url":')) announced.resolve(JSON.parse(line).url);
      else if (isUp && !/^\{"time":"[^"]+","level":"(info|warn)"/.test(line)) fail(`Driftless logged: ${line}`);
    });
  }
  const ended = once(child, 'exit').then(([status, signal]) => {
    const message = `Driftless ended with ${signal ?? `status ${status}`}`;
    announced.reject(new Error(message));
    if (isUp) fail(message, { isFatal: true });
  });
  const url = await announced.promise;
  isUp = true;
  const { token } = await httpClient(url).post('/api/v1/session', { username: 'admin', password: PASSWORD });
  const api = httpClient(url, token);

  return {
    ...{ url, token, api, dataDir },
    control: controlClient(api),
    measure: () => ({ processes: measureProcesses(child.pid, dataDir), tmp: measureFolder(tmp) }),
    /** As Ctrl-C does. */
    async stop() {
      isUp = false;
      signalGroup(child.pid, 'SIGINT');
      await Promise.race([ended, sleep(STOP_MS, undefined, { ref: false })]);
      const left = measureProcesses(child.pid, dataDir).map(({ role }) => role);
      const files = readdirSync(tmp).filter((name) => name !== NPM_CACHE);
      if (left.length + files.length > 0) fail(`Ctrl-C left behind: ${[...left, ...files].join(', ')}`);
      kill();
      process.off('exit', kill);
    },
  };
}

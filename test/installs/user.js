// Commands as a person would type them: with the machine's own Node, and nothing that `npm run` adds.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { httpClient } from '../rig/driftless.js';
import { signalGroup } from '../rig/start.js';

const OWN = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|DRIFTLESS_|INIT_CWD$|NODE$)/.test(name)),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !/node_modules\/(\.bin|node\/)|node-gyp-bin/.test(folder))
    .join(delimiter),
};

export const run = async (cwd, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env: OWN, maxBuffer: 2 ** 26 })).stdout.trim();

/** Starts a sandbox on any free port, and signs in with the password that it prints. */
export async function startSandbox(cwd, [command, ...args], variables) {
  const child = spawn(command, [...args, '--port', '0'], { cwd, env: { ...OWN, ...variables }, detached: true });
  const kill = () => signalGroup(child.pid, 'SIGKILL');
  process.once('exit', kill);
  const [ended, printed] = [once(child, 'close'), Promise.withResolvers()];
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
      if (output.includes('Ctrl-C stops everything')) printed.resolve(true);
    });
  }
  if ((await Promise.race([printed.promise, ended])) !== true) throw new Error(`${command} ended after:\n${output}`);
  const fact = (name) => new RegExp(`^  ${name} +(.*)$`, 'm').exec(output)[1];
  const [url, password] = [fact('URL'), fact('Password')];
  const { token } = await httpClient(url).post('/api/v1/session', { username: 'admin', password });

  return {
    ...{ output, fact, url, password, token },
    api: httpClient(url, token),
    /** Presses Ctrl-C, which must leave no process. */
    async stop() {
      signalGroup(child.pid, 'SIGINT');
      await ended;
      process.off('exit', kill);
      if (kill()) throw new Error('Ctrl-C left a process behind');
    },
  };
}

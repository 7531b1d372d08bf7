import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtemp, readdir, realpath, rm, stat } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dig } from '../../base/json.ts';

const PREFIX = 'driftless-render-';
/** Containers may share a folder, and a process id means something only on its own host. */
const HOST_PREFIX = `${PREFIX}${hash('sha256', hostname()).slice(0, 6)}-`;
/** Longer than a function runs. */
const ABANDONED_MS = 10 * 60_000;

/** A private folder for one run of a program. Its name tells which process made it. */
export const makeWorkspace = async (): Promise<string> =>
  realpath(await mkdtemp(join(tmpdir(), `${HOST_PREFIX}${process.pid}-`)));

/** Each run in this process, with what aborts it. */
const runs = new Map<Promise<unknown>, AbortController>();
let ending: Error | undefined;

/** Runs `work` in a folder that is removed afterwards. Its programs must end when the signal that it gets aborts. */
export async function inWorkspace<T>(
  signal: AbortSignal,
  work: (folder: string, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  if (ending) throw ending;
  const own = new AbortController();
  const run = makeWorkspace().then((folder) =>
    work(folder, AbortSignal.any([signal, own.signal])).finally(() => remove(folder)),
  );
  runs.set(run, own);
  return run.finally(() => runs.delete(run));
}

/** For a process that is about to exit, which would leave its programs running and their folders behind. */
export async function endWorkspaces(): Promise<void> {
  ending = new Error('Driftless is stopping');
  for (const own of runs.values()) own.abort(ending);
  await Promise.allSettled(runs.keys());
}

/** Tools that are written in Go leave their module caches read-only. */
async function remove(folder: string): Promise<void> {
  const attempt = () => rm(folder, { recursive: true, force: true, maxRetries: 2 });
  await attempt().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', folder]).then(attempt));
}

/** A function that is killed mid-render leaves its folders behind, and its successor inherits the disk. */
export async function sweepWorkspaces(): Promise<void> {
  const names = (await readdir(tmpdir())).filter((name) => name.startsWith(PREFIX));
  // A folder may be another user's, or go meanwhile.
  await Promise.allSettled(
    names.map(async (name) => {
      const path = join(tmpdir(), name);
      if (isAbandoned(name, Date.now() - (await stat(path)).mtimeMs)) await rm(path, { recursive: true, force: true });
    }),
  );
}

function isAbandoned(name: string, ageMs: number): boolean {
  if (ageMs > ABANDONED_MS) return true;
  const maker = name.startsWith(HOST_PREFIX) && Number.parseInt(name.slice(HOST_PREFIX.length), 10);
  if (!maker) return false;
  // On Lambda, the successor often gets the same id.
  return maker === process.pid ? ageMs > process.uptime() * 1000 : !isRunning(maker);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return dig(error, 'code') !== 'ESRCH';
  }
}

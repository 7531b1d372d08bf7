import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { invalid, UserError } from '../../base/errors.ts';
import { dig } from '../../base/json.ts';
import { type HelmVersion, parseHelmVersion } from '../../base/settings/helm-version.ts';
import { execute } from './execute.ts';
import { LIMITS } from './limits.ts';
import { inWorkspace, sweepWorkspaces } from './workspace.ts';

export interface ProgramOptions {
  /** Of either version. It serves for the one that it reports, ahead of `helm3` or `helm4`. */
  helm?: string;
  helm3?: string;
  helm4?: string;
  kustomize?: string;
  /** How long one run may take. */
  timeLimitMs?: number;
}

export const programsIn = (
  variables: Partial<Record<`DRIFTLESS_${'HELM' | 'HELM3' | 'HELM4' | 'KUSTOMIZE'}`, string>>,
): ProgramOptions => ({
  helm: variables.DRIFTLESS_HELM || undefined,
  helm3: variables.DRIFTLESS_HELM3 || undefined,
  helm4: variables.DRIFTLESS_HELM4 || undefined,
  kustomize: variables.DRIFTLESS_KUSTOMIZE || undefined,
});

export interface Run {
  /** How messages name it: `helm template`. */
  name: string;
  program: string;
  args: string[];
  /** All that its private working folder holds. */
  files: ReadonlyMap<string, string | Buffer>;
  /** Those of the files that it may run. */
  executables?: readonly string[];
  signal: AbortSignal;
  /** Turns what it printed on failure into a message that is safe to show. */
  explain(complaint: string): string;
}

const SWEEP_MS = 60_000;
/** A run that lasts longer stops counting as one of the quick ones, so that it doesn't hold up other applications. */
const QUICK_MS = 2000;

/** Runs renderers on untrusted input: each in a private folder, with no environment of ours, under limits. */
export class Programs {
  readonly #options: ProgramOptions;
  readonly #width = Math.min(Math.max(availableParallelism(), 2), 8);
  readonly #quick = pLimit(this.#width);
  readonly #all = pLimit(2 * this.#width);
  readonly #helmVersions = new Map<string, HelmVersion | undefined>();
  #sweep: { at: number; done: Promise<unknown> } | undefined;

  constructor(options: ProgramOptions) {
    this.#options = options;
  }

  kustomize(): string {
    const [found] = findPrograms(this.#options.kustomize ?? 'kustomize');
    if (!found) throw notInstalled('the program kustomize', 'kustomize');
    return found;
  }

  /** Never gives the other version, whose output would differ without any error. */
  async helm(version: HelmVersion, signal: AbortSignal): Promise<string> {
    const name = `helm${version}` as const;
    const { helm: either, [name]: own } = this.#options;
    const ofVersion = async (given: string | undefined) => {
      for (const path of given ? findPrograms(given) : []) {
        if ((await this.#helmVersionOf(path, signal)) === version) return path;
      }
      return undefined;
    };
    const found =
      (await ofVersion(either)) ?? findPrograms(own ?? name)[0] ?? (await ofVersion(own ? undefined : 'helm'));
    if (!found) throw notInstalled(`Helm ${version}`, name);
    return found;
  }

  async #helmVersionOf(program: string, signal: AbortSignal): Promise<HelmVersion | undefined> {
    if (!this.#helmVersions.has(program)) {
      const args = ['version', '--short'];
      const output = await this.run({ name: 'helm version', program, args, files: new Map(), signal, explain: String });
      this.#helmVersions.set(program, parseHelmVersion(output.toString().split('.')[0]));
    }
    return this.#helmVersions.get(program);
  }

  run(run: Run): Promise<Buffer> {
    if (run.args.some((arg) => arg.includes('\0'))) throw invalid(`${run.name}: a field holds a NUL character`);
    if (!this.#sweep || Date.now() > this.#sweep.at + SWEEP_MS)
      this.#sweep = { at: Date.now(), done: Promise.allSettled([sweepWorkspaces()]) };
    return this.#all(async () => {
      await this.#sweep?.done;
      const turn = Promise.withResolvers<void>();
      await new Promise<void>((start) =>
        this.#quick(() => {
          start();
          return turn.promise;
        }),
      );
      const timer = setTimeout(turn.resolve, QUICK_MS);
      try {
        const { timeLimitMs = LIMITS.programMs } = this.#options;
        return await inWorkspace(run.signal, (folder, signal) => runIn(folder, { ...run, signal }, timeLimitMs));
      } finally {
        clearTimeout(timer);
        turn.resolve();
      }
    });
  }
}

/** The program at a path, or those of a name on PATH. */
export function findPrograms(given: string): string[] {
  const candidates = given.includes('/')
    ? [given]
    : (process.env.PATH ?? '').split(delimiter).flatMap((folder) => (folder ? join(folder, given) : []));
  return candidates.filter(isExecutable).map((path) => resolve(path));
}

function notInstalled(what: string, name: string): UserError {
  const advice = `install it on PATH as ${name}, or set DRIFTLESS_${name.toUpperCase()} to its path`;
  return new UserError('Unavailable', `this source needs ${what}, which was not found; ${advice}`);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function runIn(folder: string, run: Run, timeLimitMs: number): Promise<Buffer> {
  try {
    for (const parent of new Set(run.files.keys().map(dirname))) await mkdir(join(folder, parent), { recursive: true });
    for (const [path, content] of run.files)
      await writeFile(join(folder, path), content, { mode: run.executables?.includes(path) ? 0o700 : 0o600 });
    return await outputOf(run, folder, timeLimitMs);
  } catch (error) {
    if (dig(error, 'code') === 'E2BIG') throw invalid(`${run.name}: the parameters are too long; use a values file`);
    if (dig(error, 'code') === 'ENAMETOOLONG') throw invalid(`${run.name}: a file's name is too long`);
    throw error;
  }
}

async function outputOf(
  { name, program, args, signal, explain }: Run,
  folder: string,
  timeLimitMs: number,
): Promise<Buffer> {
  const env = { HOME: folder, TMPDIR: folder, PATH: '/nonexistent' };
  const command = [program, ...args];
  const { status, output, complaint } = await execute({ name, command, cwd: folder, env, signal, timeLimitMs });
  if (status === 0) return output;
  const withoutPaths = complaint
    .replaceAll(`${folder}/`, '')
    .replaceAll(folder, '.')
    .replaceAll(`${dirname(program)}/`, '');
  throw invalid(`${name} failed: ${explain(withoutPaths)}`);
}

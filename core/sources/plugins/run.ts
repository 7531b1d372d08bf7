import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import pLimit from 'p-limit';
import { invalid, UserError } from '../../base/errors.ts';
import { linesOf, shownComplaint } from '../render/complaint.ts';
import { type Ended, execute } from '../render/execute.ts';
import { LIMITS } from '../render/limits.ts';
import { inWorkspace, sweepWorkspaces } from '../render/workspace.ts';
import { unpackRepository } from './copy.ts';
import type { Plugin } from './definition.ts';
import { confinement, endProcessesWith, NO_SANDBOX, programFolders, type Site } from './sandbox.ts';

export interface Job {
  plugin: string;
  action: 'discover' | 'generate' | 'parameters';
  /** The app's folder in the repository. */
  path: string;
  variables: Record<string, string>;
}

/** Lambda gives each run an environment, and one machine must share itself. */
const fewAtOnce = pLimit(4);
const MAX_SHOWN = 2000;
/** How shells say that a program is missing, also from the middle of a pipe, whose status is that of its end. */
const NOT_FOUND = /^\S+: \d+: .*: not found$|: command not found$/m;

const quoted = (words: string[]) => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** `exec` passes over the shell's built-in commands, as Argo CD runs no shell. */
function scriptOf({ init, generate, discovery, dynamicParameters }: Plugin, action: Job['action']): string {
  if (action === 'generate') return `${init ? `(exec ${quoted(init)}) >/dev/null && ` : ''}exec ${quoted(generate)}`;
  const finder = discovery && 'command' in discovery ? discovery.command : undefined;
  return `exec ${quoted((action === 'discover' ? finder : dynamicParameters) ?? [])}`;
}

/** Runs one of a plugin's commands on a copy of a repository, and gives what it printed. */
export function runPlugin(
  { plugins, timeLimitMs = LIMITS.programMs, ...site }: Site & { plugins: Plugin[]; timeLimitMs?: number },
  job: Job,
  files: Buffer,
  signal: AbortSignal,
): Promise<Buffer> {
  const plugin = plugins.find(({ name }) => name === job.plugin);
  // The functions of a deploy are updated one by one.
  if (!plugin) throw new UserError('Unavailable', `the plugin ${job.plugin} is not installed in the plugins' function`);
  const name = `${{ discover: 'the discovery of ', generate: '', parameters: 'the parameters command of ' }[job.action]}the plugin ${plugin.name}`;
  const runIn = async (workspace: string, signal: AbortSignal) => {
    const [repository, home, tmp] = [join(workspace, 'repo'), join(workspace, 'home'), join(workspace, 'tmp')];
    const cwd = join(repository, job.path);
    try {
      for (const folder of [cwd, home, tmp]) await mkdir(folder, { recursive: true });
      await unpackRepository(files, repository, plugin.preserveFileMode);
      const command = [...(await confinement(site, workspace)), '/bin/sh', '-c', scriptOf(plugin, job.action)];
      const env = { ...job.variables, HOME: home, TMPDIR: tmp, PATH: programFolders(site).join(delimiter) };
      const ended = await execute({ name, command, cwd, env, signal, timeLimitMs, asGroup: !site.sandbox });
      return outputOf(name, job, { ...ended, complaint: ended.complaint.replaceAll(`${repository}/`, '') });
    } finally {
      if (!site.sandbox) await endProcessesWith(home);
    }
  };
  return fewAtOnce(() => sweepWorkspaces().then(() => inWorkspace(signal, runIn)));
}

function outputOf(name: string, { action, variables }: Job, { status, output, complaint }: Ended): Buffer {
  if (status !== 0 && complaint.startsWith('bwrap: '))
    throw new UserError('Unavailable', `${complaint.split('\n')[0]}: ${NO_SANDBOX}`);
  // To take a command that couldn't run for a "no", or for fewer manifests, would prune what is deployed.
  const isBroken = status >= 126 || NOT_FOUND.test(complaint);
  if (!isBroken && status === 0) return output;
  if (!isBroken && action === 'discover') return Buffer.alloc(0);
  const given = Object.entries(variables).flatMap(([key, value]) => (/^(ARGOCD_ENV|PARAM)_/.test(key) ? value : []));
  // The cause comes last, after the progress of `init`. A line that was cut might show the end of a value.
  const last = complaint.length > MAX_SHOWN ? complaint.slice(-MAX_SHOWN).replace(/^.*\n/, '') : complaint;
  const shown = shownComplaint(last, [...given, ...given.flatMap(linesOf)]);
  throw invalid(`${name} failed: ${shown || `it ended with status ${status}`}`);
}

import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError } from 'commander';
import type { Variables } from '../../core/platform/environment.ts';
import { endWorkspaces } from '../../core/sources/render/workspace.ts';
import { defaultDataDir } from '../../infra/local/data-folder.ts';
import { containEscapes } from '../../infra/local/escapes.ts';
import type { StartHost } from '../../infra/local/host.ts';
import { examples, type OutputOptions, outputOption } from '../options.ts';

interface Options extends OutputOptions {
  kubeconfig?: string;
  data?: string;
  port: number;
}

interface Running {
  stop(): Promise<void>;
}

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('Give a number from 0 to 65535.');
  return Number(text);
}

function parsePath(text: string): string {
  if (!text) throw new InvalidArgumentError('Give a path.');
  return resolve(text);
}

const forShell = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

async function announce(
  host: { url: string; variablesFor(name: 'api'): Variables },
  { output }: Options,
  places: Record<string, string>,
  advice = '',
) {
  const { initialAdminPassword } = await import('../../core/control/administration/install.ts');
  const { createRuntime } = await import('../../core/workers/runtime.ts');
  const password = await initialAdminPassword(createRuntime(host.variablesFor('api')));
  const facts = Object.entries({ URL: host.url, User: 'admin', Password: password, ...places });
  // One line, since the log may follow it.
  if (output === 'json')
    return console.log(JSON.stringify(Object.fromEntries(facts.map(([name, value]) => [name.toLowerCase(), value]))));
  const lines = facts.map(([name, value]) => `  ${name.padEnd(12)}${value ?? '(the one you set)'}\n`);
  console.log(`\nDriftless is running.\n\n${lines.join('')}${advice}`);
}

async function standalone(kubeconfig: string, options: Options, startHost?: StartHost) {
  const { data: dataDir = defaultDataDir('standalone'), port } = options;
  const { startStandalone } = await import('../../infra/local/standalone.ts');
  const host = await startStandalone({ kubeconfig, dataDir, port }, startHost);
  await announce(host, options, { Kubeconfig: kubeconfig, Data: dataDir });
  return host;
}

async function sandbox(options: Options, startHost?: StartHost) {
  const { data: dataDir = defaultDataDir('sandbox'), port, output } = options;
  const { startSandbox } = await import('../../infra/local/sandbox/sandbox.ts');
  const report = output === 'json' ? console.error : console.log;
  const running = await startSandbox({ dataDir, port, report }, startHost);
  const { kubeconfig, repository, logFile, kubectl } = running;
  const advice = `
To push a change, from another terminal:

  cd ${forShell(repository.clone)}
  $EDITOR plain/deployment.yaml    # say, replicas: 3
  git commit -am 'Scale up' && git push
  ${forShell(kubectl)} --kubeconfig ${forShell(kubeconfig)} get pods -n plain

Ctrl-C stops everything.`;
  await announce(running, options, { Kubeconfig: kubeconfig, Repository: repository.url, Log: logFile }, advice);
  return running;
}

/** Runs until a signal comes. Without `startHost`, every function runs in this process. */
export async function start(options: Options, startHost?: StartHost): Promise<void> {
  // On a machine with much memory, V8 would let garbage grow to several times what is in use.
  setFlagsFromString('--heap-growing-percent=40');
  let running: Running | undefined;
  let stopping = false;
  // One Ctrl-C can arrive twice, from the terminal and from npm. Start-up is safe to cut short at any point.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      if (!stopping)
        Promise.resolve(running?.stop())
          .finally(endWorkspaces)
          .finally(() => process.exit(0));
      stopping = true;
    });
  }
  containEscapes();
  running = await (options.kubeconfig
    ? standalone(options.kubeconfig, options, startHost)
    : sandbox(options, startHost));
}

export const withStartOptions = (command: Command): Command =>
  command
    .option('--kubeconfig <file>', "use this file's current context as the home cluster", parsePath)
    .option(
      '--data <dir>',
      `where to keep data (default: ${defaultDataDir('sandbox')}, or standalone beside it)`,
      parsePath,
    )
    .option('--port <number>', 'the port for HTTP and HTTPS on 127.0.0.1; 0 picks a free one', parsePort, 8080)
    .addOption(outputOption());

export function register(program: Command): void {
  withStartOptions(program.command('start'))
    .description('run Driftless on this machine, with a sandbox cluster and examples unless --kubeconfig is given')
    .addHelpText(
      'after',
      examples('driftless start', 'driftless start --kubeconfig home.yaml --data /var/lib/driftless'),
    )
    .action((options) => start(options));
}

import { execFile, spawn } from 'node:child_process';
import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGunzip } from 'node:zlib';
import { log } from '../../../core/base/log.ts';
import { close, LOOPBACK, listenPreferring } from '../loopback.ts';

export interface Push {
  ref: string;
  before: string;
  after: string;
}

export interface GitServerOptions {
  /** A bare repository. */
  repository: string;
  preferredPort: number;
  /** Anyone on this machine may fetch. Pushing deploys, so it needs this. */
  password: string;
  onPush(push: Push): Promise<void>;
  /** Answers under /v2/, so that one address serves Git and images, as on Gitea. */
  registry: RequestListener;
}

const ROUTE = /^\/examples(?:\.git)?\/(info\/refs\?service=)?git-(upload-pack|receive-pack)$/;
const NO_COMMIT = '0'.repeat(40);

/** The user's own Git settings, such as hooks and signing, are not meant for this repository. */
const ISOLATED = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export const git = async (cwd: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)('git', args, { cwd, env: ISOLATED })).stdout;

async function refsOf(repository: string): Promise<Map<string, string>> {
  const lines = (await git(repository, 'for-each-ref', '--format=%(refname) %(objectname)')).match(/.+/g) ?? [];
  return new Map(lines.map((line) => line.split(' ') as [string, string]));
}

const packetLine = (text: string) => `${(text.length + 4).toString(16).padStart(4, '0')}${text}`;

/** One exchange of Git's smart HTTP protocol, which Git's own programs speak on their standard streams. */
async function exchange(repository: string, service: string, request: IncomingMessage, response: ServerResponse) {
  const advertises = request.method === 'GET';
  const protocol = String(request.headers['git-protocol'] ?? '');
  const settings = ['-c', 'uploadpack.allowFilter=true', '-c', 'uploadpack.allowAnySHA1InWant=true'];
  const child = spawn(
    'git',
    [...settings, service, '--stateless-rpc', ...(advertises ? ['--advertise-refs'] : []), '.'],
    {
      cwd: repository,
      env: { ...ISOLATED, GIT_PROTOCOL: protocol },
      stdio: ['pipe', 'pipe', 'ignore'],
      // Ctrl-C would kill Git before its own children. At the end of its input, it waits for them and tidies up.
      detached: true,
    },
  );
  child.on('error', () => response.destroy());
  const ended = new Promise((resolve) => child.once('close', resolve));
  response.writeHead(200, {
    'content-type': `application/x-git-${service}-${advertises ? 'advertisement' : 'result'}`,
  });
  if (advertises && !(service === 'upload-pack' && protocol.includes('version=2'))) {
    response.write(`${packetLine(`# service=git-${service}\n`)}0000`);
  }
  const unzip = request.headers['content-encoding'] === 'gzip' ? [createGunzip()] : [];
  // Git may answer and exit without reading everything.
  pipeline([request, ...unzip, child.stdin]).catch(() => {});
  // A closed pipe would kill Git too, so what nobody reads any more is discarded.
  child.stdout.on('data', (chunk) => response.write(chunk));
  await ended;
  response.end();
}

/** Serves one repository over HTTP on loopback, and reports each ref that a push moves. */
export async function startGitServer({ repository, preferredPort, password, onPush, registry }: GitServerOptions) {
  const expected = Buffer.from(`Basic ${btoa(`git:${password}`)}`);
  const mayPush = (given: Buffer) => given.length === expected.length && timingSafeEqual(given, expected);

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url?.startsWith('/v2/')) return registry(request, response);
    const [, advertises, service] = ROUTE.exec(request.url ?? '') ?? [];
    if (!service || request.method !== (advertises ? 'GET' : 'POST')) return void response.writeHead(404).end();
    if (service === 'upload-pack') return exchange(repository, service, request, response);
    if (!mayPush(Buffer.from(request.headers.authorization ?? ''))) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="Driftless sandbox"' }).end();
    }
    const before = await refsOf(repository);
    await exchange(repository, service, request, response);
    if (advertises) return;
    for (const [ref, after] of await refsOf(repository)) {
      if (before.get(ref) !== after) await onPush({ ref, before: before.get(ref) ?? NO_COMMIT, after });
    }
  }

  const serving = new Set<Promise<unknown>>();
  const server = createServer((request, response) => {
    const served = serve(request, response).catch((error) => {
      if (server.listening) log.warn("A request to the sandbox's Git server failed", { error });
      response.destroy();
    });
    serving.add(served);
    served.then(() => serving.delete(served));
  });
  const port = await listenPreferring(server, preferredPort);
  return {
    port,
    async stop(): Promise<void> {
      await close(server);
      await Promise.all(serving);
    },
  };
}

export const repositoryUrl = (port: number, password?: string): string =>
  `http://${password ? `git:${password}@` : ''}${LOOPBACK}:${port}/examples.git`;

import { once } from 'node:events';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { openShells } from './shell.js';

const AUTHOR = { NAME: 'Driftless tests', EMAIL: 'tests@example.com' };
const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  // Each commit would start another process for upkeep, and wait for the disk.
  GIT_CONFIG_PARAMETERS: "'maintenance.auto=false' 'core.fsync=none'",
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(AUTHOR).map(([key, value]) => [`GIT_${role}_${key}`, value]),
    ),
  ),
};

/** Writes text, bytes, objects (as YAML documents) or `{symlink}` under `root`. Null deletes. */
export async function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    await rm(path, { recursive: true, force: true });
    if (content === null) continue;
    await mkdir(dirname(path), { recursive: true });
    await (content.symlink ? symlink(content.symlink, path) : writeFile(path, contentOf(content)));
  }
}

export function contentOf(content) {
  if (typeof content === 'string' || content instanceof Uint8Array) return content;
  const documents = [content].flat().map((object) => `${JSON.stringify(object, null, 2)}\n`);
  return documents.join('---\n');
}

class Repository {
  head = '0'.repeat(40);
  /** HTTP requests received, and bytes of Git data sent. */
  requests = 0;
  bytes = 0;
  /** True answers 503. */
  down = false;
  /** `user:password`, to require it. */
  login;
  /** `user:password`, which a push needs. Without it, none is taken. */
  pusher;
  /** What the host can do. */
  protocolV2 = true;
  filters = true;
  /** True refuses every object that no ref points at, in protocol 2 too, as JGit does. */
  onlyRefs = false;
  /** `(request, response) => boolean`: answers a request in Git's place by returning true. */
  intercept;
  #last;
  #shells;

  constructor(shells, folder, page) {
    this.#shells = shells;
    this.folder = folder;
    this.page = page;
    this.url = `${page}.git`;
  }

  git = async (...args) => {
    const { status, stdout, stderr } = await this.#shells.run(['git', '-C', this.folder, ...args]);
    if (status !== 0) throw new Error(`git ${args.join(' ')} exited with ${status}: ${stderr}`);
    return String(stdout).trim();
  };

  async commit(changes, message) {
    await writeFiles(this.folder, changes);
    await this.git('add', '--all');
    return this.commitStaged(changes, message);
  }

  /** The same for changes that have been written and added already. */
  async commitStaged(changes, message = 'Change files') {
    await this.git('commit', '--quiet', '--allow-empty', '--message', message);
    const [after, ref] = (await this.git('rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD')).split('\n');
    this.#last = { ref, before: this.head, after, changes };
    this.head = after;
    return after;
  }

  /** GitHub's push payload for the last commit. */
  pushEvent() {
    const { changes, ...push } = this.#last;
    const paths = (removed) => Object.keys(changes).filter((path) => (changes[path] === null) === removed);
    return {
      ...push,
      repository: { html_url: this.page, clone_url: this.url, default_branch: 'main' },
      commits: [{ id: push.after, added: [], modified: paths(false), removed: paths(true) }],
    };
  }
}

async function refusalOfWants(repo, asked) {
  const tips = await repo.git('for-each-ref', '--format=%(objectname)');
  const other = String(asked)
    .match(/(?<=want )[\da-f]{40}/g)
    ?.find((id) => !tips.includes(id));
  return other && `003fERR want ${other} not valid`;
}

/** Smart HTTP is two calls of `git upload-pack`: one that advertises and one that answers. */
async function uploadPack(shells, repo, request, response) {
  const advertises = request.method === 'GET';
  const protocol = repo.protocolV2 ? (request.headers['git-protocol'] ?? '') : '';
  const settings = ['allowFilter', 'allowAnySHA1InWant'].flatMap((key) => ['-c', `uploadpack.${key}=${repo.filters}`]);
  const flags = ['--stateless-rpc', ...(advertises ? ['--advertise-refs'] : [])];
  const body = advertises ? undefined : await buffer(request);
  const asked = request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
  const refusal = repo.onlyRefs && asked && (await refusalOfWants(repo, asked));
  const { stdout } = refusal
    ? { stdout: refusal }
    : await shells.run(
        ['env', `GIT_PROTOCOL=${protocol}`, 'git', ...settings, 'upload-pack', ...flags, repo.folder],
        asked,
      );
  response.setHeader('content-type', `application/x-git-upload-pack-${advertises ? 'advertisement' : 'result'}`);
  if (advertises && !protocol) response.write('001e# service=git-upload-pack\n0000');
  repo.bytes += stdout.length;
  response.end(stdout);
}

/** A push is checked as `git fsck --strict` would, and updates the folder's files too. */
async function receivePack(shells, repo, request, response) {
  const advertises = request.method === 'GET';
  const settings = ['fsckObjects=true', 'denyNonFastForwards=true', 'denyCurrentBranch=ignore'];
  const git = ['git', ...settings.flatMap((setting) => ['-c', `receive.${setting}`])];
  const flags = ['--stateless-rpc', ...(advertises ? ['--advertise-refs'] : [])];
  const body = advertises ? undefined : await buffer(request);
  const { stdout } = await shells.run([...git, 'receive-pack', ...flags, repo.folder], body);
  if (!advertises) await repo.git('reset', '--quiet', '--hard');
  response.setHeader('content-type', `application/x-git-receive-pack-${advertises ? 'advertisement' : 'result'}`);
  if (advertises) response.write('001f# service=git-receive-pack\n0000');
  response.end(stdout);
}

/** A real Git host on loopback. `tls` holds options of `https.createServer`. */
export async function startGit({ tls } = {}) {
  const root = await mkdtemp(join(tmpdir(), 'driftless-git-'));
  const repos = new Map();
  const shells = openShells(root, GIT_ENV);
  const serve = async (request, response) => {
    const [, name] = /^\/git\/(.+?)(?:\.git)?\/(?:info\/refs\?|git-(?:upload|receive)-pack$)/.exec(request.url) ?? [];
    const repo = repos.get(name);
    if (!repo) return response.writeHead(404).end();
    repo.requests++;
    if (repo.down) return response.writeHead(503).end();
    if (await repo.intercept?.(request, response)) return;
    const isPush = request.url.endsWith('git-receive-pack');
    const logins = (isPush ? [repo.pusher] : [repo.login, repo.pusher]).filter(Boolean);
    if (
      (isPush || repo.login) &&
      !logins.some((login) => request.headers.authorization === `Basic ${Buffer.from(login).toString('base64')}`)
    ) {
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    (isPush ? receivePack : uploadPack)(shells, repo, request, response).catch(() => response.destroy());
  };
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;

  return {
    url,
    async createRepo(name, files = {}) {
      const repo = new Repository(shells, join(root, name), `${url}/git/${name}`);
      await mkdir(repo.folder, { recursive: true });
      await repo.git('init', '--quiet', '--initial-branch=main', '--template=');
      await repo.commit(files, 'Add the first files');
      repos.set(name, repo);
      return repo;
    },
    async stop() {
      server.close();
      server.closeAllConnections();
      await shells.close();
      await rm(root, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

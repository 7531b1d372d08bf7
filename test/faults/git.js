import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { contentOf } from '../rig/git.js';
import { forward } from './network.js';

const isPush = ({ path }) => path.endsWith('git-receive-pack');

function refsOf({ folder }) {
  const entries = readdirSync(join(folder, '.git/refs'), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  return files.map((file) => [file, readFileSync(file, 'utf8')]);
}

/** The real Git host as one of `rig.hosts`. Starting Git is slow, so it is asked once for as long as no ref moves. */
export function gitHost(repos) {
  const answers = new LRUCache({ max: 20_000 });
  return {
    name: 'git',
    writes: (request) => isPush(request) && request.method === 'POST',
    async answer(request) {
      const { path, headers, body } = request;
      const repo = repos.find(({ page }) => new RegExp(`^${new URL(page).pathname}(\\.git)?/`).test(path));
      if (!repo || isPush(request)) return forward(request);
      const key = JSON.stringify([refsOf(repo), path, headers, String(body)]);
      if (!answers.has(key)) answers.set(key, await forward(request));
      return answers.get(key);
    },
  };
}

/** Writes a line of commits, each given as all its files, and gives their ids. No ref but `history` moves. */
export async function writeCommits(repo, trees) {
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const stream = trees.flatMap((files, index) => [
    `commit refs/heads/history\ncommitter Tests <tests@example.com> ${1_700_000_000 + index} +0000\n${data('Change')}`,
    'deleteall\n',
    ...Object.entries(files).map(([path, content]) => `M 100644 inline ${path}\n${data(contentOf(content))}`),
  ]);
  execFileSync('git', ['fast-import', '--quiet', '--force'], { cwd: repo.folder, input: stream.join('') });
  return (await repo.git('rev-list', '--reverse', 'history')).split('\n');
}

/** A push of a commit that is there already, which costs nothing. */
export const moveBranch = (repo, id) => writeFileSync(join(repo.folder, '.git/refs/heads/main'), `${id}\n`);

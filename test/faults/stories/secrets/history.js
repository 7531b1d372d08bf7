import { execFileSync } from 'node:child_process';
import { contentOf } from '../../../rig/git.js';
import { configMap, inWave, secret } from '../../../rig/manifests.js';
import { program } from '../../../rig/programs.js';
import { writeCommits } from '../../git.js';
import { APPS, writeHistory as writePlainHistory } from '../syncs/history.js';
import { PLACEHOLDER } from './vault.js';

export const SOPS_VALUE = 'the-value-in-a-sops-file';
const COMMITS_FOR_EACH_FILE = 16;

/** The history of `syncs`, in which each app also has a Secret from SOPS, and two objects with a value from the vault. */
export async function writeHistory(repo) {
  const keys = execFileSync(program('age-keygen'), { encoding: 'utf8', stdio: 'pipe' });
  const [[recipient], [identity]] = [/age1\w+/.exec(keys), /AGE-SECRET-KEY-\w+/.exec(keys)];
  const flags = ['--age', recipient, '--encrypted-regex', '^stringData$', '--filename-override', 'secret.yaml'];
  const files = new Map();
  function encrypted(manifest) {
    const input = contentOf(manifest);
    if (!files.has(input)) files.set(input, String(execFileSync(program('sops'), ['encrypt', ...flags], { input })));
    return files.get(input);
  }

  const commits = await writePlainHistory(repo);
  const trees = commits.map(({ index, apps }) =>
    APPS.flatMap((app) => {
      const version = String(index - (index % COMMITS_FOR_EACH_FILE));
      const sealed = secret(`${app}-sealed`, { version, password: SOPS_VALUE });
      const filled = { version: '0', password: PLACEHOLDER };
      for (const manifest of [inWave(1, secret(`${app}-vaulted`, filled)), configMap(`${app}-dsn`, filled)])
        apps[app].set(manifest.metadata.name, manifest);
      const plain = [...apps[app].values()];
      apps[app].set(sealed.metadata.name, sealed);
      return [
        [`${app}/app.yaml`, plain],
        [`${app}/sealed.yaml`, encrypted(sealed)],
      ];
    }),
  );
  const ids = await writeCommits(repo, trees.map(Object.fromEntries));
  return { identity, commits: commits.map((commit) => ({ ...commit, id: ids[commit.index] })) };
}

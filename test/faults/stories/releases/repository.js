import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { contentOf } from '../../../rig/git.js';
import { configMap, gadget } from '../../../rig/manifests.js';
import { GROUP } from '../../api-server.js';
import { moveBranch } from '../../git.js';

export const IMAGE = 'depot.test/shop';
export const STAGES = ['dev', 'staging', 'prod'];
/** An app outside the chain, with the same image. */
export const SIDE = 'side';

/** All that a commit says: the shared workload's version and tag, a setting of each stage, and a note that none reads. */
export const FIRST = { version: '0', tag: '1.0.0', sideTag: '1.0.0', dev: '0', staging: '0', prod: '0', note: '0' };

const workload = (name, version) => gadget(GROUP, name, { spec: { version, containers: [{ image: IMAGE }] } });
const kustomization = (tag) => `resources: [server.yaml]\nimages:\n  - name: ${IMAGE}\n    newTag: ${tag} # released\n`;

export function filesOf(content) {
  const overlays = STAGES.flatMap((stage) => [
    [`${stage}/kustomization.yaml`, `namePrefix: ${stage}-\nresources: [../base, own.yaml]\n`],
    [`${stage}/own.yaml`, configMap('own', { version: content[stage] })],
  ]);
  return {
    'base/kustomization.yaml': kustomization(content.tag),
    'base/server.yaml': workload('server', content.version),
    ...Object.fromEntries(overlays),
    [`${SIDE}/kustomization.yaml`]: kustomization(content.sideTag),
    [`${SIDE}/server.yaml`]: workload(`${SIDE}-server`, '0'),
    'notes.txt': content.note,
  };
}

/** What a commit wants of each of a stage's two objects, in the words of `stateOf`. */
export const wantedOf = (content, stage) => ({ server: `${content.version} ${content.tag}`, own: content[stage] });

export const tagOf = (object) => object?.spec.containers[0].image.split(':')[1];

export const stateOf = (object) => object && (object.data?.version ?? `${object.spec.version} ${tagOf(object)}`);

/** Tags are `1.MINOR.0`. */
export const minorOf = (tag) => Number(tag.split('.')[1]);

const headsIn = (repo) => join(repo.folder, '.git/refs/heads');

export const branchesOf = (repo) =>
  new Map(readdirSync(headsIn(repo)).map((name) => [name, readFileSync(join(headsIn(repo), name), 'utf8').trim()]));

export function removeBranches(repo) {
  for (const name of branchesOf(repo).keys()) rmSync(join(headsIn(repo), name));
  moveBranch(repo, repo.head);
}

/** Makes a commit on a branch, and gives its id. */
export function commit(repo, { branch, parent, content, at }) {
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const input = [
    `commit refs/heads/${branch}\ncommitter Tests <tests@example.com> ${Math.floor(at / 1000)} +0000\n${data('Change')}`,
    `from ${parent}\n`,
    ...Object.entries(filesOf(content)).map(([path, file]) => `M 100644 inline ${path}\n${data(contentOf(file))}`),
  ].join('');
  execFileSync('git', ['fast-import', '--quiet'], { cwd: repo.folder, input });
  return branchesOf(repo).get(branch);
}

/** A commit's parents, and the lines that it takes out and puts in, each after its file's name. */
export async function changeIn(repo, id) {
  const [parents, ...patch] = (await repo.git('show', '--format=%P', '--unified=0', id)).split('\n');
  let file;
  const lines = patch.flatMap((line) => {
    if (line.startsWith('diff ')) file = line.split(' b/')[1];
    return /^[-+](?!--|\+\+)/.test(line) ? `${file} ${line}` : [];
  });
  return { parents, lines };
}

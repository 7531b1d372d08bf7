import { contentOf } from '../../../rig/git.js';
import { AUTOMATED, annotated, argo, configMap, gadget, namespace, within } from '../../../rig/manifests.js';
import { GADGETS, GROUP } from '../../api-server.js';
import { writeCommits } from '../../git.js';
import { clusterSecret } from '../../rig.js';
import { invent } from './layout.js';

const LINES = 24;
export const LINE_LENGTH = 24;

const claim = (name) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});
const MAKERS = {
  PersistentVolumeClaim: claim,
  ConfigMap: configMap,
  Gadget: (name) => gadget(GROUP, name, { spec: {} }),
};

function manifestOf({ kind, name, marks, wave, since, version, ...object }) {
  if (kind === 'Namespace') return namespace(name);
  if (kind === 'CustomResourceDefinition') return GADGETS;
  const options = marks.filter((mark) => mark !== 'helm').map((mark) => `${mark}=false`);
  return annotated(within(object.namespace, MAKERS[kind](name)), {
    'test/since': since,
    'test/version': version,
    'sync-wave': wave,
    ...(options.length > 0 && { 'sync-options': options }),
    ...(marks.includes('helm') && { 'helm.sh/resource-policy': 'keep' }),
  });
}

const TOOLS = {
  plain: (all) => ({ 'all.yaml': all }),
  helm: (all) => ({
    'Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' },
    'templates/all.yaml': contentOf(all),
  }),
  kustomize: (all) => ({ 'kustomization.yaml': { resources: ['all.yaml'] }, 'all.yaml': all }),
};

export function application(repo, name, path, { project = 'default', cluster = 'home' } = {}) {
  const app = argo('Application', name, {
    project,
    source: { repoURL: repo.url, path, targetRevision: 'main' },
    destination: { name: cluster === 'home' ? 'in-cluster' : cluster, namespace: 'faults' },
    syncPolicy: AUTOMATED,
  });
  return { ...app, metadata: { ...app.metadata, finalizers: ['resources-finalizer.argocd.argoproj.io'] } };
}

const setOfFolders = (repo, name, folder, project) =>
  argo('ApplicationSet', name, {
    generators: [{ git: { repoURL: repo.url, revision: 'main', directories: [{ path: `${folder}/*` }] } }],
    template: { metadata: { name: '{{path.basename}}' }, spec: application(repo, '', '{{path}}', { project }).spec },
  });

const project = (name) =>
  argo('AppProject', name, {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  });

/** An object's identity: the same name on another server is another object. */
export const keyOf = (server, { kind, metadata }) =>
  `${kind} ${metadata.namespace ?? ''}/${metadata.name} on ${server}`;

/** A layout's files, the control objects that they lead to, and by key what they want in the clusters. */
function spellOut({ repo, servers }, { apps, sets, teams, edge, hasOneProject }) {
  const [files, wanted, parentOf] = [{}, new Map(), new Map()];
  const parents = { root: [project('root')] };
  const control = ['Application root', 'AppProject root'];
  const declare = (parent, manifest) => {
    if (control.includes(`${manifest.kind} ${manifest.metadata.name}`)) return;
    control.push(`${manifest.kind} ${manifest.metadata.name}`);
    parents[parent] = [...(parents[parent] ?? []), manifest];
  };
  const generate = (name) => control.includes(`Application ${name}`) || control.push(`Application ${name}`);
  for (const { name, folder, home, cluster, tool, objects } of apps) {
    const parent = teams[home] ?? 'root';
    const path = home === 'services' ? `services/${name}` : `apps/${folder}`;
    const projectName = hasOneProject ? 'all' : home;
    declare(parent, project(projectName));
    if (cluster === 'edge') declare(parent, clusterSecret('edge', servers[edge]));
    if (parent !== 'root') {
      declare('root', setOfFolders(repo, sets.teams, 'teams'));
      generate(parent);
    }
    if (home === 'services') {
      declare('root', setOfFolders(repo, sets.services, 'services', projectName));
      generate(name);
    } else declare(parent, application(repo, name, path, { project: projectName, cluster }));
    parentOf.set(name, parent);

    const manifests = objects.map(manifestOf);
    for (const [file, content] of Object.entries(TOOLS[tool](manifests))) files[`${path}/${file}`] = content;
    const server = cluster === 'edge' ? edge : 0;
    for (const manifest of manifests) {
      const key = keyOf(server, manifest);
      wanted.set(key, { manifest, server, apps: [...(wanted.get(key)?.apps ?? []), name] });
    }
  }
  for (const [parent, manifests] of Object.entries(parents))
    files[parent === 'root' ? 'root/all.yaml' : `teams/${parent}/all.yaml`] = manifests;
  return { files, control, wanted, parentOf };
}

/** Several lines of commits. A schedule pushes a stretch of one. */
export async function writeHistory(rig) {
  const layouts = Array.from({ length: LINES }, (_, line) => invent(line, line * LINE_LENGTH, LINE_LENGTH)).flat();
  const commits = layouts.map((layout, index) => ({ index, layout, ...spellOut(rig, layout) }));
  const ids = await writeCommits(
    rig.repo,
    commits.map(({ files }) => files),
  );
  return commits.map((commit) => ({ ...commit, id: ids[commit.index] }));
}

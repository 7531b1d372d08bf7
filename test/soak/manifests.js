// The files of each kind of app. All have a ConfigMap of the app's name, which holds the version that Git has.
import { hash } from 'node:crypto';
import { contentOf } from '../rig/git.js';
import { AUTOMATED, argo, configMap, deployment, hook, inWave, job, secret, service } from '../rig/manifests.js';

export const NAMESPACE = 'soak';
export const HISTORY = 3;
export const CLAIM = 'moving-claim';

const marker = (name, version) => configMap(name, { version });
function workload(name, version) {
  const { spec, ...rest } = deployment(name, { env: [{ name: 'VERSION', value: version }] });
  // The app's page would otherwise show one more old ReplicaSet after each release.
  return [marker(name, version), { ...rest, spec: { ...spec, revisionHistoryLimit: HISTORY - 1 } }, service(name)];
}

/** It doesn't compress, so that the app's manifests are stored as a blob. */
const ballast = (version) => Array.from({ length: 200 }, (_, at) => hash('sha256', `${version} ${at}`)).join('\n');

export const FILES = {
  small: (name, version) => ({ 'app.yaml': [marker(name, version)] }),
  plain: (name, version) => ({ 'app.yaml': [...workload(name, version), secret(name, { token: `token-${version}` })] }),
  large: (name, version) => ({ 'app.yaml': [configMap(name, { version, ballast: ballast(version) })] }),
  hooks: (name, version) => ({
    'app.yaml': [
      hook('PreSync', job(`${name}-migrate`)),
      inWave(1, marker(name, version)),
      hook('PostSync', job(`${name}-check`), 'HookSucceeded'),
    ],
  }),
  helm: (name, version) => ({
    'Chart.yaml': { apiVersion: 'v2', name, version: '1.0.0' },
    'values.yaml': { version },
    'templates/app.yaml': contentOf(workload(name, '{{ .Values.version }}')),
  }),
  kustomize: (name, version) => ({
    'app.yaml': workload(name, version),
    // Its name changes with each version, so that each sync prunes.
    'kustomization.yaml': {
      resources: ['app.yaml'],
      configMapGenerator: [{ name: `${name}-generated`, literals: [`generation=${version}`] }],
    },
  }),
};

export const hasWorkload = ({ kind }) => ['plain', 'helm', 'kustomize'].includes(kind);

const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };

export const claim = {
  ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: CLAIM } },
  spec: { ...storage, resources: { requests: { storage: '1Gi' } } },
};

/** No container runs, so the path is never used. */
export const volume = {
  ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: CLAIM } },
  spec: { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/unused' } },
};

export function application({ name, repo, path, cluster, annotations }, namespace = NAMESPACE) {
  const app = argo('Application', name, {
    project: 'default',
    source: { repoURL: repo.url, path, targetRevision: 'HEAD' },
    destination: { name: cluster.name, namespace },
    syncPolicy: AUTOMATED,
    revisionHistoryLimit: HISTORY,
  });
  return { ...app, metadata: { ...app.metadata, annotations, finalizers: ['resources-finalizer.argocd.argoproj.io'] } };
}

export function applicationSet(repo, cluster) {
  const { metadata, spec } = application({ name: '{{path.basename}}', repo, path: '{{path}}', cluster });
  const git = { repoURL: repo.url, revision: 'HEAD', directories: [{ path: 'set/*' }] };
  return argo('ApplicationSet', 'tenants', {
    generators: [{ git }],
    template: { metadata: { name: metadata.name }, spec },
  });
}

export const clusterSecret = ({ name, server, token, caData }) => ({
  ...secret(name, { name, server, config: JSON.stringify({ bearerToken: token, tlsClientConfig: { caData } }) }),
  metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
});

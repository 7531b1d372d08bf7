export const [MANAGED, AUTONOMOUS] = ['shop-prod', 'edge'];
export const CASCADE = 'resources-finalizer.argocd.argoproj.io';
/** Each is this and a number. Its length is a multiple of three, so that it is found in base64 as well. */
export const PASSWORD = 'the-key-of-a-repository-';

export const projectSpec = (matches) => ({
  sourceRepos: ['*'],
  sourceNamespaces: [MANAGED],
  destinations: [{ name: matches ? MANAGED : 'elsewhere', namespace: '*' }],
});

/** Its `targetRevision` counts its edits. */
export const appSpec = (name, revision) => ({
  project: 'shop',
  source: { repoURL: 'https://git.test/shop/apps', path: name, targetRevision: String(revision) },
  destination: { name, namespace: 'shop' },
});

export const revisionOf = (app) => Number(app?.spec.source.targetRevision);
export const tagOf = (operation) => operation?.info?.[0].value;

import { argo, secret } from '../../../rig/manifests.js';
import { keySecret } from '../../../rig/sops.js';
import { clusterSecret, settingsFor } from '../../rig.js';
import { SECRET_VALUE } from '../syncs/history.js';
import { SOPS_VALUE, writeHistory } from './history.js';
import { addReceiver } from './notifications.js';
import { SecretsPeople } from './people.js';
import { SecretsReferee } from './referee.js';
import { addVault, VAULT_VALUE } from './vault.js';

const anything = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };

/** The apps of `syncs`, with values from a vault and from SOPS files, and a receiver that is told of every sync. */
export const story = {
  People: SecretsPeople,
  Referee: SecretsReferee,
  async prepare(rig) {
    const server = await rig.addServer(['configmaps', 'secrets', 'jobs', 'gadgets']);
    rig.repo = await rig.addRepo('apps');
    const { commits, identity } = await writeHistory(rig.repo);
    rig.commits = commits;
    rig.hide(SECRET_VALUE, SOPS_VALUE, VAULT_VALUE, identity);
    const project = argo('AppProject', 'default', anything);
    project.metadata.annotations = { 'driftless/vault-paths': 'secret/data/*' };
    return [
      clusterSecret('in-cluster', server, { namespaces: server.namespace }),
      settingsFor(server),
      project,
      keySecret('sops', { projects: 'default', 'keys.txt': identity }),
      secret('argocd-vault-plugin-credentials', await addVault(rig)),
      ...addReceiver(rig),
    ];
  },
  reset: (rig) => rig.vault.put(0),
};

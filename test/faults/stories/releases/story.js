import { startImageRegistry } from '../../../rig/images.js';
import { forward } from '../../network.js';
import { clusterSecret, credentials, settingsFor } from '../../rig.js';
import { ReleasePeople } from './people.js';
import { withPullRequests } from './pull-requests.js';
import { ReleaseReferee } from './referee.js';
import { FIRST, filesOf, IMAGE, removeBranches } from './repository.js';

/** A chain of stages whose first has its image written back to Git, while people push, revert, promote and force. */
export const story = {
  People: ReleasePeople,
  Referee: ReleaseReferee,
  async prepare(rig) {
    const server = await rig.addServer(['configmaps', 'gadgets']);
    const repo = await rig.addRepo('releases', filesOf(FIRST));
    const registry = rig.stopLater(await startImageRegistry());
    const { origin } = new URL(repo.url);
    Object.assign(rig, { repo, registry });
    rig.hosts.set(origin, withPullRequests(rig.hosts.get(origin)));
    rig.hosts.set(registry.url, { name: 'registry', answer: forward });

    const [username, password] = repo.pusher.split(':');
    const pusher = credentials('repository-write', 'pusher', { url: repo.url, project: 'default', username, password });
    pusher.metadata.annotations = { 'driftless/git-host': 'gitea' };
    const registries = JSON.stringify({ registries: [{ prefix: IMAGE.split('/')[0], api_url: registry.url }] });
    return [
      clusterSecret('in-cluster', server, { namespaces: server.namespace }),
      settingsFor(server),
      pusher,
      {
        kind: 'ConfigMap',
        metadata: { name: 'argocd-image-updater-config' },
        data: { 'registries.conf': registries, interval: '40s' },
      },
    ];
  },
  reset(rig) {
    removeBranches(rig.repo);
    rig.image = rig.registry.createImage(IMAGE.split('/')[1], [FIRST.tag]);
  },
};

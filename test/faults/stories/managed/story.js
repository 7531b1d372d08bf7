import { definitionOf } from '../../../rig/argocd.js';
import { startCluster } from '../../../rig/cluster.js';
import { argo } from '../../../rig/manifests.js';
import { ApiServer, KINDS } from '../../api-server.js';
import { clusterSecret, credentials } from '../../rig.js';
import { AUTONOMOUS, MANAGED, PASSWORD, projectSpec } from './names.js';
import { ManagedPeople } from './people.js';
import { ManagedReferee } from './referee.js';

const ARGO_KINDS = { applications: 'Application', appprojects: 'AppProject' };
for (const [plural, kind] of Object.entries(ARGO_KINDS))
  KINDS[plural] = { base: '/apis/argoproj.io/v1alpha1', kind, group: 'argoproj.io' };

/** A cluster that no other story shares, since Argo CD's kinds would change what an app there may deploy. */
async function startWithArgoKinds(rig) {
  const cluster = rig.stopLater(await startCluster({ bare: true }));
  for (const [plural, kind] of Object.entries(ARGO_KINDS)) {
    await cluster.create(definitionOf(kind, plural));
    await cluster.list({ apiVersion: 'argoproj.io/v1alpha1', kind });
  }
  const server = await ApiServer.open(cluster, ['secrets', ...Object.keys(ARGO_KINDS)]);
  rig.stopLater({ stop: () => server.close() });
  rig.hide(server.token);
  return server;
}

function agentSecret(name, mode, server) {
  const secret = clusterSecret(name, server);
  Object.assign(secret.metadata.labels, { 'argocd-agent.argoproj-labs.io/agent-name': name, 'driftless/mode': mode });
  secret.metadata.annotations = { 'driftless/argocd-namespace': server.namespace };
  return secret;
}

/** A managed cluster and an autonomous one, each with an Argo CD of its own, which the test plays. */
export const story = {
  People: ManagedPeople,
  Referee: ManagedReferee,
  async prepare(rig) {
    [rig.managed, rig.autonomous] = await Promise.all([startWithArgoKinds(rig), startWithArgoKinds(rig)]);
    rig.servers.push(rig.managed, rig.autonomous);
    rig.hide(PASSWORD);
    // `mail` matches the managed cluster at times, and `bank` never.
    const projects = Object.entries({ shop: true, mail: true, bank: false }).flatMap(([project, matches]) => [
      argo('AppProject', project, projectSpec(matches)),
      credentials('repo-creds', project, {
        project,
        url: `https://git.test/${project}`,
        sshPrivateKey: `${PASSWORD}0`,
      }),
    ]);
    return [
      agentSecret(MANAGED, 'managed', rig.managed),
      agentSecret(AUTONOMOUS, 'autonomous', rig.autonomous),
      ...projects,
    ];
  },
};

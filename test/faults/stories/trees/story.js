import { clusterSecret, settingsFor } from '../../rig.js';
import { writeHistory } from './history.js';
import { TreePeople } from './people.js';
import { TreeReferee } from './referee.js';

const RECORDED = ['configmaps', 'persistentvolumeclaims', 'gadgets', 'namespaces', 'customresourcedefinitions'];
const STORED = [
  ...['Application', 'ApplicationSet', 'AppProject'].map((kind) => ({ group: 'argoproj.io', kind })),
  { group: '', kind: 'Secret' },
];

/** A root app with sets, parents and apps below it, on two clusters. Commits move, rename and drop all of those. */
export const story = {
  People: TreePeople,
  Referee: TreeReferee,
  async prepare(rig) {
    // The home cluster, and two that take turns as `edge`.
    await rig.addServers(3, RECORDED);
    rig.repo = await rig.addRepo('trees');
    rig.commits = await writeHistory(rig);
    return [clusterSecret('in-cluster', rig.server), settingsFor(rig.server, {}, STORED)];
  },
};

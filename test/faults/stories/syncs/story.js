import { clusterSecret, settingsFor } from '../../rig.js';
import { SECRET_VALUE, writeHistory } from './history.js';
import { SyncPeople } from './people.js';
import { SyncReferee } from './referee.js';

/** One or two apps with waves and hooks, which people sync, terminate, edit, delete and make again. */
export const story = {
  People: SyncPeople,
  Referee: SyncReferee,
  /** Runs once for all schedules, and gives the control objects with which each begins. */
  async prepare(rig) {
    const server = await rig.addServer(['configmaps', 'secrets', 'jobs', 'gadgets']);
    rig.repo = await rig.addRepo('apps');
    rig.commits = await writeHistory(rig.repo);
    rig.hide(SECRET_VALUE);
    return [clusterSecret('in-cluster', server, { namespaces: server.namespace }), settingsFor(server)];
  },
};

import { configMap, gadget, hook, inWave, job, secret } from '../../../rig/manifests.js';
import { GROUP } from '../../api-server.js';
import { writeCommits } from '../../git.js';
import { seeded } from '../../random.js';

export const APPS = ['shop', 'mail', 'blog'];
export const SECRET_VALUE = 'the-database-password-in-git';
export const COMMITS = 96;

/** No real controller touches a Job that names another, so the test decides when each one ends. */
const task = (name) => job(name, 'example/task', { managedBy: `${GROUP}/test` });
const generated = ({ metadata: { name, ...metadata }, ...rest }) => ({
  ...rest,
  metadata: { ...metadata, generateName: `${name}-` },
});
const config = (wave) => (name, version) => inWave(wave, configMap(name, { version }));
const workload = (wave) => (name, version) => inWave(wave, gadget(GROUP, name, { spec: { version } }));

/** What an app may hold. The first two are in every commit. */
const PARTS = {
  base: config(-1),
  server: workload(0),
  flags: config(0),
  login: (name, version) => inWave(1, secret(name, { version, password: SECRET_VALUE })),
  worker: workload(1),
  routes: config(2),
  // Too large to stay on the app's item, so that blobs are written.
  bulk: (name, version) => inWave(2, configMap(name, { version, noise: seeded(Number(version)).hex(9000) })),
  migrate: (name) => hook('PreSync', task(name)),
  announce: (name) => hook('Sync', configMap(name), 'HookSucceeded'),
  smoke: (name) => generated(hook('PostSync', task(name), 'HookSucceeded')),
  alarm: (name) => hook('SyncFail', configMap(name)),
  farewell: (name) => hook('PostDelete', configMap(name), 'HookSucceeded'),
  drain: (name) => hook('PreDelete', task(name), 'HookSucceeded'),
};
const [ALWAYS, OPTIONAL] = [Object.keys(PARTS).slice(0, 2), Object.keys(PARTS).slice(2)];

/** For each commit and app, its manifests by name. Objects come, go, change and come back. */
function invent() {
  const random = seeded(0);
  const versions = Object.fromEntries(APPS.map((app) => [app, { base: 0, server: 0, flags: 0, migrate: 0 }]));
  return Array.from({ length: COMMITS }, (_, index) => {
    for (const parts of Object.values(versions)) {
      if (random.chance(0.25)) continue;
      for (const part of OPTIONAL) {
        if (part in parts && random.chance(0.25)) delete parts[part];
        else if (random.chance(0.2)) parts[part] = index;
      }
      parts[random.pick(ALWAYS)] = index;
    }
    const manifestsOf = (app) =>
      new Map(
        Object.entries(versions[app]).map(([part, at]) => [`${app}-${part}`, PARTS[part](`${app}-${part}`, `${at}`)]),
      );
    return { index, apps: Object.fromEntries(APPS.map((app) => [app, manifestsOf(app)])) };
  });
}

/** One long history in a real repository. A schedule pushes by moving the branch along it, which costs nothing. */
export async function writeHistory(repo) {
  const commits = invent();
  const filesOf = ({ apps }) => Object.fromEntries(APPS.map((app) => [`${app}/app.yaml`, [...apps[app].values()]]));
  const ids = await writeCommits(repo, commits.map(filesOf));
  return commits.map((commit) => ({ ...commit, id: ids[commit.index] }));
}

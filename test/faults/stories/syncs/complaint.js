import { isMissing } from '../../people.js';
import { appOf, isHealthy, isHook, matches } from './objects.js';

/** How the cluster differs from the branch, for one app. */
function differences({ rig, people }, { name, wanted }) {
  const manifests = [...(wanted ? people.head.apps[name] : [])].filter(([, manifest]) => !isHook(manifest));
  const live = rig.server.objects.filter((object) => appOf(object) === name);
  const stale = manifests.filter(([part, manifest]) => {
    const object = rig.server.named(part);
    return !object || !matches(manifest, object);
  });
  const extra = live.filter((object) => !isHook(object) && !manifests.some(([part]) => part === object.metadata.name));
  const unsettled = live.filter((object) => object.metadata.finalizers || !(isHook(object) || isHealthy(object)));
  return {
    drift: [...stale.map(([part]) => `${part} is not as in Git`), ...extra.map((it) => `${it.metadata.name} remains`)],
    unsettled: unsettled.map(({ metadata }) => `${metadata.name} is unhealthy or held by a finalizer`),
  };
}

/** What is still wrong with an app, as `[invariant, message]`. It does what a person would have to, and no more. */
export async function complaint(world, app) {
  const { people } = world;
  const reply = await people.read(app);
  const { body } = reply;
  const { drift, unsettled } = differences(world, app);
  const [wrong] = [...drift, ...unsettled];
  if (!app.wanted && !isMissing(reply)) return ['acknowledged', `${app.name} was deleted, and is still there`];
  if (!app.wanted) return wrong && ['untracked', `${app.name} is gone, but ${wrong}`];
  if (!body) return ['acknowledged', `${app.name} was created, and now gives ${reply.status}`];

  const { sync, health, operationState: last, conditions = [] } = body.status ?? {};
  if (body.operation || (last && !last.finishedAt))
    return ['acknowledged', `${app.name}'s operation is still ${last?.phase}: ${last?.message}`];
  const shown = `${sync?.status} at ${sync?.revision} with ${JSON.stringify(conditions)}`;
  if (sync?.revision !== people.head.id || sync.status !== (drift.length ? 'OutOfSync' : 'Synced'))
    return ['converges', `${app.name} is ${shown}, while ${drift[0] ?? `it matches ${people.head.id}`}`];
  // As in Argo CD, automation doesn't repeat a sync that was terminated or has used up its retries. It says so.
  if (drift.length && (!app.automated || conditions.some(({ type }) => type === 'SyncError'))) await people.sync(app);
  if (wrong) return ['converges', `${app.name} is ${shown}, and ${wrong}`];
  return health.status === 'Healthy' ? undefined : ['converges', `${app.name} is shown as ${health.status}`];
}

import { PARTITIONS } from '../../../../core/platform/store/layout.ts';
import { request } from '../../people.js';
import { Referee } from '../../referee.js';
import { APPS } from './history.js';
import { appOf, isHealthy, isHook, markOf, matches, partOf, phaseOf, rankOf } from './objects.js';

/** How long a step that began before a termination may go on. */
const STOPPING_MS = 120_000;

/**
 * Checks the invariants at every event of the API server, every write to the table and every line of the log. What
 * each app should hold comes from Git, and the table only says which sync is running.
 */
export class SyncReferee extends Referee {
  /** Objects that a person has changed, which no sync can vouch for. */
  tampered = new Set();
  counts = { syncs: 0, hooks: 0, applies: 0, deletions: 0 };
  #apps = new Map(APPS.map((name) => [name, { floor: 0, promises: [], ended: new Set(), stopped: new Map() }]));
  /** By attempt and hook: the object that last ran for it. */
  #hooks = new Map();

  runOf(name) {
    return this.#apps.get(name).run;
  }

  promised(name, uid, promise) {
    this.#apps.get(name).promises.push({ uid, ...promise });
    this.#checkLabels(name);
  }

  terminated(name, id) {
    this.#apps.get(name).stopped.set(id, this.world.timeline.now);
  }

  leased(sk, worker) {
    this.#apps.get(sk.split('/')[1]).holder = worker;
  }

  /** Most writes of a replaced worker happen to do no harm, so the attempt itself counts. */
  sending(worker, { name }) {
    const { holder } = this.#apps.get(appOf({ metadata: { name } }));
    if (holder !== worker) this.broken('lease', `${worker.name} wrote ${name} after ${holder.name} had taken over`);
  }

  /** Follows an app's item from write to write. */
  async stored(key) {
    if (!key.pk.startsWith(PARTITIONS.apps)) return;
    const name = key.sk.split('/')[1];
    const app = this.#apps.get(name);
    Object.assign(app, await this.open(key, ['object', 'status', 'state']));
    this.#checkLabels(name);

    const state = app.status?.status.operationState;
    if (state?.finishedAt) app.ended.add(state.operation.info?.[0].value);
    if (!app.state?.run) app.run = undefined;
    if (!app.state?.run || !state) return;
    const id = app.state.run.requestId;
    const commit = this.world.people.pushed.find((pushed) => pushed.id === state.syncResult?.revision);
    const only = state.operation.sync.resources?.map((resource) => resource.name);
    const attempt = `${id}/${state.retryCount ?? 0}`;
    if (attempt !== app.run?.attempt || commit !== app.run.commit) {
      this.world.note(`SYNC ${name} attempt ${attempt} of commit ${commit?.index} ${only ?? ''}`);
      this.world.weather.heat('reconcile');
      if (commit) this.counts.syncs++;
    }
    app.run = { id, attempt, commit, only };
    if (!commit) return;
    const manifests = ({ apps }) => JSON.stringify([...apps[name].values()]);
    const stepsBack = commit.index < app.floor && manifests(commit) !== manifests(app.deployed);
    if (stepsBack && state.operation.initiatedBy.automated)
      this.broken('converges', `${name} went back by itself from commit ${app.floor} to ${commit.index}`);
    Object.assign(app, { floor: commit.index, deployed: commit });
  }

  #checkLabels(name) {
    const { object: stored, promises } = this.#apps.get(name);
    const { uid, labels = {} } = stored?.object.metadata ?? {};
    for (const promise of promises)
      if (promise.uid === uid && promise.label && !labels[promise.label])
        this.broken('acknowledged', `${name} lost the label ${promise.label}`);
  }

  async finish() {
    for (const path of this.world.people.created)
      if (!(await request(this.world, 'GET', path)).ok) this.broken('acknowledged', `${path} was created, and is gone`);
    // A sync that was accepted has ended, unless its app has been deleted since.
    for (const [name, { promises, ended, item }] of this.#apps)
      for (const { uid, sync } of promises)
        if (sync && uid === item?.uid && !ended.has(sync))
          this.broken('acknowledged', `${sync} of ${name} never ended`);
  }

  /** `worker` made the call that caused the event, unless a controller or a person did. */
  happened({ type, object, before }, worker) {
    const { name, uid, deletionTimestamp } = object.metadata;
    const version = (object.data ?? object.spec)?.version ?? '';
    const state = deletionTimestamp ? 'deleting' : isHealthy(object) ? 'healthy' : 'unready';
    this.world.note(`CLUSTER ${type} ${name} ${version} ${state} by ${worker?.name ?? 'the test'}`);
    for (const [key, run] of this.#hooks) if (run.metadata.uid === uid) this.#hooks.set(key, object);
    if (!worker) return;
    if (isHook(object)) return markOf(object) !== (before && markOf(before)) && this.#hookStarted(object);
    if (type === 'DELETED' || deletionTimestamp) return before?.metadata.deletionTimestamp || this.#deleted(object);
    this.counts.applies++;
    this.#checkTracked(object);
    this.#checkTurn(object);
  }

  #deleted(object) {
    const [name, owner] = [object.metadata.name, appOf(object)];
    const { object: stored, floor } = this.#apps.get(owner);
    const { deletionTimestamp, finalizers = [] } = stored?.object.metadata ?? {};
    this.counts.deletions++;
    if (deletionTimestamp && finalizers.some((finalizer) => finalizer.startsWith('resources-finalizer'))) return;
    if (this.world.people.pushed.some(({ index, apps }) => index >= floor && !apps[owner].has(name))) return;
    this.broken('deleted', `${name} was deleted, and every commit from ${floor} on wants it`);
  }

  #checkTracked(object) {
    const { name, annotations } = object.metadata;
    if (!annotations['argocd.argoproj.io/tracking-id']?.startsWith(`${appOf(object)}:`))
      this.broken('untracked', `${name} was written without its app's tracking id`);
    if (!this.#apps.get(appOf(object)).state?.inventory.some(({ ref }) => ref.name === name))
      this.broken('untracked', `${name} was written while the stored inventory lacked it`);
  }

  #hookStarted(object) {
    const { run, item } = this.#apps.get(appOf(object));
    const forDeletion = phaseOf(object).endsWith('Delete');
    const key = `${forDeletion ? item?.uid : run?.attempt} ${partOf(object)}`;
    const earlier = this.#hooks.get(key);
    this.counts.hooks++;
    // A delete hook runs until it succeeds.
    const isRetry = forDeletion && earlier?.status?.conditions?.some(({ type }) => type === 'Failed');
    if (earlier && !isRetry) this.broken('hook', `${partOf(object)} ran twice in one attempt`);
    this.#hooks.set(key, object);
    this.#checkTracked(object);
    if (!forDeletion) this.#checkTurn(object);
  }

  /** A write belongs to the running sync, and everything in that sync's earlier waves is in place and healthy. */
  #checkTurn(object) {
    const { timeline, rig } = this.world;
    const name = partOf(object);
    const { run, stopped } = this.#apps.get(appOf(object));
    const manifests = run?.commit?.apps[appOf(object)];
    if (!manifests) return this.broken('wave', `${name} was written while no sync was running`);
    if (!manifests.has(name) || !matches(manifests.get(name), object))
      return this.broken('wave', `${name} was written as another commit has it, in a sync of ${run.commit.index}`);
    if (timeline.now > stopped.get(run.id) + STOPPING_MS)
      this.broken('acknowledged', `${name} was written long after its sync was terminated`);
    for (const [other, manifest] of manifests) {
      if (!(rankOf(manifest) < rankOf(object)) || this.tampered.has(other) || run.only?.includes(other) === false)
        continue;
      const live = isHook(manifest) ? this.#hooks.get(`${run.attempt} ${other}`) : rig.server.named(other);
      if (!live || !matches(manifest, live) || !isHealthy(live))
        this.broken('wave', `${name} was written before ${other} was ready`);
    }
  }
}

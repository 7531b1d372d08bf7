import { mergePatch } from '../../api-server.js';
import { revisionOf } from './names.js';

const REFRESH = 'argocd.argoproj.io/refresh';

/** The next write that Argo CD's controller would make to an Application, if there is one. */
function nextPatch({ metadata, spec, operation, status = {} }, now) {
  const state = status.operationState;
  if (operation && (!state || state.finishedAt))
    return { status: { operationState: { operation, phase: 'Running', startedAt: now, finishedAt: null } } };
  if (operation) {
    const phase = state.phase === 'Terminating' ? 'Failed' : 'Succeeded';
    return { operation: null, status: { reconciledAt: now, operationState: { phase, finishedAt: now } } };
  }
  if (metadata.deletionTimestamp) return { metadata: { finalizers: null } };
  if (Number(status.sync?.revision) === revisionOf({ spec }) && !metadata.annotations?.[REFRESH]) return undefined;
  const comparedTo = { source: spec.source, destination: spec.destination };
  const sync = { status: 'Synced', revision: spec.source.targetRevision, comparedTo };
  return {
    metadata: { annotations: { [REFRESH]: null } },
    status: { sync, health: { status: 'Healthy' }, reconciledAt: now },
  };
}

/** A cluster's own Argo CD, as far as Driftless can see it. */
export class ArgoCd {
  #world;
  #queued = new Set();

  constructor(world) {
    this.#world = world;
  }

  notice({ server, plural, object: { metadata } }) {
    const { timeline, random, network } = this.#world;
    if (plural !== 'applications' || this.#queued.has(metadata.uid)) return;
    this.#queued.add(metadata.uid);
    timeline.after(random.between(20, random.pick([500, 8000])), () => {
      this.#queued.delete(metadata.uid);
      const app = server.get(plural, metadata.name);
      const now = new Date(timeline.now).toISOString().replace(/\.\d+/, '');
      const patch = app?.metadata.uid === metadata.uid && nextPatch(app, now);
      return patch && network.write(mergePatch(server.pathOf(plural, metadata.name), patch), server);
    });
  }
}

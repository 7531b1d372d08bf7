import { PARTITIONS } from '../../../../core/platform/store/layout.ts';
import { Referee } from '../../referee.js';
import { ArgoCd } from './argo-cd.js';
import { CASCADE, MANAGED, revisionOf, tagOf } from './names.js';

const sourceOf = ({ metadata }) => metadata.annotations?.['argocd.argoproj.io/source-uid'];

/** The invariants as they apply to copies: `deleted`, `lease`, `acknowledged` and `secret`. */
export class ManagedReferee extends Referee {
  counts = { copies: 0, syncs: 0, withdrawals: 0, replicas: 0 };
  #argoCd = new ArgoCd(this.world);
  #holders = new Map();
  /** By an app's uid, and by its name for the last one: whether its deletion is to take the workloads. */
  #cascades = new Map();
  #promises = [];
  #sent = new Set();
  #terminating = new Map();
  #replicas = new Map();

  promised(name, uid, tag) {
    this.#promises.push({ name, uid, tag, isExcused: this.#terminating.has(name) });
  }

  /** A sync that may have been terminated needn't have gone down. */
  async excusing(name, terminate) {
    this.#terminating.set(name, true);
    await terminate();
    for (const promise of this.#promises) promise.isExcused ||= promise.name === name;
    this.#terminating.delete(name);
  }

  deleting({ name, uid }, cascade) {
    this.#cascades.set(uid, cascade).set(name, cascade);
  }

  leased(sk, worker) {
    this.#holders.set(sk, worker);
  }

  sending(worker, { server, plural, name }) {
    if (server !== this.world.rig.managed) this.broken('deleted', `${name} was written on the autonomous cluster`);
    const holder = this.#holders.get(plural === 'applications' ? `${MANAGED}/${name}` : MANAGED);
    if (holder !== worker) this.broken('lease', `${worker.name} wrote ${name} after ${holder?.name} had taken over`);
  }

  async stored(key) {
    if (!key.pk.startsWith(PARTITIONS.apps) || key.sk.startsWith(MANAGED)) return;
    const replica = (await this.open(key, ['object'])).object?.object;
    if (!replica || revisionOf(replica) === this.#replicas.get(key.sk)) return;
    this.counts.replicas++;
    this.world.note(`REPLICA ${key.sk} ${revisionOf(replica)}`);
    this.#replicas.set(key.sk, revisionOf(replica));
  }

  happened(event, worker) {
    const { type, plural, object, before } = event;
    const { name, deletionTimestamp } = object.metadata;
    const state = [object.spec?.source?.targetRevision, tagOf(object.operation), deletionTimestamp && 'deleting'];
    this.world.note(`CLUSTER ${type} ${plural} ${name} ${state.filter(Boolean)} by ${worker?.name ?? 'the test'}`);
    this.#argoCd.notice(event);
    if (!worker) return;
    if (name === 'own') this.broken('deleted', "the cluster's own app was changed");
    if (name === 'bank') this.broken('secret', `${plural} of a project that doesn't match went down`);
    if (type === 'ADDED') this.counts.copies++;
    if ((type === 'DELETED' || deletionTimestamp) && !before.metadata.deletionTimestamp)
      this.#withdrawn(plural, before);
    const tag = tagOf(object.operation);
    if (!tag || tag === tagOf(before?.operation)) return;
    if (this.#sent.has(tag)) this.broken('acknowledged', `${tag} of ${name} went down twice`);
    this.#sent.add(tag);
    this.counts.syncs++;
  }

  #withdrawn(plural, object) {
    const { name, finalizers = [] } = object.metadata;
    this.counts.withdrawals++;
    if (plural !== 'applications') {
      if (name !== 'mail' || this.world.people.mail.always) this.broken('deleted', `${plural} ${name} was withdrawn`);
      return;
    }
    const cascade = this.#cascades.get(sourceOf(object));
    if (cascade === undefined) this.broken('deleted', `the copy of ${name} was deleted, and its app was not`);
    // An app that has taken the name takes the copy too, and may be deleted before it has written to it.
    else if (![cascade, this.#cascades.get(name)].includes(finalizers.includes(CASCADE)))
      this.broken('deleted', `the copy of ${name} was deleted ${cascade ? 'without' : 'with'} its workloads`);
  }

  finish() {
    for (const { name, uid, tag, isExcused } of this.#promises)
      if (!isExcused && !this.#cascades.has(uid) && !this.#sent.has(tag))
        this.broken('acknowledged', `${tag} of ${name} never went down`);
  }
}

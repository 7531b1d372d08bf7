import { PARTITIONS } from '../../../../core/platform/store/layout.ts';
import { SyncReferee } from '../syncs/referee.js';
import { SOPS_VALUE } from './history.js';
import { Notifications } from './notifications.js';
import { isVaulted, passwordIn, rotationIn, VAULT_VALUE } from './vault.js';

const BOXES = ['object', 'status', 'state', 'desired', 'manifests', 'syncing', 'live', 'outbox'];

/** Adds `vault` and `notified` to the invariants of `syncs`. */
export class SecretsReferee extends SyncReferee {
  counts = { ...this.counts, notifications: 0, rotations: 0 };
  notifications = new Notifications(this);
  #opened = new Map();
  #ended = new Set();

  /** Any reader of an app's item gets all of its values, or one would undo what another has cached. */
  async open(key) {
    const opened = await super.open(key, BOXES);
    const before = this.#opened.get(key.sk);
    for (const box of BOXES) {
      const text = opened[box] !== before?.[box] && JSON.stringify(opened[box]);
      if (text && [VAULT_VALUE, btoa(VAULT_VALUE)].some((value) => text.includes(value)))
        this.broken('secret', `the ${box} of ${key.sk} holds the vault's value, which is to stay in memory`);
    }
    this.#opened.set(key.sk, opened);
    return opened;
  }

  async stored(key) {
    const before = this.#opened.get(key.sk)?.object?.object;
    await super.stored(key);
    if (!key.pk.startsWith(PARTITIONS.apps)) return;
    const { object, status } = this.#opened.get(key.sk);
    if (!object && before?.operation) this.notifications.removedWhileSyncing(before.metadata);
    const state = status?.status.operationState;
    const isNew = object && state?.finishedAt && !this.#ended.has(status.requestId);
    if (!isNew) return;
    this.#ended.add(status.requestId);
    this.notifications.ended(object.object.metadata, status.requestId, state.phase);
  }

  called(_, host, { body }, { statusCode }) {
    if (host === 'receiver' && statusCode < 300) this.notifications.received(String(body));
  }

  happened(event, worker) {
    super.happened(event, worker);
    const { type, object, before } = event;
    const { name } = object.metadata;
    if (!worker || type === 'DELETED') return;
    if (name.endsWith('-sealed') && passwordIn(object) !== SOPS_VALUE)
      this.broken('vault', `${name} was written without its decrypted value`);
    if (!isVaulted(object)) return;
    const [was, is] = [before && rotationIn(before), rotationIn(object)];
    if (Number.isNaN(is)) this.broken('vault', `${name} was written with '${passwordIn(object)}'`);
    if (is < was) this.broken('vault', `${name} went back from value ${was} to ${is}`);
    if (is > was) this.counts.rotations++;
  }
}

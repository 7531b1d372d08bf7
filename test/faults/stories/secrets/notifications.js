import { configMap, secret } from '../../../rig/manifests.js';

/** The rig answers for it, and nothing is dialled. */
const RECEIVER = 'https://receiver.test';
const SIGNING_SECRET = 'the-secret-that-signs-notifications';
const TRIGGERS = ['on-sync-running', 'on-sync-succeeded', 'on-sync-failed', 'on-sync-status-unknown'];
const TRIGGER_FOR = { Succeeded: 'on-sync-succeeded', Failed: 'on-sync-failed', Error: 'on-sync-failed' };

/** Adds a host that takes messages, and gives the control objects that subscribe it to all apps. */
export function addReceiver(rig) {
  rig.hide(SIGNING_SECRET);
  // Messages are too few for the general faults to meet many of them.
  const answer = (_, { weather, random }) => ({ statusCode: weather.stormy && random.chance(0.25) ? 503 : 204 });
  rig.hosts.set(RECEIVER, { name: 'receiver', answer });
  return [
    secret('argocd-notifications-secret', { signing: SIGNING_SECRET }),
    configMap('argocd-notifications-cm', {
      'service.webhook.events': JSON.stringify({ url: RECEIVER, signingSecret: '$signing' }),
      subscriptions: JSON.stringify([{ recipients: ['events'], triggers: TRIGGERS }]),
    }),
  ];
}

/** The invariant `notified`: the end of each sync is told under exactly one id, and an app's messages come in order. */
export class Notifications {
  #referee;
  /** By app's uid and trigger: the syncs that have ended so, and the ids under which that was told. */
  #tallies = new Map();
  #bodies = new Map();
  #latest = new Map();

  constructor(referee) {
    this.#referee = referee;
  }

  #tally(name, uid, trigger) {
    const key = `${uid} ${trigger}`;
    if (!this.#tallies.has(key)) this.#tallies.set(key, { what: `${trigger} of ${name}`, ended: new Set(), told: 0 });
    return this.#tallies.get(key);
  }

  ended({ name, uid }, request, phase) {
    this.#tally(name, uid, TRIGGER_FOR[phase]).ended.add(request);
  }

  /** A sync that its app's deletion stops may end in the write that removes the app, where the table doesn't show it. */
  removedWhileSyncing({ name, uid }) {
    this.#tally(name, uid, 'on-sync-failed').unseen = 1;
  }

  received(body) {
    const referee = this.#referee;
    const { id, type, subject } = JSON.parse(body);
    referee.world.note(`NOTIFIED ${type} of ${subject.name}`);
    referee.shown('a notification', body);
    if (this.#bodies.has(id)) {
      if (this.#bodies.get(id) !== body) referee.broken('notified', `a repeat of ${type} differs from the first`);
      return;
    }
    this.#bodies.set(id, body);
    referee.counts.notifications++;
    // An id starts with a number that rises with each message of an app.
    if (id < this.#latest.get(subject.uid)) referee.broken('notified', `${type} of ${subject.name} was overtaken`);
    this.#latest.set(subject.uid, id);
    if (!Object.values(TRIGGER_FOR).includes(type)) return;
    const tally = this.#tally(subject.name, subject.uid, type);
    if (++tally.told > tally.ended.size + (tally.unseen ?? 0))
      referee.broken('notified', `${tally.what} was told more often than it happened`);
  }

  complaints() {
    return [...this.#tallies.values()]
      .filter(({ ended, told }) => told < ended.size)
      .map(({ what, ended, told }) => ['notified', `${what} happened ${ended.size} times, and was told ${told}`]);
  }
}

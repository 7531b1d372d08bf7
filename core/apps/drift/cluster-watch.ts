import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { exponentialDelay } from '../../base/backoff.ts';
import { digestOf } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import { appOfInstance } from '../../base/model/application.ts';
import { noteCluster } from '../../control/clusters/status.ts';
import { itemKey } from '../../control/objects/identity.ts';
import type { Connection } from '../../engine/cluster/client.ts';
import { ClusterClient } from '../../engine/cluster/client.ts';
import { Refusal } from '../../engine/cluster/refusal.ts';
import type { Tracking } from '../../engine/diff/tracking.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Key } from '../../platform/store/table.ts';
import { kindId, type WatchedKind } from '../item/watched.ts';
import {
  appsOn,
  openWatched,
  reportOutage,
  WATCHED_ATTRIBUTES,
  type WatchedApp,
  type WatchedItem,
  wakeDrifted,
} from './apps.ts';
import {
  type Drift,
  driftOf,
  driftOfObject,
  type Feed,
  feedId,
  isUnlisted,
  kindsOf,
  listFeed,
  type Seen,
} from './feed.ts';
import { follow } from './follow.ts';
import { Pacing } from './pacing.ts';
import { contradicts } from './spot-check.ts';
import { heaviest, isTimeForMinor, weighDrift } from './weigh.ts';

/** Events come in bursts, and most are the echo of a step that is about to save what it wrote. */
const LOOK = { firstMs: 20, factor: 4, maxMs: 2000 };
/** How long a feed is given to hear of what an app has seen already. */
const FEED_LAG_MS = 3000;
const CONFIRM_MS = 10_000;
const RETRY = { firstMs: 250, maxMs: 30_000 };
/** A watch that ends sooner is started again ever more slowly, since each start costs a list. */
const STEADY_MS = 10_000;
const OUTAGE_FAILURES = 3;
/** Longer than an idle connection is kept, so that each check dials the address anew. */
const SPOT_CHECK_MS = 40_000;

/** The watches on one cluster. An event only raises a suspicion; the app's item decides whether it needs a step. */
export class ClusterWatch {
  readonly connection: Connection;
  readonly tracking: Tracking;
  readonly #runtime: Runtime;
  readonly #stopping = new AbortController();
  readonly #apps = new Map<string, WatchedApp>();
  /** The apps that have an object, by its kind and name. */
  readonly #holders = new Map<string, Set<string>>();
  readonly #feeds = new Map<string, Feed>();
  readonly #followed = new Set<string>();
  /** Kinds that the credentials can't list across namespaces. */
  readonly #confined = new Set<string>();
  /** Apps that are about to be looked at, each with the objects that may be unlisted of it. */
  readonly #suspects = new Map<string, Map<Seen, () => boolean>>();
  /** Each list holds a page in memory, and a new invocation starts them all. */
  readonly #lists = pLimit(2);
  /** Apps that have been woken since they were last looked at. */
  readonly #outdated = new Set<string>();
  readonly #confirming = new Set<string>();
  readonly #wokenFor = new Map<string, string>();
  readonly #pacing = new Pacing({
    signal: this.#stopping.signal,
    weigh: (drift) => weighDrift(this.#runtime, this.#client(), drift),
    driftNow: (sk, { kind, id }) => this.#driftOfObject(sk, kind, id),
    resume: (sk, { kind, id }) => this.#moved(sk, kind, id),
  });
  readonly #spotChecker = setInterval(() => this.#background(this.spotCheck()), SPOT_CHECK_MS).unref();
  #spotChecks = 0;
  /** Ends the watches that are open. */
  #relisting = new AbortController();

  constructor(runtime: Runtime, connection: Connection, tracking: Tracking) {
    this.#runtime = runtime;
    this.connection = connection;
    this.tracking = tracking;
  }

  stop(): void {
    clearInterval(this.#spotChecker);
    this.#stopping.abort();
  }

  /** Reads which apps the cluster has, and starts watching any kind that is new. */
  async reload(): Promise<void> {
    const apps = await appsOn(this.#runtime, this.connection.cluster.secretName, this.#apps);
    const present = new Set(apps.map(({ sk }) => sk));
    for (const app of this.#apps.values()) if (!present.has(app.sk)) this.#suspect(app);
    for (const app of apps) {
      this.#remember(app.sk, app);
      this.#suspectIfDrifted(app);
    }
    this.#startFeeds(apps);
  }

  #client(): ClusterClient {
    return new ClusterClient(this.connection, { signal: this.#stopping.signal });
  }

  #remember(sk: string, app: WatchedApp | undefined): void {
    const before = this.#apps.get(sk);
    if (before === app) return;
    const objectsOf = (entry: WatchedApp | undefined) =>
      Object.entries(entry?.watched.kinds ?? {}).flatMap(([kind, { versions }]) =>
        Object.keys(versions).map((id) => `${kind}/${id}`),
      );
    for (const object of objectsOf(before)) {
      this.#holders.get(object)?.delete(sk);
      if (this.#holders.get(object)?.size === 0) this.#holders.delete(object);
    }
    for (const object of objectsOf(app))
      this.#holders.set(object, (this.#holders.get(object) ?? new Set<string>()).add(sk));
    if (app) this.#apps.set(sk, app);
    else this.#apps.delete(sk);
  }

  #startFeeds(apps: Iterable<WatchedApp>): void {
    for (const [id, { kind, namespaces }] of kindsOf([...apps].map(({ watched }) => watched))) {
      const isConfined = kind.namespaced && (this.connection.cluster.namespaces.length > 0 || this.#confined.has(id));
      for (const namespace of isConfined ? namespaces : ['']) {
        if (this.#followed.has(feedId(kind, namespace))) continue;
        this.#followed.add(feedId(kind, namespace));
        this.#background(this.#keepFeed(kind, namespace));
      }
    }
  }

  /** Lists, then watches, again and again until the watch is stopped. */
  async #keepFeed(kind: WatchedKind['kind'], namespace: string): Promise<void> {
    const { signal } = this.#stopping;
    const { secretName } = this.connection.cluster;
    let hasWarned = false;
    for (let failures = 0, waits = 0; ; waits++) {
      const startedAt = Date.now();
      const client = this.#client();
      try {
        const feed = await this.#lists(() => listFeed(client, kind, namespace, this.tracking));
        if (failures >= OUTAGE_FAILURES)
          await noteCluster(this.#runtime, secretName, {
            contact: { status: 'Successful', serverVersion: (await client.catalog()).kubeVersion },
          });
        failures = 0;
        if (feed) {
          await this.#hold(client, feed);
          if (Date.now() > startedAt + STEADY_MS) waits = 0;
        } else {
          // The apps' own steps tell whether they can still read their objects, and keep trying if not.
          if (this.#feeds.delete(feedId(kind, namespace))) await wake(this.#runtime, 'reconcile', this.#appsWith(kind));
          if (kind.namespaced && !namespace) return this.#confine(kind);
          if (!hasWarned)
            log.warn("drift goes unseen, since the cluster's credentials can't list this kind", {
              kind: kindId(kind),
              namespace,
            });
          hasWarned = true;
        }
      } catch (error) {
        if (signal.aborted) return;
        if (failures === 0 && Date.now() > startedAt + STEADY_MS) waits = 0;
        if (!hasOnlyThisKindFailed(error) && ++failures === OUTAGE_FAILURES)
          this.#background(reportOutage(this.#runtime, secretName, [...this.#apps.values()], error));
      }
      await sleep(exponentialDelay(waits, RETRY), undefined, { signal });
    }
  }

  /** Judges apps by a new list, and keeps it up to date until its watch ends. */
  async #hold(client: ClusterClient, feed: Feed): Promise<void> {
    this.#feeds.set(feedId(feed.kind, feed.namespace), feed);
    for (const app of this.#appsWith(feed.kind)) this.#suspectIfDrifted(app);
    for (const [id, seen] of feed.objects) this.#suspectOwner(feed, id, seen);
    // A kind that is gone has no position to watch from.
    if (!feed.resourceVersion) return;
    await follow(client, feed, {
      tracking: this.tracking,
      signal: AbortSignal.any([this.#stopping.signal, this.#relisting.signal]),
      onChange: (id, seen) => this.#changed(feed, id, seen),
    });
  }

  #appsWith(kind: WatchedKind['kind']): WatchedApp[] {
    return [...this.#apps.values()].filter(({ watched }) => kindId(kind) in watched.kinds);
  }

  #confine(kind: WatchedKind['kind']): void {
    this.#confined.add(kindId(kind));
    this.#startFeeds(this.#apps.values());
  }

  /** Asks the cluster for one object of an app, from each feed in turn, and lists everything again if in doubt. */
  async spotCheck(): Promise<void> {
    const samples = [...this.#feeds.values()].flatMap((feed) => {
      const id = feed.objects.keys().find((object) => this.#holders.has(`${kindId(feed.kind)}/${object}`));
      return id ? { feed, id } : [];
    });
    const sample = samples[this.#spotChecks++ % samples.length];
    if (!sample) return;
    if (!(await contradicts(this.#client(), sample.feed, sample.id).catch((error) => !hasOnlyThisKindFailed(error))))
      return;
    this.#relisting.abort();
    this.#relisting = new AbortController();
  }

  #changed(feed: Feed, id: string, seen: Seen): void {
    for (const sk of this.#holders.get(`${kindId(feed.kind)}/${id}`) ?? []) this.#moved(sk, feed.kind, id);
    this.#suspectOwner(feed, id, seen);
  }

  #driftOfObject(sk: string, kind: WatchedKind['kind'], id: string): Drift | undefined {
    const watched = this.#apps.get(sk)?.watched.kinds[kindId(kind)];
    return watched && driftOfObject(watched, id, this.#feeds);
  }

  #moved(sk: string, kind: WatchedKind['kind'], id: string): void {
    const [app, drift] = [this.#apps.get(sk), this.#driftOfObject(sk, kind, id)];
    if (!app || !drift) return;
    const weight = this.#pacing.weightOf(sk, drift) ?? 'major';
    if (weight === 'major' || this.#outdated.has(sk)) this.#suspect(app);
    else if (!this.#confirming.has(sk)) this.#background(this.#confirm(app));
  }

  /** A busy object is weighed against what its app had recorded at the last look, and a step may have come since. */
  async #confirm(app: WatchedApp): Promise<void> {
    this.#confirming.add(app.sk);
    await sleep(CONFIRM_MS, undefined, { signal: this.#stopping.signal });
    this.#confirming.delete(app.sk);
    this.#suspect(app);
  }

  #suspectIfDrifted(app: WatchedApp): void {
    const drift = driftOf(app.watched, this.#feeds);
    if (drift.some((one) => this.#pacing.weightOf(app.sk, one) !== 'none')) this.#suspect(app);
  }

  /** This is also how an app that is newer than the last reload becomes known. */
  #suspectOwner(feed: Feed, id: string, seen: Seen): void {
    if (!seen.owner) return;
    const key = itemKey({
      kind: 'Application',
      ...appOfInstance(seen.owner, this.#runtime.env.DRIFTLESS_CONTROL_NAMESPACE),
    });
    const app = this.#apps.get(key.sk);
    if (app && !(seen.ref && isUnlisted(app.watched, seen.ref))) return;
    this.#suspect(key).set(seen, () => feed.objects.get(id) === seen);
  }

  #suspect(key: Key): Map<Seen, () => boolean> {
    const known = this.#suspects.get(key.sk);
    if (known) return known;
    const candidates = new Map<Seen, () => boolean>();
    this.#suspects.set(key.sk, candidates);
    this.#background(
      this.#lookAt(key, candidates).finally(
        () => this.#suspects.get(key.sk) === candidates && this.#suspects.delete(key.sk),
      ),
    );
    return candidates;
  }

  async #lookAt(key: Key, candidates: Map<Seen, () => boolean>): Promise<void> {
    let item: WatchedItem | undefined;
    // A step that is due or under way may already account for the change, so it is waited out.
    for (let waits = 0; ; waits++) {
      // The more steps are under way, as after a push to many apps, the longer each of them takes.
      const firstMs = LOOK.firstMs * Math.max(1, this.#suspects.size / 2);
      await sleep(exponentialDelay(waits, { ...LOOK, firstMs }), undefined, { signal: this.#stopping.signal });
      item = await this.#runtime.table.get<WatchedItem>(key, WATCHED_ATTRIBUTES);
      if ((item?.reconcileDueAt ?? Infinity) > Date.now()) break;
    }
    const here = item?.cluster === this.connection.cluster.secretName ? item : undefined;
    const app = here && (await openWatched(this.#runtime, here, this.#apps.get(key.sk)));
    this.#suspects.delete(key.sk);
    this.#outdated.delete(key.sk);
    this.#remember(key.sk, app);
    if (!app) return;
    this.#startFeeds([app]);

    const unlisted = [...candidates].flatMap(([{ ref }, isCurrent]) =>
      ref && isCurrent() && isUnlisted(app.watched, ref) ? [ref] : [],
    );
    if (unlisted.length === 0 && !(await this.#needsStep(app, here))) return;
    const drift = driftOf(app.watched, this.#feeds);
    this.#pacing.woken(key.sk, drift);
    // A step that can't bring `watched` up to date must not be asked for again and again.
    const reason = digestOf([app.digest, drift.map(({ change }) => change), unlisted]);
    if (drift.length + unlisted.length === 0 || this.#wokenFor.get(key.sk) === reason) return;
    this.#outdated.add(key.sk);
    await wakeDrifted(this.#runtime, [{ ...key, drift, unlisted }]);
    this.#wokenFor.set(key.sk, reason);
  }

  async #needsStep({ sk, watched }: WatchedApp, item: WatchedItem): Promise<boolean> {
    const { behind = [], ahead = [] } = Object.groupBy(driftOf(watched, this.#feeds), ({ isFeedBehind }) =>
      isFeedBehind ? 'behind' : 'ahead',
    );
    const weight = await heaviest(ahead, (drift) => this.#pacing.weigh(sk, drift));
    if (weight === 'major' || (weight === 'minor' && isTimeForMinor(item))) return true;
    if (behind.length === 0) return false;
    await sleep(FEED_LAG_MS, undefined, { signal: this.#stopping.signal });
    const remaining = new Set(driftOf(watched, this.#feeds).map(({ change }) => change));
    return behind.some(({ change }) => remaining.has(change));
  }

  // The next reload makes up for whatever fails here.
  #background(work: Promise<unknown>): void {
    work.catch(
      (error) =>
        this.#stopping.signal.aborted ||
        log.warn('watching failed', { cluster: this.connection.transport.label, error }),
    );
  }
}

/** An answer other than 401 shows that the cluster is there, as when one kind's conversion webhook is down. */
const hasOnlyThisKindFailed = (error: unknown): boolean => error instanceof Refusal && error.status !== 401;

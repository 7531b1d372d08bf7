import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type ControlKind, idOfItem, type ObjectId, partitionsOf } from '../../control/objects/identity.ts';
import type { ControlObject, ObjectItem } from '../../control/objects/item.ts';
import { OBJECTS_PER_PAGE } from '../../control/objects/pages.ts';
import { findObject } from '../../control/objects/read.ts';
import { TOMBSTONES_KEPT_MS, tombstonesSince } from '../../control/objects/tombstones.ts';
import { skewOf } from '../../platform/runtime/clock.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { CHANGE_INDEX, CHANGED_AT } from '../../platform/store/layout.ts';
import { latestPages, readApplication } from '../repos/heads.ts';

export interface ObjectChange {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  /** An Application is as clients see it. Other kinds are not yet masked. Nothing has been authorised. */
  object: ControlObject;
}

/** A look that finds much comes in several parts. The feed's position moves with the last. */
export interface Changes {
  changes: ObjectChange[];
  isLast: boolean;
}

export interface FeedOptions {
  /** A position, or any object's resourceVersion. Without it, the feed begins with every object as ADDED. */
  since?: number;
  /** Follows one object, by consistent reads. */
  only?: { namespace: string; name: string };
  /** Begins with that object's present state, although it may not have changed since the position. */
  restate?: boolean;
}

/** A write is stamped before it lands, and an index lags, so each look goes over this much of the past again. */
const OVERLAP_MS = 15_000;
const POLL_MS = { one: 250, all: 1000 };

/**
 * The resourceVersion for a list, to be taken before reading it. Positions are times. An object's version starts at
 * the time of its creation and counts its changes, so as a position it can only be early, which repeats events.
 */
export const currentPosition = (): number => Date.now() - 250;

/** Whether every deletion since a position is still known. */
export const isResumable = (position: number): boolean => position > Date.now() - TOMBSTONES_KEPT_MS;

const nameOf = ({ metadata }: ControlObject) => `${metadata.namespace}/${metadata.name}`;
const versionOf = ({ metadata }: ControlObject) => Number(metadata.resourceVersion);

/**
 * Which objects of a kind have changed since the last look. A look costs one query of an index for each partition, and
 * one read for each object that has changed. Changes between two looks are merged, and a resumed feed may repeat some.
 */
export class ChangeFeed {
  readonly #runtime: Runtime;
  readonly #kind: ControlKind;
  readonly #only: ObjectId | undefined;
  readonly #since: number | undefined;
  /** The one object is passed over unless it has changed since this time. */
  readonly #floor: number;
  #position: number | undefined;
  /** What has been given out, by `namespace/name`. */
  readonly #seen = new Map<string, { uid: string; version: number }>();
  readonly #departed = new Set<string>();

  constructor(runtime: Runtime, kind: ControlKind, { since, only, restate }: FeedOptions = {}) {
    this.#runtime = runtime;
    this.#kind = kind;
    this.#only = only && { kind, namespace: only.namespace, name: only.name };
    // A later change may have been stamped by a clock that is behind.
    this.#since = since && Math.max(1, Math.min(since, Date.now()) - skewOf(runtime));
    this.#floor = only && !restate ? (this.#since ?? 0) : 0;
    this.#position = this.#since || undefined;
  }

  /** Where another feed can take over from this one's last look. */
  get position(): number {
    return this.#position ?? 0;
  }

  async *look(): AsyncGenerator<Changes> {
    const began = Date.now();
    const from = this.#position;
    // Each page is held back until the next has come, so that a look which finds little is one part.
    let held: ObjectChange[] | undefined;
    const reached = Math.max(from ?? 0, began - OVERLAP_MS);
    for await (const present of this.#changedSince(from)) {
      if (held) yield { changes: held, isLast: false };
      held = await this.#changesAmong(present, held && from !== undefined ? reached : from);
    }
    held ??= await this.#changesAmong([], from);
    this.#position = reached;
    yield { changes: held, isLast: true };
  }

  /** Looks until the time that `until` gives, which may move. Every look yields, even if it found nothing. */
  async *follow(until: () => number): AsyncGenerator<Changes> {
    const pause = this.#only ? POLL_MS.one : POLL_MS.all;
    for (;;) {
      yield* this.look();
      if (Date.now() + pause >= until()) return;
      await sleep(pause);
    }
  }

  /** Deletions are read after the page and told before it, since a name may have been used again. */
  async #changesAmong(present: ControlObject[], from: number | undefined): Promise<ObjectChange[]> {
    const gone = from === undefined ? [] : await this.#deletedSince(from);
    return [...gone.flatMap((object) => this.#deletion(object)), ...present.flatMap((object) => this.#change(object))];
  }

  async *#changedSince(from: number | undefined): AsyncGenerator<ControlObject[]> {
    const runtime = this.#runtime;
    if (this.#only) return yield this.#read(this.#only);
    if (from === undefined || !isResumable(from)) return yield* latestPages(runtime, this.#kind);
    const recent = { attribute: CHANGED_AT, is: '>=', value: from } as const;
    const pages = partitionsOf(this.#kind).map((pk) =>
      runtime.table.query<ObjectItem>({ index: CHANGE_INDEX, where: [equals('pk', pk), recent] }),
    );
    const moved = (await Promise.all(pages)).flat().filter((item) => item.version > this.#versionSeen(item.sk));
    while (moved.length > 0)
      yield (await pLimit(16).map(moved.splice(0, OBJECTS_PER_PAGE), (item) => this.#read(idOfItem(item)))).flat();
  }

  async #read(id: ObjectId): Promise<ControlObject[]> {
    const found = await findObject(this.#runtime, id);
    if (!found || found.item.version <= this.#versionSeen(found.item.sk)) return [];
    if ((found.item.versionedAt ?? 0) < this.#floor) return [];
    return [id.kind === 'Application' ? await readApplication(this.#runtime, found) : found.object];
  }

  async #deletedSince(from: number): Promise<ControlObject[]> {
    const runtime = this.#runtime;
    const notices = (await tombstonesSince(runtime, this.#kind, from)).filter(({ sk }) => !this.#departed.has(sk));
    const confirmed = await pLimit(16).map(notices, async (notice) => {
      const last = await runtime.encryption.decrypt(notice, notice.last);
      const { namespace, name, uid } = last.metadata;
      const followed = !this.#only || (this.#only.namespace === namespace && this.#only.name === name);
      const current = followed ? await findObject(runtime, { kind: this.#kind, namespace, name }) : undefined;
      if (current?.object.metadata.uid === uid) return [];
      this.#departed.add(notice.sk);
      return followed ? [last] : [];
    });
    return confirmed.flat();
  }

  #versionSeen(name: string): number {
    return this.#seen.get(name)?.version ?? 0;
  }

  #deletion(object: ControlObject): ObjectChange[] {
    const { uid } = object.metadata;
    const seen = this.#seen.get(nameOf(object));
    // A write that was tried twice leaves two notices, and a client would take a late one for the name's new holder.
    if (this.#departed.has(uid) || (seen ? seen.uid !== uid : !this.#since)) return [];
    this.#departed.add(uid);
    return [{ type: 'DELETED', object }];
  }

  #change(object: ControlObject): ObjectChange[] {
    const { uid, creationTimestamp } = object.metadata;
    const seen = this.#seen.get(nameOf(object));
    if (this.#departed.has(uid) || (seen && seen.version >= versionOf(object))) return [];
    this.#seen.set(nameOf(object), { uid, version: versionOf(object) });
    // A creation time has whole seconds.
    const isNew = seen ? seen.uid !== uid : Date.parse(creationTimestamp ?? '') + 1000 > (this.#since ?? 0);
    return [{ type: isNew ? 'ADDED' : 'MODIFIED', object }];
  }
}

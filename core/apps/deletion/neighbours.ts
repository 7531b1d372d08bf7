import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Application } from '../../base/model/application.ts';
import type { ApplicationSet } from '../../base/model/application-set.ts';
import { isHook } from '../../base/model/hooks.ts';
import { type ResourceId, refOf } from '../../base/model/resource.ts';
import { appKey } from '../../control/objects/identity.ts';
import type { ObjectItem, StatusRecord } from '../../control/objects/item.ts';
import { isSetOwner, ownerName, setKeyOf } from '../../control/objects/owner.ts';
import { itemPages } from '../../control/objects/pages.ts';
import { perRuntime, type Runtime } from '../../platform/runtime/runtime.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import type { Key } from '../../platform/store/table.ts';
import type { AppItem, AppState } from '../item/state.ts';
import type { Desired, RenderOrder } from '../repos/desired.ts';
import type { Member, SetItem, SetState } from '../sets/state.ts';

export interface NeighbourApp {
  item: AppItem;
  object: Application;
}

export interface NeighbourSet {
  item: SetItem;
  object: ApplicationSet;
}

export type Neighbour = NeighbourApp | NeighbourSet;

/** An object that a manifest names. Its namespace is as written, so it may be empty. */
export type Named = ResourceId & { hook: boolean };

const COMMON = ['uid', 'object', 'owner', 'state', 'reconcileDueAt'];
const OF_APPS = [...COMMON, 'status', 'desired', 'manifests', 'requestId', 'renderDueAt', 'cluster', 'blocked'];
const OF_SETS = [...COMMON, 'follows', 'generatedAt'];

const shared = perRuntime(() => ({
  opened: new LRUCache<string, object>({ max: 30_000 }),
  named: new LRUCache<string, Named[]>({ maxSize: 300_000, sizeCalculation: ({ length }) => length + 1 }),
  reads: { current: Promise.resolve() as Promise<unknown>, next: undefined as Promise<Neighbours> | undefined },
}));

const cacheKey = ({ pk, sk }: Key, { digest }: { digest: string }) => `${pk} ${sk} ${digest}`;

/** Every app and set, from consistent reads: an index may lag, and so can't show that nobody wants an object. */
export class Neighbours {
  readonly apps: NeighbourApp[];
  readonly sets: NeighbourSet[];
  readonly #runtime: Runtime;
  readonly #byOwnerName: Map<string, Neighbour>;
  readonly #members = new Map<string, Promise<Map<string, Member>>>();

  private constructor(runtime: Runtime, apps: NeighbourApp[], sets: NeighbourSet[]) {
    this.#runtime = runtime;
    this.apps = apps;
    this.sets = sets;
    this.#byOwnerName = new Map<string, Neighbour>([
      ...apps.map((app) => [app.item.sk, app] as const),
      ...sets.map((set) => [ownerName(set.item), set] as const),
    ]);
  }

  /** The read begins after this call. Callers that arrive while one is under way share the next. */
  static read(runtime: Runtime): Promise<Neighbours> {
    const { reads } = shared(runtime);
    if (reads.next) return reads.next;
    const next = reads.current.then(async () => {
      reads.next = undefined;
      const [apps, sets] = await Promise.all([
        list<NeighbourApp>(runtime, 'Application', OF_APPS),
        list<NeighbourSet>(runtime, 'ApplicationSet', OF_SETS),
      ]);
      return new Neighbours(runtime, apps, sets);
    });
    Object.assign(reads, { next, current: next.catch(() => undefined) });
    return next;
  }

  /** Only the owners of one object, at any height. */
  static async above(runtime: Runtime, { owner }: Pick<ObjectItem, 'owner'>): Promise<Neighbours> {
    const line = new Map<string, Neighbour>();
    for (let next = owner; next && !line.has(next); ) {
      const item = await runtime.table.get<ObjectItem>(isSetOwner(next) ? setKeyOf(next) : appKey(next));
      if (!item?.object) break;
      line.set(next, { item, object: (await openCached(runtime, item, item.object)).object } as unknown as Neighbour);
      next = item.owner;
    }
    const ofKind = (kind: string) => [...line.values()].filter(({ object }) => object.kind === kind);
    return new Neighbours(runtime, ofKind('Application') as NeighbourApp[], ofKind('ApplicationSet') as NeighbourSet[]);
  }

  /** The app or set that wrote an object, the one that wrote that, and so on. */
  ancestorsOf(item: Pick<ObjectItem, 'owner'>): Neighbour[] {
    const line: Neighbour[] = [];
    // An app may manage itself, or its own ancestor.
    for (let next = this.#byOwnerName.get(item.owner ?? ''); next && !line.includes(next); ) {
      line.push(next);
      next = this.#byOwnerName.get(next.item.owner ?? '');
    }
    return line;
  }

  /** The latest render of the sources that the app has now. */
  async desiredOf({ item }: NeighbourApp): Promise<Desired | undefined> {
    const desired = item.desired && (await openCached(this.#runtime, item, item.desired));
    return desired?.requestId === item.requestId ? desired : undefined;
  }

  statusOf({ item }: NeighbourApp): Promise<StatusRecord | undefined> {
    return this.#runtime.encryption.decrypt(item, item.status);
  }

  /** What the app last asked to have rendered. It is too large to be listed. */
  async orderOf({ item }: NeighbourApp): Promise<RenderOrder | undefined> {
    return this.#runtime.encryption.decrypt(item, (await this.#runtime.table.get<AppItem>(item))?.order);
  }

  async runOf({ item }: NeighbourApp): Promise<AppState['run']> {
    return (await this.#runtime.encryption.decrypt(item, item.state))?.run;
  }

  membersOf(set: NeighbourSet): Promise<Map<string, Member>> {
    const members = this.#members.get(set.item.sk) ?? this.stateOf(set).then((state) => new Map(state?.members));
    this.#members.set(set.item.sk, members);
    return members;
  }

  async stateOf({ item, object }: NeighbourSet): Promise<SetState | undefined> {
    const state = await this.#runtime.encryption.decrypt(item, item.state);
    return state?.uid === object.metadata.uid ? state : undefined;
  }

  /** What the app's manifests name. After a failed render, those are the last that succeeded. */
  async namedBy(app: NeighbourApp): Promise<Named[]> {
    const { item } = app;
    if (!item.manifests || !(await this.desiredOf(app))) return [];
    const { named } = shared(this.#runtime);
    const known = named.get(cacheKey(item, item.manifests));
    if (known) return known;
    const { manifests } = await this.#runtime.encryption.decrypt(item, item.manifests);
    const ids = manifests.map((manifest) => ({ ...refOf(manifest), hook: isHook(manifest) }));
    named.set(cacheKey(item, item.manifests), ids);
    return ids;
  }
}

async function list<One extends Neighbour>(
  runtime: Runtime,
  kind: 'Application' | 'ApplicationSet',
  attributes: string[],
): Promise<One[]> {
  const found: unknown[] = [];
  for await (const items of itemPages<ObjectItem>(runtime, kind, attributes)) {
    const page = await pLimit(16).map(items, async ({ object: encrypted, ...item }) =>
      encrypted ? [{ item, object: (await openCached(runtime, item, encrypted)).object }] : [],
    );
    found.push(...page.flat());
  }
  return found as One[];
}

async function openCached<Value extends object>(
  runtime: Runtime,
  item: Key,
  encrypted: Encrypted<Value>,
): Promise<Value> {
  const { opened } = shared(runtime);
  const value =
    (opened.get(cacheKey(item, encrypted)) as Value | undefined) ?? (await runtime.encryption.decrypt(item, encrypted));
  opened.set(cacheKey(item, encrypted), value);
  return value;
}

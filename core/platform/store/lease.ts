import { randomInt } from 'node:crypto';
import { log } from '../../base/log.ts';
import { type Change, combine, equals, type Test } from './expression.ts';
import { type QueueName, queueAttributes } from './layout.ts';
import type { Key, Table } from './table.ts';

const LEASE_MS = 20_000;
const RENEW_MS = 4000;
/** A call that starts while the lease is sure has this long to land before another worker can take over. */
const MARGIN_MS = 5000;
/** A message may come a little before its time. */
const EARLY_MS = 500;

export type QueueFields = Partial<Record<`${QueueName}${'DueAt' | 'Asked' | 'Fence' | 'Until' | 'Tries'}`, number>>;
export type WorkItem = Key & QueueFields;

export class LeaseLost extends Error {
  constructor(key: Key) {
    super(`the lease on ${key.sk} is no longer certain`);
    this.name = 'LeaseLost';
  }
}

/** The change that records work as due. Whoever holds the lease sees the count move, and runs one more step. */
export function due(queue: QueueName, at: number = Date.now()): Change {
  const { dueAt, asked } = queueAttributes(queue);
  return { set: { [dueAt]: at }, add: { [asked]: 1 } };
}

/** One worker's hold on one queue of an item. Every write under it is conditional on its fencing number. */
export class Lease<Item extends WorkItem> {
  /** The item as it was when the lease was taken. */
  readonly item: Item;
  readonly queue: QueueName;
  readonly #table: Table;
  readonly #deadline: number;
  readonly #renewal: NodeJS.Timeout;
  /** The ends that writes still on their way would give the lease. */
  readonly #unanswered = new Set<{ until: number }>();
  #sureUntil: number;

  private constructor(table: Table, item: Item, queue: QueueName, deadline: number, until: number) {
    this.item = item;
    this.queue = queue;
    this.#table = table;
    this.#deadline = deadline;
    this.#sureUntil = until - MARGIN_MS;
    this.#renewal = setInterval(() => {
      if (Date.now() > deadline) this.#end();
      else this.save({}).catch((error) => log.debug('lease not renewed', { error }));
    }, RENEW_MS).unref();
  }

  /**
   * Takes the lease if work is due. Gives the time to try again if another worker holds it, or if the work `isEarly`:
   * due only by a clock that is up to `skewMs` ahead. Gives nothing if the item is idle.
   */
  static async acquire<Item extends WorkItem>(
    table: Table,
    key: Key,
    queue: QueueName,
    deadline: number,
    skewMs = 0,
  ): Promise<Lease<Item> | { retryAt: number; isEarly?: true } | undefined> {
    const { dueAt, until } = queueAttributes(queue);
    const now = Date.now();
    const isDue: Test = { attribute: dueAt, is: '<=', value: now + EARLY_MS };
    const lease = await Lease.#take<Item>(table, key, queue, deadline, { when: [isDue] }, skewMs);
    if (lease) return lease;
    const held = await table.get<WorkItem>(key);
    const [at = Infinity, end] = [held?.[dueAt], held?.[until]];
    if (at > now + EARLY_MS + skewMs) return undefined;
    if (end !== undefined) return { retryAt: end + skewMs };
    return at > now + EARLY_MS ? { retryAt: at + skewMs, isEarly: true } : { retryAt: now };
  }

  /** Records work as due and takes the lease in one write, if no other work is due and the conditions hold. */
  static acquireIdle<Item extends WorkItem>(
    table: Table,
    key: Key,
    queue: QueueName,
    deadline: number,
    when: Test[],
  ): Promise<Lease<Item> | undefined> {
    const isIdle = [{ present: 'pk' }, { absent: queueAttributes(queue).dueAt }];
    return Lease.#take<Item>(table, key, queue, deadline, combine(due(queue), { when: [...isIdle, ...when] }));
  }

  static async #take<Item extends WorkItem>(
    table: Table,
    key: Key,
    queue: QueueName,
    deadline: number,
    also: Change,
    skewMs = 0,
  ) {
    const { fence, until, tries } = queueAttributes(queue);
    const now = Date.now();
    const taking: Change = {
      // The clock as the fencing number, not a count, which would start again when an item is deleted and made anew.
      set: { [until]: now + LEASE_MS, [fence]: now * 1000 + randomInt(1000) },
      add: { [tries]: 1 },
      // The holder counts to `until` by its own clock.
      when: [{ either: [{ absent: until }, { attribute: until, is: '<', value: now - skewMs }] }],
    };
    const item = await table.updateAndRead<Item>(key, combine(also, taking));
    return item && new Lease(table, item, queue, deadline, now + LEASE_MS);
  }

  /** How many holders in a row have died without letting go. */
  get kills(): number {
    return (this.item[queueAttributes(this.queue).tries] ?? 1) - 1;
  }

  /** Call before each write to a cluster, which can't check the fencing number itself. */
  assertHeld(): void {
    if (Date.now() > Math.min(this.#sureUntil, this.#deadline)) throw new LeaseLost(this.item);
  }

  /** Writes and renews. False if one of the change's own conditions failed. */
  save(change: Change): Promise<boolean> {
    return this.#save(change, (whole) => this.#table.update(this.item, whole));
  }

  /** Like `save` for a change with no conditions, and gives the item as it became. */
  async saveAndRead(change: Omit<Change, 'when'>): Promise<Item> {
    const item = await this.#save(change, (whole) => this.#table.updateAndRead<Item>(this.item, whole));
    if (!item) throw new LeaseLost(this.item);
    return item;
  }

  async #save<Result>(change: Change, update: (whole: Change) => Promise<Result>): Promise<Result | false> {
    const until = Date.now() + LEASE_MS;
    const name = queueAttributes(this.queue).until;
    // Without the test of presence, a renewal that lands after the release would take the lease back.
    const renewal = { set: { [name]: until }, when: [this.#fence(), { present: name }] };
    const write = { until };
    // An earlier write may land after this one, and shorten the lease again.
    const least = Math.min(...[...this.#unanswered.add(write)].map((open) => open.until));
    const saved = await update(combine(change, renewal)).finally(() => this.#unanswered.delete(write));
    if (!saved) return this.#falseIfStillHeld();
    if (this.#sureUntil > 0) this.#sureUntil = least - MARGIN_MS;
    return saved;
  }

  /**
   * Writes and lets go. Gives when the queue is next due, which is at once if it was asked for meanwhile, or false,
   * with the lease still held, if one of the change's own conditions failed.
   */
  async release(change: Change, nextDueAt: number | undefined): Promise<{ dueAt: number | undefined } | false> {
    const { dueAt, until, tries } = queueAttributes(this.queue);
    const free = combine({ set: { [tries]: undefined } }, change, {
      set: { [until]: undefined },
      when: [this.#fence()],
    });
    const served = combine(free, { set: { [dueAt]: nextDueAt }, when: [this.#notAskedAgain()] });
    const idle = await this.#table.update(this.item, served);
    if (!idle && !(await this.#table.update(this.item, free))) return this.#falseIfStillHeld();
    this.#end();
    return { dueAt: idle ? nextDueAt : Date.now() };
  }

  /** Lets go without having run a step. The work stays due, from `at` if that is given. */
  async giveBack(at?: number): Promise<void> {
    const { dueAt, tries } = queueAttributes(this.queue);
    await this.release({ set: { [tries]: this.kills || undefined } }, at ?? this.item[dueAt]);
  }

  /** Deletes the item, unless it was asked for meanwhile. */
  async removeItem(): Promise<boolean> {
    const removed = await this.#table.remove(this.item, [this.#fence(), this.#notAskedAgain()]);
    if (removed) this.#end();
    return removed;
  }

  /** Stops renewing. The lease then runs out by itself. */
  abandon(): void {
    this.#end();
  }

  async #falseIfStillHeld(): Promise<false> {
    const { fence, until } = queueAttributes(this.queue);
    const current = await this.#table.get<WorkItem>(this.item);
    if (current?.[fence] === this.item[fence] && current?.[until] !== undefined) return false;
    this.#end();
    throw new LeaseLost(this.item);
  }

  #end(): void {
    clearInterval(this.#renewal);
    this.#sureUntil = 0;
  }

  #fence(): Test {
    const { fence } = queueAttributes(this.queue);
    return equals(fence, this.item[fence]);
  }

  #notAskedAgain(): Test {
    const { asked } = queueAttributes(this.queue);
    return equals(asked, this.item[asked]);
  }
}

import { randomBytes, randomUUID } from 'node:crypto';
import { DecryptCommand, KMSClient } from '@aws-sdk/client-kms';
import { ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { wake } from '../../core/platform/queue/wake.ts';
import { consume } from '../../core/platform/step/consume.ts';
import { WORK } from '../../core/platform/step/contract.ts';
import { tick } from '../../core/platform/step/tick.ts';
import { headPartition } from '../../core/platform/store/blobs.ts';
import { collectBlobs } from '../../core/platform/store/collect.ts';
import { equals } from '../../core/platform/store/expression.ts';
import { CLUSTER_INDEX, DATA_CLASSES } from '../../core/platform/store/layout.ts';
import { due, Lease, LeaseLost } from '../../core/platform/store/lease.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { startMoto } from '../rig/moto.js';
import { startStandIns } from '../rig/standins.js';

const DAY = 86_400_000;
const newKey = (pk = 'app#0') => ({ pk, sk: `argocd/${randomUUID()}` });
const noise = (bytes) => randomBytes(bytes).toString('base64');

describe.each([
  ['the embedded stand-ins', startStandIns],
  ['moto', startMoto],
])('on %s', (name, start) => {
  let backend, runtime, table, encryption, aws;
  const cold = () => createRuntime({ ...backend.variables, DRIFTLESS_DRIFT: 'poll' });
  const acquire = (key) => Lease.acquire(table, key, 'reconcile', Date.now() + 600_000);
  const later = (ms) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  async function dueItem(at) {
    const key = newKey();
    await table.update(key, due('reconcile', at));
    return key;
  }

  beforeAll(async () => {
    backend = await start();
    runtime = cold();
    ({ table, encryption } = runtime);
    await Promise.all(DATA_CLASSES.map((dataClass) => runtime.keyring.create(dataClass)));
    const { DRIFTLESS_AWS_ENDPOINT: endpoint, DRIFTLESS_AWS_ACCESS_KEY: accessKeyId } = backend.variables;
    aws = { endpoint, region: 'us-east-1', credentials: { accessKeyId, secretAccessKey: 'none' } };
  });
  afterAll(() => backend.stop());
  afterEach(() => vi.useRealTimers());

  describe('the table', () => {
    test('an expression that is sent again takes its new values, and is judged by them', async () => {
      const key = newKey();
      const add = (value, below) =>
        table.update(key, { add: { count: value }, when: [{ attribute: 'count', is: '<', value: below }] });
      await table.put({ ...key, count: 1 });
      expect([await add(2, 2), await add(10, 4), await add(100, 4)]).toEqual([true, true, false]);
      await expect(add('text', 100)).rejects.toThrow();
      expect((await table.get(key)).count).toBe(13);

      const tag = (tags) => table.update(key, { set: { tags } });
      for (const tags of [{ a: 1 }, { b: [2] }]) await tag(tags);
      expect((await table.get(key)).tags).toEqual({ b: [2] });
    });

    test('readers of one item each get their own copy, of all of it or of what they name', async () => {
      const key = newKey();
      await table.put({ ...key, tags: ['a'], count: 1 });
      const [first, second, named] = await Promise.all([table.get(key), table.get(key), table.get(key, ['count'])]);
      first.tags.push('b');
      expect(second).toMatchObject({ tags: ['a'], count: 1 });
      expect(named).toEqual({ ...key, count: 1 });
    });

    test('bytes come back as bytes at any depth, and a key called B is no bytes', async () => {
      const item = { ...newKey(), B: 'text', list: [{ B: randomBytes(40).subarray(3, 9) }], empty: Buffer.alloc(0) };
      await table.put(item);
      const { B, list, empty } = await table.get(item);
      expect([B, [...list[0].B], empty.length]).toEqual(['text', [...item.list[0].B], 0]);
    });

    test('an index follows its keys and what it projects, and other writes leave it as it is', async () => {
      const [key, cluster] = [newKey(), randomUUID()];
      const afterSetting = async (set) => {
        await table.update(key, { set });
        return table.query({ index: CLUSTER_INDEX, where: [equals('cluster', cluster)] });
      };
      expect(await afterSetting({ cluster })).toEqual([{ ...key, cluster }]);
      expect(await afterSetting({ watched: { digest: 'a' } })).toEqual([{ ...key, cluster, watched: { digest: 'a' } }]);
      expect(await afterSetting({ other: 1 })).toEqual([{ ...key, cluster, watched: { digest: 'a' } }]);
      expect(await afterSetting({ watched: undefined })).toEqual([{ ...key, cluster }]);
      expect(await afterSetting({ cluster: undefined })).toEqual([]);
    });

    test('a query follows its pages past 1 MB', async () => {
      for (let index = 0; index < 5; index++)
        await table.put({ pk: 'paged', sk: `${index}`, bytes: randomBytes(280_000) });
      expect((await table.query({ where: [equals('pk', 'paged')] })).map(({ sk }) => sk)).toEqual([
        '0',
        '1',
        '2',
        '3',
        '4',
      ]);
    });

    test('an item from a later release is refused, not misread', async () => {
      const key = newKey();
      await table.update(key, { set: { format: 2 } });
      await expect(table.get(key)).rejects.toThrow('format 2');
    });
  });

  describe('boxes', () => {
    test.each([100, 900_000])('%i bytes are stored as ciphertext, and open in a cold function', async (size) => {
      const [key, value] = [newKey(), { password: 'correct-horse', padding: noise(size) }];
      await table.put({ ...key, box: await encryption.encrypt(key, 'live', value) });
      const { box } = await table.get(key);
      expect(Buffer.from(box.data ?? []).includes('correct-horse')).toBe(false);
      expect(await cold().encryption.decrypt(key, box)).toEqual(value);
    });

    test('a box that is moved to another item does not open', async () => {
      await expect(
        encryption.decrypt(newKey(), await encryption.encrypt(newKey(), 'cluster', 'token')),
      ).rejects.toThrow('authenticate');
    });

    test('an unchanged value gives the same box', async () => {
      const key = newKey();
      const box = await encryption.encrypt(key, 'live', [1]);
      expect(await encryption.encrypt(key, 'live', [1], box)).toBe(box);
      expect(await encryption.encrypt(key, 'live', [2], box)).not.toBe(box);
    });

    test('writers of one blob at the same time agree on one set of chunks', async () => {
      const [key, value] = [newKey(), noise(500_000)];
      const sealed = await Promise.all([1, 2, 3].map(() => cold().encryption.encrypt(key, 'desired', value)));
      expect(new Set(sealed.map(({ write }) => write)).size).toBe(1);
      expect(await table.query({ where: [equals('pk', `chunk#desired#${sealed[0].digest}`)] })).toHaveLength(2);
      expect(await encryption.decrypt(key, sealed[2])).toBe(value);
    });

    test('data from before a rotation still opens, and new data takes the new key', async () => {
      const [key, warm] = [newKey(), cold()];
      const old = await warm.encryption.encrypt(key, 'repository', 'old');
      const rotating = cold();
      await rotating.keyring.rotate('repository');
      const fresh = await rotating.encryption.encrypt(key, 'repository', 'new');
      expect(fresh.key).toBe(old.key + 1);
      expect([await warm.encryption.decrypt(key, fresh), await rotating.encryption.decrypt(key, old)]).toEqual([
        'new',
        'old',
      ]);
    });

    test('collection takes only blobs that are old and that their item no longer names', async () => {
      const key = newKey();
      const [named, dropped, reused] = await Promise.all(
        ['a', 'b', 'c'].map((seed) => encryption.encryptAsBlob(key, 'live', seed)),
      );
      await table.put({ ...key, state: named });
      const collect = (now) =>
        Promise.all(
          [named, dropped, reused].map(({ digest }) =>
            collectBlobs(runtime, headPartition('live', digest[0]), { now, deadline: Infinity }),
          ),
        );

      await collect(Date.now());
      expect(await encryption.decrypt(key, dropped)).toBe('b');
      later(2 * DAY);
      await encryption.encryptAsBlob(key, 'live', 'c');
      await collect(Date.now());
      await expect(encryption.decrypt(key, dropped)).rejects.toThrow('missing');
      expect([await encryption.decrypt(key, named), await encryption.decrypt(key, reused)]).toEqual(['a', 'c']);
    });

    test('a blob that is reused while it is being collected survives', async () => {
      const key = newKey();
      const box = await encryption.encryptAsBlob(key, 'live', 'wanted again');
      const head = await table.get({ pk: headPartition('live', box.digest[0]), sk: box.digest });
      later(1000);
      await encryption.encryptAsBlob(key, 'live', 'wanted again');
      await runtime.blobs.collect(head);
      expect(await encryption.decrypt(key, box)).toBe('wanted again');
    });

    test(`a data key is bound to its class by ${name === 'moto' ? "KMS's encryption context" : "the function's role"}`, async () => {
      const { wrapped } = await table.get({ pk: 'key', sk: 'cluster' });
      const asAnother =
        name === 'moto'
          ? new KMSClient(aws).send(
              new DecryptCommand({ CiphertextBlob: wrapped[0], EncryptionContext: { 'driftless:class': 'desired' } }),
            )
          : createRuntime(backend.variablesFor('render')).keyring.key('cluster', 0);
      await expect(asAnother).rejects.toThrow();
      expect(await cold().keyring.key('cluster', 0)).toHaveLength(32);
    });
  });

  describe('leases', () => {
    test('nothing is taken where no work is due', async () => {
      expect(await acquire(newKey())).toBeUndefined();
      expect(await acquire(await dueItem(Date.now() + 60_000))).toBeUndefined();
    });

    test('a second worker is told when to come back', async () => {
      const key = await dueItem();
      const lease = await acquire(key);
      expect(await acquire(key)).toEqual({ retryAt: lease.item.reconcileUntil });
      expect(await lease.release({}, undefined)).toEqual({ dueAt: undefined });
      expect(await acquire(key)).toBeUndefined();
    });

    test('a request during a step causes one more step', async () => {
      const key = await dueItem();
      const lease = await acquire(key);
      await table.update(key, due('reconcile'));
      expect((await lease.release({ set: { result: 1 } }, undefined)).dueAt).toBeDefined();
      const next = await acquire(key);
      expect(next.item.result).toBe(1);
      next.abandon();
    });

    test('a frozen worker is replaced within 30 s, and can then write nothing', async () => {
      const key = await dueItem();
      const frozen = await acquire(key);
      later(25_000);
      expect(() => frozen.assertHeld()).toThrow(LeaseLost);
      const successor = await acquire(key);
      await expect(frozen.save({ set: { result: 'stale' } })).rejects.toThrow(LeaseLost);
      await expect(frozen.release({}, undefined)).rejects.toThrow(LeaseLost);
      await successor.release({ set: { result: 'fresh' } }, undefined);
      expect((await table.get(key)).result).toBe('fresh');
    });

    test('an item that was asked for again is not removed', async () => {
      const key = await dueItem();
      const lease = await acquire(key);
      await table.update(key, due('reconcile'));
      expect(await lease.removeItem()).toBe(false);
      lease.abandon();
    });
  });

  describe('the queue', () => {
    const event = (...bodies) => ({
      Records: bodies.map((body, index) => ({ messageId: `${index}`, body: JSON.stringify(body) })),
    });
    function run(step, ...bodies) {
      const work = {
        queue: 'reconcile',
        partitions: bodies.map(({ pk }) => pk),
        step: (_, lease, __, fault) => step(lease, fault),
      };
      return consume({ ...runtime, plugs: [WORK.plug(work)] }, 'reconcile', event(...bodies), Date.now() + 60_000);
    }

    async function received(...keys) {
      const missing = new Set(keys.map(({ sk }) => sk));
      const sqs = new SQSClient({ ...aws, useQueueUrlAsEndpoint: false });
      const QueueUrl = backend.variables.DRIFTLESS_RECONCILE_QUEUE;
      for (;;) {
        const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
        if (Messages.length === 0) return false;
        for (const { Body } of Messages) missing.delete(JSON.parse(Body).sk);
        if (missing.size === 0) return true;
      }
    }

    test('waking marks existing items and sends a message, and creates none', async () => {
      const [key, missing] = [newKey(), newKey()];
      await table.put(key);
      expect(await wake(runtime, 'reconcile', [key, missing])).toEqual([missing]);
      expect(await received(key)).toBe(true);
      expect(await table.get(missing)).toBeUndefined();
    });

    test('more messages than a batch holds all arrive, when their senders ask at once', async () => {
      const keys = Array.from({ length: 13 }, () => newKey());
      await Promise.all(keys.map((message) => runtime.queues.send('reconcile', [{ message }])));
      expect(await received(...keys)).toBe(true);
    });

    test('tick sends again for work whose message was lost', async () => {
      const key = await dueItem(Date.now() - 5000);
      await tick(cold(), Date.now() + 10_000);
      expect(await received(key)).toBe(true);
    });

    test('a message that is repeated runs one step', async () => {
      const key = await dueItem();
      const step = vi.fn(async () => ({}));
      await run(step, key, key);
      await run(step, key);
      expect(step).toHaveBeenCalledTimes(1);
    });

    /** Gives the order in which the steps of a batch began and ended. */
    async function turnsOf(keys) {
      const turns = [];
      const step = async ({ item }, fault) => {
        const name = Object.keys(keys).find((one) => keys[one].sk === item.sk);
        turns.push(fault ? `${name} gives up` : name);
        await table.get(item);
        turns.push(`${name} ends`);
        return {};
      };
      await run(step, ...Object.values(keys));
      return turns;
    }

    test('steps that were killed run alone after the others, and one that keeps being killed is told so', async () => {
      const keys = { thrice: await dueItem(), once: await dueItem(), never: await dueItem() };
      for (const key of [keys.thrice, keys.thrice, keys.thrice, keys.once]) {
        (await acquire(key)).abandon();
        later(21_000);
      }
      expect(await turnsOf(keys)).toEqual([
        'never',
        'never ends',
        'once',
        'once ends',
        'thrice gives up',
        'thrice ends',
      ]);
      await table.update(keys.thrice, due('reconcile'));
      expect(await turnsOf({ thrice: keys.thrice })).toEqual(['thrice', 'thrice ends']);
    });

    test('the step of an item with a large value runs alone', async () => {
      const keys = { large: await dueItem(), small: await dueItem() };
      await table.update(keys.large, { set: { value: await encryption.encrypt(keys.large, 'live', 'x'.repeat(9e6)) } });
      expect(await turnsOf(keys)).toEqual(['small', 'small ends', 'large', 'large ends']);
    });

    test('a step that keeps failing fails its own message only, and stays due', async () => {
      const [good, bad] = [await dueItem(), await dueItem()];
      const step = (lease) => (lease.item.sk === bad.sk ? Promise.reject(new Error('fault')) : Promise.resolve({}));
      const { batchItemFailures } = await run(step, good, { ...bad, retry: true }, { nonsense: true });
      expect(batchItemFailures).toEqual([{ itemIdentifier: '1' }, { itemIdentifier: '2' }]);
      expect([(await table.get(good)).reconcileDueAt, (await table.get(bad)).reconcileDueAt]).toEqual([
        undefined,
        expect.any(Number),
      ]);
    });
  });
});

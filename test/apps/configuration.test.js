import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { spreadChange } from '../../core/apps/configuration/configuration.ts';
import { APP_LISTS, leaveLists } from '../../core/apps/item/lists.ts';
import { enrol } from '../../core/apps/step/publish/enrol.ts';
import { ensureInstalled } from '../../core/control/administration/install.ts';
import { announceConfigChange, currentConfig } from '../../core/control/objects/config.ts';
import { appKey, itemKey } from '../../core/control/objects/identity.ts';
import { endStep } from '../../core/platform/step/contract.ts';
import { equals } from '../../core/platform/store/expression.ts';
import { due, Lease } from '../../core/platform/store/lease.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { startStandIns } from '../rig/standins.js';

let standIns, runtime;
const queried = [];

beforeAll(async () => {
  standIns = await startStandIns({
    observe: (caller, { action, input }) =>
      caller === 'reconcile' && action === 'Query' && queried.push(input.ExpressionAttributeValues[':v0'].S),
  });
  runtime = createRuntime(standIns.variables);
  await ensureInstalled(runtime);
});
afterAll(() => standIns.stop());

const project = (name) => itemKey({ kind: 'AppProject', namespace: 'argocd', name });
const timesWoken = async (name) => (await runtime.table.get(appKey(name))).reconcileAsked ?? 0;
const namesOn = async (pk) => (await runtime.table.query({ where: [equals('pk', pk)] })).map(({ sk }) => sk);

/** Runs one step of a changed object, and says whether it has asked for another. */
async function step(key, options) {
  const own = createRuntime(standIns.variablesFor('reconcile'));
  const lease = await Lease.acquire(own.table, key, 'reconcile', Infinity);
  await endStep(own, lease, await spreadChange(own, lease, options));
  return (await own.table.get(key))?.reconcileDueAt !== undefined;
}

async function change(key) {
  await runtime.table.update(key, due('reconcile'));
  return key;
}

async function leaseOf(sk) {
  const lease = await Lease.acquire(runtime.table, await change(appKey(sk)), 'reconcile', Infinity);
  onTestFinished(() => lease.abandon());
  return lease;
}

/** The item of an app after a step that left it with these attributes. */
async function stepped(sk, attributes, config) {
  const key = appKey(sk);
  const pending = { ...key, ...(await runtime.table.get(key)), ...attributes };
  const { change, needsAnother } = await enrol(runtime, config ?? (await currentConfig(runtime)), {
    pending,
    app: { spec: {} },
  });
  await runtime.table.put({ ...pending, ...change.set });
  return needsAnother;
}

test("a project's change wakes its own apps and the blocked ones, without reading any other", async () => {
  await stepped('argocd/own', { project: 'shop', cluster: 'prod' });
  await stepped('argocd/other', { project: 'bank', cluster: 'prod' });
  await stepped('argocd/blocked', { project: 'bank', blocked: true });
  expect(await step(await change(project('shop')))).toBe(false);
  expect(await Promise.all(['own', 'other', 'blocked'].map((name) => timesWoken(`argocd/${name}`)))).toEqual([1, 0, 1]);
  expect(queried.filter((pk) => pk.startsWith('app#'))).toEqual([]);
});

test("a cluster's Secret that loses its label still wakes that cluster's apps", async () => {
  await stepped('argocd/stranded', { project: 'shop', cluster: 'retired' });
  const key = itemKey({ kind: 'Secret', namespace: 'argocd', name: 'retired' });
  await runtime.table.put({
    ...key,
    object: await runtime.encryption.encrypt(key, 'secrets', { object: { metadata: {} } }),
  });
  await step(await change(key));
  expect(await timesWoken('argocd/stranded')).toBe(1);
  await runtime.table.remove(key);
});

test('an app that enters a list just after a change has read it takes another step by itself', async () => {
  const before = await currentConfig(runtime);
  expect(await stepped('argocd/early', { project: 'late' }, before)).toBe(false);
  await announceConfigChange(runtime);
  expect(await stepped('argocd/racing', { project: 'late' }, before)).toBe(true);
});

test('apps that have been deleted or have moved long ago are taken off the list, and not woken', async () => {
  const pk = APP_LISTS.project('left');
  for (const sk of ['argocd/moved', 'argocd/stayed', 'argocd/just-moved']) await stepped(sk, { project: 'left' });
  for (const sk of ['argocd/moved', 'argocd/stayed', 'argocd/deleted'])
    await runtime.table.put({ pk, sk, enrolledAt: 1 });
  for (const sk of ['argocd/moved', 'argocd/just-moved']) await stepped(sk, { project: 'elsewhere' });
  await step(await change(project('left')));
  expect(await namesOn(pk)).toEqual(['argocd/just-moved', 'argocd/stayed']);
  expect([await timesWoken('argocd/moved'), await timesWoken('argocd/stayed')]).toEqual([0, 1]);
});

test('a deleted app leaves its lists, and a new one that takes over its item enters them again', async () => {
  const [sk, place] = ['argocd/passing', { project: 'passing', cluster: 'passing' }];
  const lists = [APP_LISTS.project('passing'), APP_LISTS.cluster('passing')];
  await stepped(sk, place);
  await leaveLists(runtime, await leaseOf(sk));
  expect(await Promise.all(lists.map(namesOn))).toEqual([[], []]);
  await stepped(sk, place);
  expect(await Promise.all(lists.map(namesOn))).toEqual([[sk], [sk]]);
});

test("a deleted app's worker that was frozen leaves the entry of a new app of its name", async () => {
  const [pk, sk] = [APP_LISTS.project('reused'), 'argocd/reused'];
  await stepped(sk, { project: 'reused' });
  const lease = await leaseOf(sk);
  const save = (change) =>
    lease.save(change).then(() => runtime.table.put({ pk, sk, enrolledAt: Date.now() + 30_000 }));
  await leaveLists(runtime, { item: lease.item, save });
  expect(await namesOn(pk)).toEqual([sk]);
});

test('a change that affects more apps than one step wakes goes on in the next, and starts over if changed again', async () => {
  const names = Array.from({ length: 5 }, (_, index) => `argocd/many-${index}`);
  for (const sk of names) await stepped(sk, { project: 'many' });
  const key = await change(project('many'));
  const limits = { page: 1, wakes: 2 };
  expect(await step(key, limits)).toBe(true);
  expect(await Promise.all(names.map(timesWoken))).toEqual([1, 1, 0, 0, 0]);
  expect(await step(key, limits)).toBe(true);
  expect(await Promise.all(names.map(timesWoken))).toEqual([1, 1, 1, 1, 0]);

  await change(key);
  while (await step(key, limits));
  expect(await Promise.all(names.map(timesWoken))).toEqual([2, 2, 2, 2, 1]);
});

import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { neighboursAtCommit } from '../../core/apps/deletion/commit.ts';
import { withRevision } from '../../core/apps/repos/check.ts';
import { renderRequestFor } from '../../core/apps/repos/desired.ts';
import { repoKey, repoPrefix } from '../../core/apps/repos/item.ts';
import { renderApplication } from '../../core/apps/repos/render.ts';
import { idOfApp } from '../../core/apps/requests/applications.ts';
import { ChangeFeed, currentPosition } from '../../core/apps/requests/changes.ts';
import { Rendering } from '../../core/apps/step/desired/rendering.ts';
import { signToken, verifyToken } from '../../core/control/access/signing.ts';
import { ensureInstalled } from '../../core/control/administration/install.ts';
import { putObject } from '../../core/control/admission/write.ts';
import { currentConfig } from '../../core/control/objects/config.ts';
import { open } from '../../core/engine/index.ts';
import { healthBeforeFirstStatus } from '../../core/engine/sync/first-status.ts';
import { consume } from '../../core/platform/step/consume.ts';
import { PARTITIONS } from '../../core/platform/store/layout.ts';
import { due, Lease } from '../../core/platform/store/lease.ts';
import { keyOfItem } from '../../core/platform/store/table.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { uniqueName } from '../rig/driftless.js';
import { startGit } from '../rig/git.js';
import { annotated, argo, configMap, gadget, IN_CLUSTER } from '../rig/manifests.js';
import { startStandIns } from '../rig/standins.js';

// In each of these, something happens later by a clock that shows an earlier time, or the other way round.

const SKEW_MS = 5000;
const realNow = Date.now;
let standIns, runtime, git;
beforeAll(async () => {
  [standIns, git] = await Promise.all([startStandIns(), startGit()]);
  runtime = createRuntime({ ...standIns.variables, DRIFTLESS_CLOCK_SKEW_MS: undefined });
  await ensureInstalled(runtime);
});
afterAll(() => Promise.all([standIns.stop(), git.stop()]));
afterEach(() => vi.restoreAllMocks());

const setClock = (offset) => vi.spyOn(Date, 'now').mockImplementation(() => realNow() + offset);
const put = (manifest) => putObject(runtime, idOfApp(manifest), () => manifest);
const appFrom = (repoURL = 'https://git.example.com/apps') =>
  argo('Application', uniqueName(), { source: { repoURL, path: '.' }, destination: { server: IN_CLUSTER } });

test("a worker whose clock is ahead doesn't take over while the holder's last write may be on its way", async () => {
  const { item } = await put(appFrom());
  const acquire = () => Lease.acquire(runtime.table, item, 'reconcile', Infinity, SKEW_MS);
  const lease = await acquire();
  lease.abandon();
  setClock(lease.item.reconcileUntil - realNow() + 1);
  const { retryAt } = await acquire();
  expect(retryAt).toBe(lease.item.reconcileUntil + SKEW_MS);
  setClock(retryAt - realNow() + 1);
  (await acquire()).abandon();
});

test('a message that is early only by its receiver’s clock is sent again, once', async () => {
  const key = { pk: PARTITIONS.probes, sk: uniqueName() };
  await runtime.table.update(key, due('reconcile'));
  const send = vi.spyOn(runtime.queues, 'send').mockResolvedValue();
  const deliver = (message) =>
    consume(runtime, 'reconcile', { Records: [{ body: JSON.stringify(message) }] }, Infinity);
  setClock(-SKEW_MS);
  await deliver(key);
  const [{ message, at }] = send.mock.calls[0][1];
  await deliver(message);
  expect(send).toHaveBeenCalledOnce();
  setClock(at - realNow() - SKEW_MS);
  await deliver(message);
  expect(await runtime.table.get(key)).toBeUndefined();
});

test('a render that is ordered after a push has that push, although an older answer is dated later', async () => {
  const repo = await git.createRepo(uniqueName(), { 'a.yaml': configMap('first') });
  async function rendered(notBefore) {
    const { object, item } = await put(appFrom(repo.url));
    const order = { request: renderRequestFor(object, [object.spec.source], 'argocd'), notBefore };
    const set = { requestId: 'one', order: await runtime.encryption.encrypt(item, 'control', order) };
    const { change } = await renderApplication(runtime, { item: { ...keyOfItem(item), ...set } }, Date.now() + 60_000);
    return (await runtime.encryption.decrypt(item, change.set.manifests)).manifests[0].metadata.name;
  }
  const orderedAt = Date.now() - 1;
  expect(await rendered(orderedAt)).toBe('first');
  await repo.commit({ 'a.yaml': configMap('second') });
  expect(await rendered(orderedAt)).toBe('second');
});

test('a sync that is dated before the last render order gets one of its own, once', () => {
  const rendering = new Rendering({ runtime }, 'one', { notBefore: 60_000 });
  const orderFor = (time) => {
    rendering.noOlderThan(time);
    return rendering.takeUpdate().values?.order.notBefore;
  };
  expect([58_000, 57_000, 58_000, 57_000, 50_000].map(orderFor)).toEqual([60_001, 60_002, ...Array(3)]);
});

test('a refresh by annotation counts as later than the one before', async () => {
  const app = appFrom();
  const refresh = async (kind) => (await put(annotated(app, { 'argocd.argoproj.io/refresh': kind }))).stored.refreshAt;
  const first = await refresh('normal');
  setClock(-SKEW_MS);
  expect(await refresh('hard')).toBeGreaterThan(first);
});

test('a commit is dated again only when that is later than any render that missed it', () => {
  const early = { revision: 'b', at: 1000 };
  const dateAt = (now) => withRevision({ listed: early, checked: early }, 'b', now, SKEW_MS).checked.at;
  expect([2000, 20_000].map(dateAt)).toEqual([1000, 20_000]);
});

test("a prune doesn't rely on a check of the repository that may have begun before the commit", async () => {
  const self = await put(appFrom('https://git.example.com/moves'));
  const [key, at] = [repoKey(`${repoPrefix(self.object.spec.source.repoURL)}any`), Date.now()];
  await runtime.table.put({ ...key, checkedAt: at + SKEW_MS - 1 });
  const seen = await neighboursAtCommit({ runtime, self }, { doomed: [], change: { at, revisions: ['b'] } });
  expect(seen.reason).toMatch(/yet to be checked/);
});

test('a token works at once where the clock is behind', async () => {
  const config = await currentConfig(runtime);
  const token = await signToken(runtime, config, { sub: 'admin', jti: 'one' });
  setClock(-SKEW_MS);
  expect(await verifyToken(runtime, config, token)).toMatchObject({ jti: 'one' });
});

test('a watch hears of a change that is dated before its list', async () => {
  const since = currentPosition();
  setClock(-SKEW_MS);
  const { object } = await put(appFrom());
  const [{ changes }] = await Array.fromAsync(new ChangeFeed(runtime, 'Application', { since }).look());
  expect(changes.map((change) => change.object.metadata.uid)).toContain(object.metadata.uid);
});

test.each([-3_600_000, 3_600_000])(
  "a wave waits 10 s for a first status if the cluster's clock is off by %i ms",
  async (clockAheadMs) => {
    const client = { kindOf: async () => ({ takesStatus: true }), connection: { transport: { clockAheadMs } } };
    const context = { ...open({ app: (await put(appFrom())).object, client: { missing: 'has no cluster' } }), client };
    const creationTimestamp = new Date(Date.now() + clockAheadMs).toISOString();
    const live = { ...gadget('example.com', 'new', { spec: {} }), metadata: { name: 'new', creationTimestamp } };
    expect(await healthBeforeFirstStatus(context, live)).toMatchObject({ status: 'Progressing' });
    setClock(10_000);
    expect(await healthBeforeFirstStatus(context, live)).toBeUndefined();
  },
);

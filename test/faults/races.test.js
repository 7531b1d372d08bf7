import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { AppRecord } from '../../core/apps/item/record.ts';
import { withRevision } from '../../core/apps/repos/check.ts';
import { changeApplication, idOfApp } from '../../core/apps/requests/applications.ts';
import { reconcileApplication } from '../../core/apps/step/pipeline.ts';
import { stateFor } from '../../core/apps/step/publish/forget.ts';
import { Running } from '../../core/apps/step/sync/run.ts';
import { refOf } from '../../core/base/model/resource.ts';
import { ensureInstalled } from '../../core/control/administration/install.ts';
import { deleteObject, putObject } from '../../core/control/admission/write.ts';
import { currentConfig } from '../../core/control/objects/config.ts';
import { ownerName } from '../../core/control/objects/owner.ts';
import { findObject } from '../../core/control/objects/read.ts';
import { open } from '../../core/engine/index.ts';
import { applyResource } from '../../core/engine/sync/apply.ts';
import { replicateApplication } from '../../core/features/managed/replicas.ts';
import { readNotes } from '../../core/features/sets/signals.ts';
import { endStep } from '../../core/platform/step/contract.ts';
import { due, Lease, LeaseLost } from '../../core/platform/store/lease.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { AwsError } from '../../infra/local/aws-error.ts';
import { uniqueName } from '../rig/driftless.js';
import { argo, gadget, IN_CLUSTER } from '../rig/manifests.js';
import { startStandIns } from '../rig/standins.js';

// What a seed means shifts with every call that the product gains or loses. These races stay where they are.

let standIns;
let runtime;
const observe = vi.fn();
beforeAll(async () => {
  standIns = await startStandIns({ observe });
  runtime = createRuntime(standIns.variables);
  await ensureInstalled(runtime);
});
afterAll(() => standIns.stop());
afterEach(() => vi.restoreAllMocks());

const syncBy = (username) => ({ sync: {}, initiatedBy: { username } });
const stored = async (app) => (await findObject(runtime, idOfApp(app))).object;
const leaseOn = (item) => Lease.acquire(runtime.table, item, 'reconcile', Infinity);

function createApp(fields, options, through = runtime) {
  const spec = { source: { repoURL: 'https://git.example.com/apps' }, destination: { server: IN_CLUSTER } };
  const manifest = { ...argo('Application', uniqueName(), spec), ...fields };
  return putObject(through, idOfApp(manifest), () => manifest, options);
}

/** The next write lands, its answer is lost, `meanwhile` runs, and the SDK sends the write again. */
function loseAnswer(method, meanwhile = () => {}) {
  const write = runtime.table[method].bind(runtime.table);
  vi.spyOn(runtime.table, method).mockImplementationOnce(async (...args) => {
    await write(...args);
    await meanwhile();
    return write(...args);
  });
}

test("a step that saves the end of a sync twice doesn't end the next one", async () => {
  const { object, item, stored: before } = await createApp({ operation: syncBy('first') });
  const record = new AppRecord(runtime, await leaseOn(item), before, undefined, stateFor(object.metadata.uid));
  const running = Running.of(record, { main: {}, params: {} });
  running.end('Succeeded', 'done');
  record.apply(...running.takeUpdates());
  loseAnswer('update', () => changeApplication(runtime, object, (app) => ({ ...app, operation: syncBy('second') })));
  await record.save();
  await endStep(runtime, record.lease, await record.ending(undefined, async () => {}));
  expect((await stored(object)).operation).toEqual(syncBy('second'));
});

async function stepOf(item) {
  await runtime.table.update(item, due('reconcile'));
  const lease = await leaseOn(item);
  await reconcileApplication(runtime, lease, Date.now() + 60_000).then(
    (ending) => endStep(runtime, lease, ending),
    () => lease.giveBack(),
  );
}

/** A child whose step has run, and a way to tell whether another step wakes its parent. */
async function toldChild() {
  const parent = (await createApp()).item;
  const { item, object } = await createApp({}, { owner: parent.sk });
  const step = () => stepOf(item);
  const asked = async () => (await runtime.table.get(parent)).reconcileAsked;
  const wakesParent = async () => (await asked()) < (await step().then(asked));
  expect([await wakesParent(), await wakesParent()]).toEqual([true, false]);
  return { parent, object, step, wakesParent };
}

test('a parent hears of a sync that has left its child as it was, since it may have seen it running', async () => {
  const { object, wakesParent } = await toldChild();
  for (const _ of ['first', 'second']) {
    await changeApplication(runtime, object, (app) => ({ ...app, operation: syncBy('admin') }));
    expect(await wakesParent()).toBe(true);
    expect((await stored(object)).operation).toBeUndefined();
  }
});

test('a parent hears that a child is as before, if a step has died after showing it otherwise', async () => {
  const { parent, object, step, wakesParent } = await toldChild();
  const label = (labels) =>
    changeApplication(runtime, object, (app) => ({ ...app, metadata: { ...app.metadata, labels } }));
  await label({ tier: 'web' });
  const write = runtime.table.update.bind(runtime.table);
  const dying = vi
    .spyOn(runtime.table, 'update')
    .mockImplementation((key, change) =>
      key.sk === parent.sk ? Promise.reject(new Error('killed')) : write(key, change),
    );
  await step();
  dying.mockRestore();
  await label(undefined);
  expect(await wakesParent()).toBe(true);
});

test('a set hears once that another has taken its app, though that one died, and again when the app has gone', async () => {
  const createSet = async () => {
    const set = argo('ApplicationSet', uniqueName(), { generators: [{ list: { elements: [] } }], template: {} });
    return (await putObject(runtime, { ...idOfApp(set), kind: set.kind }, () => set)).item;
  };
  const [old, heir] = [await createSet(), await createSet()];
  const { item, object } = await createApp({}, { owner: ownerName(old) });
  const notes = async () => stepOf(item).then(async () => (await readNotes(runtime, old, 1))[0].count);
  const before = await notes();
  await putObject(runtime, idOfApp(object), (app) => app, { owner: ownerName(heir) });
  expect([await notes(), await notes()]).toEqual([before + 1, before + 1]);
  await deleteObject(runtime, idOfApp(object));
  expect(await notes()).toBe(before + 2);
});

test('an edit that is sent twice is made once', async () => {
  const { object } = await createApp();
  loseAnswer('updateAndRead');
  const info = { name: 'owner', value: 'shop' };
  const addInfo = (app) => ({ ...app, spec: { ...app.spec, info: [...(app.spec.info ?? []), info] } });
  expect((await changeApplication(runtime, object, addInfo)).object.spec.info).toEqual([info]);
  expect((await stored(object)).spec.info).toEqual([info]);
});

test("the SDK doesn't send a step's write again once its lease has gone", async () => {
  const { item } = await createApp();
  const lease = await leaseOn(item);
  const metadata = { name: uniqueName(), namespace: 'argocd' };
  observe.mockImplementation((_, { action }) => {
    if (action !== 'UpdateItem') return;
    observe.mockReset();
    lease.abandon();
    throw new AwsError('InternalServerError', 'try again', 500);
  });
  // By another spelling of its address, the table is reached over HTTP.
  const overHttp = createRuntime({ ...standIns.variables, DRIFTLESS_AWS_ENDPOINT: `${standIns.endpoint}/` });
  await expect(createApp({ metadata }, { guard: () => lease.assertHeld() }, overHttp)).rejects.toThrow(LeaseLost);
  expect(await findObject(runtime, idOfApp({ metadata }))).toBeUndefined();
  await createApp({ metadata });
});

test("a worker that has lost its lease doesn't bring back an autonomous cluster's app", async () => {
  const lease = await leaseOn((await createApp()).item);
  const step = { runtime, config: await currentConfig(runtime), agent: { name: 'edge' }, conditions: [] };
  const live = argo('Application', 'web', { source: { repoURL: 'https://git.example.com/apps' } });
  lease.abandon();
  const late = replicateApplication({ ...step, guard: () => lease.assertHeld() }, 'web', live);
  await expect(late).rejects.toThrow(LeaseLost);
  expect(await findObject(runtime, { kind: 'Application', namespace: 'edge', name: 'web' })).toBeUndefined();
});

test("a worker isn't sure of a lease that its own late write may shorten", async () => {
  const { item } = await createApp();
  const [lease, start] = [await leaseOn(item), Date.now()];
  const clock = vi.spyOn(Date, 'now').mockReturnValue(start);
  const [sent, landed, answered] = Array.from({ length: 3 }, () => Promise.withResolvers());
  const write = runtime.table.update.bind(runtime.table);
  vi.spyOn(runtime.table, 'update').mockImplementationOnce(async (...args) => {
    await sent.promise;
    landed.resolve(await write(...args));
    return answered.promise;
  });
  const late = lease.save({});
  clock.mockReturnValue(start + 12_000);
  await lease.save({});
  sent.resolve();
  await landed.promise;

  clock.mockReturnValue(start + 21_000);
  const successor = await leaseOn(item);
  expect(successor).toBeInstanceOf(Lease);
  expect(() => lease.assertHeld()).toThrow(LeaseLost);
  answered.resolve(true);
  await late;
  for (const held of [lease, successor]) held.abandon();
});

test("a custom resource's controller gets its time, also from a sync that didn't write it", async () => {
  const { object: app } = await createApp();
  const manifest = gadget('example.com', 'new', { spec: {} });
  const object = { ...manifest, metadata: { name: 'new', uid: '1', generation: 1, resourceVersion: '7' } };
  // The object is there already, as when the answer to the first write was lost.
  const step = {
    ...open({ app, client: { missing: 'has no cluster' } }),
    live: { fetch: async () => object, set() {} },
    target: { apply: async () => ({ object, warnings: [] }) },
  };
  const clock = vi.spyOn(Date, 'now');
  const settleMsAt = async (now) => {
    clock.mockReturnValue(now);
    return (await applyResource(step, { ref: refOf(manifest), manifest, hidden: [], secrets: [] }, {}, {})).settleMs;
  };
  expect([await settleMsAt(1000), await settleMsAt(1500), await settleMsAt(3000)]).toEqual([2000, 1500, undefined]);
});

test('a commit that a slow check has dated too early is dated again, once', () => {
  const early = { revision: 'b', at: 1000 };
  const again = withRevision({ listed: early, checked: early }, 'b', 5000);
  expect(again.checked.at).toBe(5000);
  expect(withRevision(again, 'b', 9000)).toEqual(again);
  expect(withRevision({ listed: early, checked: { revision: 'a', at: 0 } }, 'b', 5000).checked.revision).toBe('a');
});

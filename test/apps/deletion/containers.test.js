import { describe, expect, test } from 'vitest';
import { eventually, uniqueName, useDriftless } from '../../rig/driftless.js';
import { startFront } from '../../rig/front.js';
import {
  AUTOMATED,
  annotated,
  argo,
  configMap,
  deployment,
  gadget,
  gadgets,
  hook,
  IN_CLUSTER,
  inWave,
  job,
  namespace,
  secret,
  within,
  withOptions,
} from '../../rig/manifests.js';
import { claim, familiesIn, resultOf } from './rig.js';

const world = useDriftless();
const family = familiesIn(world);
const phaseOf = async (name) => (await world.cluster.get(namespace(name)))?.status.phase;
const into = (name) => ({ destination: { server: IN_CLUSTER, namespace: name } });

describe.concurrent('a Namespace', () => {
  test('that Git drops stays while another app deploys into it, and is pruned after that', async () => {
    const shared = uniqueName();
    const apps = await family({
      'a/x.yaml': configMap('a'),
      'a/ns.yaml': namespace(shared),
      'b/data.yaml': claim('data'),
    });
    const a = await apps.create('a');
    await a.settled();
    await (await apps.create('b', 'b', into(shared))).settled();
    await apps.push({ 'a/ns.yaml': null });
    expect(await a.condition('WaitingToPrune')).toBe(
      `Not pruning Namespace ${shared} yet: application ${apps.id}-b uses it`,
    );
    expect(await phaseOf(shared)).toBe('Active');
    await apps.remove('b');
    await eventually(async () => expect(await phaseOf(shared)).not.toBe('Active'));
  });

  test.each([
    ['its own kept claim', (name) => [within(name, withOptions('Delete=false', claim('data')))], undefined],
    [
      "a claim that Helm's policy keeps, made by nobody's manifest",
      () => [],
      annotated(claim('data'), { 'helm.sh/resource-policy': 'keep' }),
    ],
  ])('that holds %s outlives its app, as the dialog says', async (_, manifestsOf, other) => {
    const own = uniqueName();
    const apps = await family({ 'a/all.yaml': [namespace(own), within(own, configMap('a')), ...manifestsOf(own)] });
    await (await apps.create('a')).settled();
    if (other) await world.cluster.create(within(own, other));
    expect(await apps.removals('a', 'delete')).toMatchObject({
      [own]: expect.stringMatching(/^it holds PersistentVolumeClaim/),
      a: undefined,
    });
    await apps.remove('a');
    await apps.gone('a');
    expect([await phaseOf(own), await apps.live(within(own, configMap('a')))]).toEqual(['Active', undefined]);
  });

  test('and a CRD that are hooks are applied in place, whatever their delete policy', async () => {
    const [own, group] = [uniqueName(), `${uniqueName()}.example.test`];
    const helmHook = (object) =>
      annotated(object, {
        'helm.sh/hook': 'pre-install',
        'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded',
      });
    const app = await world.app([helmHook(namespace(own)), helmHook(gadgets(group)), configMap('a')]);
    await app.sync();
    const { uid } = (await world.cluster.create(within(own, gadget(group, 'precious')))).metadata;
    await app.sync();
    expect([await phaseOf(own), (await app.live(within(own, gadget(group, 'precious')))).metadata.uid]).toEqual([
      'Active',
      uid,
    ]);
  });
});

describe.concurrent('the lists that a person confirms', () => {
  test('leave out a Namespace that is still used, a hook, and what the project protects', async () => {
    const own = uniqueName();
    const apps = await family({
      'a/stays.yaml': [within(own, configMap('stays')), hook('PreSync', job('migrate'))],
      'a/goes.yaml': [
        namespace(own),
        configMap('goes'),
        secret('protected', { a: 'b' }),
        withOptions('Prune=false', configMap('marked')),
      ],
    });
    const project = argo('AppProject', apps.id, {
      sourceRepos: ['*'],
      destinations: [{ server: '*', namespace: '*' }],
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
    });
    await world.control.create(project);
    const app = await apps.create('a', 'a', { project: apps.id, syncPolicy: {} });
    await app.sync();
    await world.control.patch(project, { spec: { namespaceResourceBlacklist: [{ group: '', kind: 'Secret' }] } });
    await app.commit({ 'a/goes.yaml': null });
    expect(await apps.removals('a', 'sync')).toEqual({
      [own]: 'the application still uses it',
      goes: undefined,
      marked: 'Prune=false',
      protected: expect.stringMatching(/not permitted/),
    });
    expect(await apps.removals('a', 'delete')).toMatchObject({
      marked: undefined,
      protected: expect.stringMatching(/not permitted/),
    });
  });
});

describe.concurrent('Force', () => {
  test('for a whole sync spares a claim that is marked to be kept', async () => {
    const data = (storageClassName) => withOptions('Delete=false', claim('data', { storageClassName }));
    const app = await world.app([data('slow')]);
    await app.sync();
    const { uid } = (await app.live(data())).metadata;
    await app.commit([data('fast')]);
    const state = await app.attempt({ strategy: { hook: { force: true } } });
    expect(resultOf(state, 'data').message).toMatch(/Force does not delete it: Delete=false$/);
    expect((await app.live(data())).metadata).toMatchObject({ uid });
  });
});

describe.concurrent('a deletion ends', () => {
  test('with its own Namespace, after its PostDelete hook has run there', async () => {
    const own = uniqueName();
    const sweep = hook('PostDelete', job('sweep', 'example/held'));
    const apps = await family({ 'a/all.yaml': [namespace(own), configMap('a'), sweep] });
    await (await apps.create('a', 'a', into(own))).settled();
    await apps.remove('a');
    await apps.appears(within(own, sweep));
    expect(await phaseOf(own)).toBe('Active');
    await world.cluster.release(own);
    await apps.gone('a');
    expect(await phaseOf(own)).toBeUndefined();
  });

  test('without its hooks if it was never synced', async () => {
    const wipe = hook('PreDelete', job('wipe', 'example/held'));
    const apps = await family({ 'a/all.yaml': [configMap('a'), wipe] });
    await (await apps.create('a', 'a', { syncPolicy: {} })).until(({ sync }) => sync.status === 'OutOfSync');
    await apps.remove('a');
    await apps.gone('a');
    expect(await apps.live(wipe)).toBeUndefined();
  });

  test("when its hooks' namespace has gone", async () => {
    const apps = await family({ 'a/all.yaml': [configMap('a'), hook('PreDelete', job('wipe'))] });
    await (await apps.create('a', 'a', { syncPolicy: {} })).sync();
    await world.cluster.remove(namespace(apps.id));
    await apps.remove('a');
    await apps.gone('a');
    expect(await apps.live(job('wipe'))).toBeUndefined();
  });

  test('with its hooks run in the order of their waves', async () => {
    const [backUp, wipe] = [inWave(1, job('z-back-up', 'example/held')), inWave(2, job('a-wipe'))].map((one) =>
      hook('PreDelete', one),
    );
    const apps = await family({ 'a/all.yaml': [configMap('a'), wipe, backUp] });
    const app = await apps.create('a');
    await app.settled();
    await apps.remove('a');
    await app.until(({ health }) => /z-back-up/.test(health.message));
    expect(await apps.live(wipe)).toBeUndefined();
    await apps.release();
    await apps.gone('a');
    expect(await apps.live(wipe)).toBeDefined();
  });

  test('for a root with a project, a cluster, a Namespace and the apps that need them, and nothing is left', async ({
    onTestFinished,
  }) => {
    const front = await startFront(world.cluster);
    onTestFinished(front.stop);
    const name = uniqueName();
    const project = inWave(
      5,
      argo('AppProject', name, { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] }),
    );
    const cluster = inWave(5, within('argocd', front.secret(name)));
    const apps = await family(({ manifest }) => ({
      'web/a.yaml': deployment('web'),
      'apps/all.yaml': [
        project,
        cluster,
        namespace(name),
        inWave(5, manifest('web', 'web', { project: name, destination: { name, namespace: name } })),
      ],
    }));
    await (await apps.create('root', 'apps')).settled();
    expect(Object.values(await apps.removals('root', 'delete')).filter(Boolean)).toEqual([]);
    await apps.remove('root');
    await apps.gone('root');
    const left = [
      apps.live(within(name, deployment('web'))),
      phaseOf(name),
      ...[project, cluster, apps.manifest('web')].map(world.control.get),
    ];
    expect((await Promise.all(left)).filter(Boolean)).toEqual([]);
  });

  test("before its cluster's Secret, where one commit drops them from different parents", async ({
    onTestFinished,
  }) => {
    const front = await startFront(world.cluster);
    onTestFinished(front.stop);
    const name = uniqueName();
    const cluster = within('argocd', front.secret(name));
    const apps = await family(({ id, manifest }) => ({
      'web/a.yaml': withOptions('Delete=confirm', configMap('web')),
      'team/web.yaml': manifest('web', 'web', { destination: { name, namespace: id } }),
      'team/a.yaml': configMap('team'),
      'infra/cluster.yaml': cluster,
      'infra/a.yaml': configMap('infra'),
    }));
    const infra = await apps.create('infra');
    await infra.settled();
    await (await apps.create('team')).settled();
    await apps.push({ 'team/web.yaml': null, 'infra/cluster.yaml': null });
    await apps.app('web').until(({ health }) => /confirmation/.test(health.message));
    await infra.until((status) => JSON.stringify(status).includes(`deletion of application ${apps.id}-web`));
    const approval = { 'argocd.argoproj.io/deletion-approved': new Date(Date.now() + 1000).toISOString() };
    await apps.app('web').update({ metadata: { annotations: approval } });
    await apps.vanishes(configMap('web'));
    await eventually(async () => expect(await world.control.get(cluster)).toBeUndefined());
  });
});

test('a workload in the control namespace gets what it mounts, healed and pruned, and nothing else is copied', async () => {
  const name = uniqueName();
  const [mounted, token, other] = [
    configMap(`${name}-mounted`),
    secret(`${name}-token`, { a: 'b' }),
    configMap(`${name}-other`),
  ];
  const workload = deployment(name, {
    envFrom: [{ configMapRef: { name: mounted.metadata.name } }, { secretRef: { name: token.metadata.name } }],
  });
  const syncPolicy = { ...AUTOMATED, syncOptions: ['CreateNamespace=true'] };
  const app = await world.app([mounted, token, other, workload], { destination: { namespace: 'argocd' }, syncPolicy });
  await app.settled();
  expect((await Promise.all([mounted, token, other].map(app.live))).map((live) => live?.data)).toEqual([
    mounted.data,
    { a: btoa('b') },
    undefined,
  ]);
  expect(await world.control.get(mounted)).toBeDefined();

  await app.edit(mounted, { data: { colour: 'red' } });
  await expect.poll(async () => (await app.live(mounted)).data).toEqual(mounted.data);
  await world.cluster.create(within('argocd', other));
  await app.push([token, deployment(name, { envFrom: [{ secretRef: { name: token.metadata.name } }] })]);
  await app.vanishes(mounted);
  await expect.poll(() => world.control.get(other)).toBeUndefined();
  expect(await app.live(other)).toBeDefined();
});

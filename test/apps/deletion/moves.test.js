import { describe, expect, test } from 'vitest';
import { SET_REFRESH } from '../../../core/base/model/application-set.ts';
import { itemKey } from '../../../core/control/objects/identity.ts';
import { BY_FOLDER, folders, setsIn } from '../../features/sets/rig.js';
import { eventually, useDriftless } from '../../rig/driftless.js';
import { argo, configMap, deployment, hook, IN_CLUSTER, job, service, withOptions } from '../../rig/manifests.js';
import { claim, familiesIn, resultOf } from './rig.js';

const world = useDriftless();
const family = familiesIn(world);
const BROKEN = 'apiVersion: v1\nkind: ConfigMap\nmetadata: [';
const data = claim('data');
const atHead = (app) =>
  app.until(({ sync }, operation) => !operation && sync.status === 'Synced' && sync.revision === app.repo.head);

describe.concurrent('what another app wants', () => {
  async function twoApps(second) {
    const apps = await family({ 'a/x.yaml': configMap('a'), 'a/data.yaml': data, 'b/x.yaml': configMap('b') });
    const [a, b] = [await apps.create('a'), await apps.create('b', 'b', second)];
    await Promise.all([a.settled(), b.until(({ sync }) => sync.status)]);
    return { apps, a, b, uid: await apps.uidOf(data) };
  }
  const MOVE = { 'a/data.yaml': null, 'b/data.yaml': data };

  test('is handed over when one commit moves it, and is pruned by its heir later', async () => {
    const { apps, a, b, uid } = await twoApps();
    await apps.push(MOVE);
    await Promise.all([a, b].map(atHead));
    expect([await apps.uidOf(data), await apps.ownerOf(data)]).toEqual([uid, 'b']);
    await apps.push({ 'b/data.yaml': null });
    await apps.vanishes(data);
  });

  test('is handed over when only the first app has heard of the commit, and the heir is synced by hand', async () => {
    const { apps, a, uid } = await twoApps({ syncPolicy: {} });
    await a.commit(MOVE);
    const { operationState } = await atHead(a);
    expect(resultOf(operationState, 'data').message).toBe(`ignored (handed over to application ${apps.id}-b)`);
    expect([await apps.uidOf(data), await apps.ownerOf(data)]).toEqual([uid, 'b']);
  });

  test('is not pruned while the commit has broken the other app, and the rest is deployed', async () => {
    const { apps, a, b, uid } = await twoApps();
    await apps.push({ ...MOVE, 'b/x.yaml': BROKEN, 'a/y.yaml': configMap('y') });
    expect(await a.condition('WaitingToPrune')).toMatch(/Claim .*\/data yet: application .*-b can't be rendered/);
    expect(await a.live(configMap('y'))).toBeDefined();
    await apps.push({ 'b/x.yaml': configMap('b') });
    await Promise.all([a, b].map(atHead));
    expect([await apps.uidOf(data), await apps.ownerOf(data)]).toEqual([uid, 'b']);
  });

  test('is not pruned when it has moved on, and only the app that it has left has heard of that', async () => {
    const { apps, a, b, uid } = await twoApps();
    await apps.push({ 'c/x.yaml': configMap('c') });
    await (await apps.create('c')).settled();
    await apps.push({ ...MOVE, 'b/x.yaml': BROKEN });
    await a.condition('WaitingToPrune');
    await apps.repo.commit({ 'b/x.yaml': configMap('b'), 'b/data.yaml': null, 'c/data.yaml': data });
    await b.refresh();
    await a.until(({ sync }, operation) => !operation && sync.status === 'Synced');
    expect([await apps.uidOf(data), await apps.ownerOf(data)]).toEqual([uid, 'c']);
  });

  test('a prune that was put off runs once nobody turns out to want the object, with no hook and no self-heal', async () => {
    const migration = hook('PreSync', job('migrate'));
    const apps = await family({
      'a/x.yaml': [configMap('a'), migration],
      'a/data.yaml': data,
      'b/x.yaml': configMap('b'),
    });
    const [a, b] = [
      await apps.create('a', 'a', { syncPolicy: { automated: { prune: true } } }),
      await apps.create('b'),
    ];
    await Promise.all([a.settled(), b.settled()]);
    await apps.push({ 'a/data.yaml': null, 'b/x.yaml': BROKEN });
    await a.condition('WaitingToPrune');
    const ran = await apps.uidOf(migration);
    await apps.push({ 'b/x.yaml': configMap('b') });
    await apps.vanishes(data);
    expect(await apps.uidOf(migration)).toBe(ran);
  });

  test('is not handed to an app whose project forbids it', async () => {
    const apps = await family({ 'a/x.yaml': configMap('a'), 'a/data.yaml': data, 'b/x.yaml': configMap('b') });
    const rules = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
    await world.control.create(
      argo('AppProject', apps.id, { ...rules, namespaceResourceBlacklist: [{ group: '', kind: data.kind }] }),
    );
    const both = [await apps.create('a'), await apps.create('b', 'b', { project: apps.id })];
    await Promise.all(both.map((app) => app.settled()));
    await apps.push(MOVE);
    await apps.vanishes(data);
    expect(await apps.live(configMap('a'))).toBeDefined();
  });

  test('outlives the deletion of its owner, as the dialog says', async () => {
    const { apps, b, uid } = await twoApps({ syncPolicy: {} });
    await b.commit({ 'b/data.yaml': data });
    expect(await apps.removals('a', 'delete')).toEqual({ a: undefined, data: `application ${b.name} takes it over` });
    await apps.remove('a');
    await apps.gone('a');
    expect([await apps.uidOf(data), await apps.ownerOf(data), await apps.live(configMap('a'))]).toEqual([
      uid,
      'b',
      undefined,
    ]);
  });
});

describe.concurrent('parents and sets', () => {
  async function withRoot(filesOf) {
    const apps = await family(filesOf);
    const root = await apps.create('root', 'apps');
    await root.settled();
    return { apps, root, uid: await apps.uidOf(data) };
  }

  test('a renamed child keeps its objects, and its delete hooks do not run', async () => {
    const wipe = hook('PreDelete', job('wipe'));
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'db/all.yaml': [data, wipe],
      'apps/db.yaml': manifest('db', 'db'),
    }));
    await apps.push({ 'apps/db.yaml': apps.manifest('database', 'db') });
    await apps.gone('db');
    await atHead(root);
    expect([await apps.uidOf(data), await apps.ownerOf(data), await apps.live(wipe)]).toEqual([
      uid,
      'database',
      undefined,
    ]);
  });

  test('a renamed parent keeps its children and what they deploy', async () => {
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'db/data.yaml': data,
      'team/db.yaml': manifest('db', 'db'),
      'apps/team.yaml': manifest('team', 'team'),
    }));
    const child = (await apps.app('db').get()).metadata.uid;
    await apps.push({ 'apps/team.yaml': apps.manifest('squad', 'team') });
    await apps.gone('team');
    await atHead(root);
    expect([await apps.uidOf(data), (await apps.app('db').get()).metadata.uid]).toEqual([uid, child]);
  });

  test('a child does not prune by its old spec while its parent, synced by hand, has yet to change it', async () => {
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'old/a.yaml': configMap('a'),
      'old/data.yaml': data,
      'apps/db.yaml': manifest('db', 'old'),
    }));
    await root.update({ spec: { syncPolicy: null } });
    await apps.push({
      'old/data.yaml': null,
      'new/all.yaml': [configMap('a'), data],
      'apps/db.yaml': apps.manifest('db', 'new'),
    });
    expect(await apps.app('db').condition('WaitingToPrune')).toMatch(/-root has yet to apply its applications/);
    await root.sync();
    await apps.app('db').until(({ sync }) => sync.status === 'Synced' && sync.comparedTo.source.path === 'new');
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test('a child keeps what the commit drops if the same commit turns its pruning off', async () => {
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'db/a.yaml': configMap('a'),
      'db/data.yaml': data,
      'apps/db.yaml': manifest('db', 'db'),
    }));
    await apps.push({
      'db/data.yaml': null,
      'apps/db.yaml': apps.manifest('db', 'db', { syncPolicy: { automated: {} } }),
    });
    await root.until(
      ({ operationState }) => operationState.syncResult?.revision === root.repo.head && operationState.finishedAt,
    );
    await apps.app('db').until(({ sync }, operation) => !operation && sync.revision === root.repo.head);
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test('a paused child loses nothing when its parent drops it and takes it back', async () => {
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'db/data.yaml': data,
      'apps/db.yaml': manifest('db', 'db'),
      'apps/a.yaml': configMap('a'),
    }));
    const names = [apps.app('db').name];
    await world.api.post('/api/v1/pause', { names });
    await apps.push({ 'apps/db.yaml': null });
    expect(await root.condition('WaitingToPrune')).toMatch(/-db is paused/);
    await apps.push({ 'apps/db.yaml': apps.manifest('db', 'db') });
    await atHead(root);
    await world.api.post('/api/v1/resume', { names });
    await apps.app('db').refresh();
    expect(await apps.uidOf(data)).toBe(uid);
  });

  const setOf = ({ id, manifest }, name, project = 'default') =>
    argo('ApplicationSet', `${id}-${name}`, {
      generators: [{ list: { elements: [{ name: `${id}-db` }] } }],
      template: { metadata: { name: '{{name}}' }, spec: manifest('db', 'db', { project }).spec },
    });
  const OWNERS = {
    parent: (apps) => apps.manifest('db', 'db'),
    set: (apps) => setOf(apps, 'old'),
    'renamed set': (apps) => setOf(apps, 'new'),
  };
  const identityOf = async (apps) => {
    const { uid, deletionTimestamp, ownerReferences } = (await apps.app('db').get()).metadata;
    return { uid, deletionTimestamp, set: ownerReferences?.map(({ name }) => name.split('-').at(-1)).join() };
  };

  test.each([
    ['parent', 'set', 'old'],
    ['set', 'parent', undefined],
    ['set', 'renamed set', 'new'],
  ])('an app that moves from a %s to a %s stays the same app, with the same claim', async (from, to, set) => {
    const { apps, root, uid } = await withRoot((one) => ({ 'db/data.yaml': data, 'apps/db.yaml': OWNERS[from](one) }));
    await apps.app('db').settled();
    const [before, claimUid] = [await identityOf(apps), uid ?? (await apps.uidOf(data))];
    await apps.push({ 'apps/db.yaml': OWNERS[to](apps) });
    await atHead(root);
    await eventually(async () => expect(await identityOf(apps)).toEqual({ ...before, set }));
    expect(await apps.uidOf(data)).toBe(claimUid);
  });

  test('a set that lost an app to its successor gets it back when a revert drops the successor', async () => {
    const { apps, root } = await withRoot((one) => ({ 'db/data.yaml': data, 'apps/db.yaml': OWNERS.set(one) }));
    await apps.app('db').settled();
    const [before, uid, old] = [await identityOf(apps), await apps.uidOf(data), OWNERS.set(apps)];
    await root.update({ spec: { syncPolicy: { automated: { prune: false } } } });
    await apps.push({ 'apps/db.yaml': OWNERS['renamed set'](apps) });
    await eventually(async () => expect(await identityOf(apps)).toEqual({ ...before, set: 'new' }));
    await eventually(async () =>
      expect((await world.control.get(old)).status.conditions[0].message).toMatch(/does not belong to this set/),
    );

    await apps.push({ 'apps/db.yaml': old });
    await root.until(({ sync }, operation) => !operation && sync.revision === root.repo.head);
    await root.sync({ prune: true });
    await eventually(async () => expect(await identityOf(apps)).toEqual(before));
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test("a set that Git has dropped doesn't take an app from its successor, though that is dropped too", async () => {
    const { apps, root } = await withRoot((one) => ({
      'db/data.yaml': data,
      'apps/a.yaml': configMap('a'),
      'apps/db.yaml': OWNERS.set(one),
    }));
    await apps.app('db').settled();
    await root.update({ spec: { syncPolicy: { automated: { prune: false } } } });
    await apps.push({ 'apps/db.yaml': OWNERS['renamed set'](apps) });
    await eventually(async () => expect((await identityOf(apps)).set).toBe('new'));
    await root.commit({ 'apps/db.yaml': null });

    const old = OWNERS.set(apps);
    const { generation } = (await apps.app('db').get()).metadata;
    await world.control.patch(old, { spec: { template: { spec: { revisionHistoryLimit: 3 } } } });
    await eventually(async () => {
      const item = await world.runtime().table.get(itemKey({ kind: old.kind, namespace: 'argocd', ...old.metadata }));
      expect(item.reconcileDueAt).toBeGreaterThan(Date.now() + 60_000);
    });
    expect((await apps.app('db').get()).metadata.generation).toBe(generation);
    expect((await identityOf(apps)).set).toBe('new');
  });

  test('a set renamed twice and then back keeps its claim', async () => {
    const { apps, root } = await withRoot((one) => ({ 'db/data.yaml': data, 'apps/db.yaml': OWNERS.set(one) }));
    await apps.app('db').settled();
    const [before, uid] = [await identityOf(apps), await apps.uidOf(data)];
    for (const name of ['new', 'third', 'old']) {
      await apps.push({ 'apps/db.yaml': setOf(apps, name) });
      await atHead(root);
      await eventually(async () => expect(await identityOf(apps)).toEqual({ ...before, set: name }));
    }
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test('a set renamed under a parent that a person syncs with prune keeps its claim', async () => {
    const { apps, root } = await withRoot((one) => ({ 'db/data.yaml': data, 'apps/db.yaml': OWNERS.set(one) }));
    await apps.app('db').settled();
    const [before, uid] = [await identityOf(apps), await apps.uidOf(data)];
    await root.update({ spec: { syncPolicy: null } });
    await root.commit({ 'apps/db.yaml': setOf(apps, 'new') });
    await root.sync({ prune: true });
    await eventually(async () => expect(await world.control.get(setOf(apps, 'old'))).toBeUndefined());
    expect(await identityOf(apps)).toEqual({ ...before, set: 'new' });
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test('a revert takes back the deletion of a child, and of its own children', async () => {
    const guarded = withOptions('Delete=confirm', data);
    const { apps, root, uid } = await withRoot(({ manifest }) => ({
      'db/data.yaml': guarded,
      'team/db.yaml': manifest('db', 'db'),
      'apps/team.yaml': manifest('team', 'team'),
      'apps/a.yaml': configMap('a'),
    }));
    const before = await identityOf(apps);
    await apps.push({ 'apps/team.yaml': null });
    await apps.app('db').until(({ health }) => /confirmation/.test(health.message));
    await apps.push({ 'apps/team.yaml': apps.manifest('team', 'team') });
    await atHead(root);
    await eventually(async () => expect(await identityOf(apps)).toEqual(before));
    await apps.app('db').settled();
    expect(await apps.uidOf(data)).toBe(uid);
  });

  test("a person's deletion of a child is not taken back, whatever is written on it", async () => {
    const { apps, root } = await withRoot(({ manifest }) => ({
      'db/data.yaml': withOptions('Delete=confirm', data),
      'apps/db.yaml': manifest('db', 'db'),
    }));
    await apps.remove('db');
    await apps.app('db').update({ metadata: { annotations: { 'driftless/dropped-at': '2026-01-01T00:00:00Z' } } });
    await root.refresh();
    const { annotations, deletionTimestamp } = (await apps.app('db').get()).metadata;
    expect([annotations['driftless/dropped-at'], deletionTimestamp]).toEqual([undefined, expect.any(String)]);
  });

  test('a set makes an app anew that a person was deleting when the set came to generate it', async () => {
    const { apps } = await withRoot((one) => ({
      'db/data.yaml': withOptions('Delete=confirm', data),
      'apps/db.yaml': OWNERS.set(one),
    }));
    await apps.app('db').settled();
    await apps.remove('db');
    const renamed = OWNERS['renamed set'](apps);
    await apps.push({ 'apps/db.yaml': renamed });
    await eventually(async () =>
      expect((await world.control.get(renamed)).status.conditions[0].message).toMatch(/will be made anew/),
    );
    const approval = { 'argocd.argoproj.io/deletion-approved': new Date(Date.now() + 1000).toISOString() };
    await apps.app('db').update({ metadata: { annotations: approval } });
    await eventually(async () => {
      await world.control.patch(renamed, { metadata: { annotations: { [SET_REFRESH]: 'true' } } });
      expect(await identityOf(apps)).toMatchObject({ deletionTimestamp: undefined, set: 'new' });
    });
  });

  test('a child whose project never came goes with its parent, but an app that has deployed needs its project', async () => {
    const apps = await family(({ id, manifest }) => ({
      'db/data.yaml': data,
      'apps/db.yaml': manifest('db', 'db', { project: `${id}-never` }),
    }));
    await apps.create('root', 'apps', { destination: { server: IN_CLUSTER, namespace: 'argocd' } });
    await apps.app('db').condition('InvalidSpecError');
    await apps.remove('root');
    await Promise.all(['db', 'root'].map(apps.gone));

    const db = await apps.create('db');
    await db.settled();
    await db.update({ spec: { project: `${apps.id}-never` } });
    await apps.remove('db');
    expect(await db.condition('DeletionError')).toMatch(/does not exist/);
  });

  test('two parents that each drop a child, with its folder, do not wait for each other', async () => {
    const { apps } = await withRoot(({ manifest }) => ({
      ...Object.fromEntries(
        ['a', 'b'].flatMap((name) => [
          [`${name}/x.yaml`, configMap(name)],
          [`team-${name}/child.yaml`, manifest(name, name)],
          [`team-${name}/x.yaml`, configMap(`team-${name}`)],
          [`apps/${name}.yaml`, manifest(`team-${name}`, `team-${name}`)],
        ]),
      ),
    }));
    await apps.push({ a: null, b: null, 'team-a/child.yaml': null, 'team-b/child.yaml': null });
    await Promise.all(['a', 'b'].map(apps.gone));
    expect([await apps.live(configMap('a')), await apps.live(configMap('b'))]).toEqual([undefined, undefined]);
  });

  test("a set's renamed folder keeps its claim, and one that goes takes it along", async () => {
    const set = await setsIn(world).deploying(
      { 'apps/db/data.yaml': data, 'apps/web/a.yaml': configMap('a') },
      folders,
      BY_FOLDER,
    );
    await set.has('db', 'web');
    const { uid } = (await set.app('db').appears(data)).metadata;
    await set.repo.commit({ 'apps/db/data.yaml': null, 'apps/database/data.yaml': data });
    await world.deliver(set.repo);
    await set.has('database', 'web');
    await set.app('database').settled();
    expect((await set.app('database').live(data)).metadata.uid).toBe(uid);

    await set.repo.commit({ 'apps/database/data.yaml': null });
    await world.deliver(set.repo);
    await set.has('web');
    expect(await set.app('web').live(data)).toBeUndefined();
  });
});

describe.concurrent('a replacement', () => {
  test.each([
    ['is invalid', [deployment('new', { replicas: -1 })]],
    [
      'is invalid in a namespace that the sync makes',
      [
        { ...deployment('new', { replicas: -1 }), metadata: { name: 'new', namespace: 'made-later' } },
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'made-later' } },
      ],
    ],
  ])('that %s leaves the old object', async (_, manifests) => {
    const app = await world.app([deployment('old')]);
    await app.sync();
    await app.commit(manifests);
    expect((await app.attempt({ prune: true })).phase).toBe('Failed');
    expect((await app.live(deployment('old'))).metadata.deletionTimestamp).toBeUndefined();
  });

  test("that needs the old object's port comes after the prune", async () => {
    const exposed = (name) => ({
      ...service(name),
      spec: { type: 'NodePort', ports: [{ port: 80, nodePort: 31777 }] },
    });
    const app = await world.app([exposed('old')]);
    await app.sync();
    await app.commit([exposed('new')]);
    await app.sync({ prune: true, syncOptions: { items: ['PrunePropagationPolicy=background'] } });
    expect(await app.live(exposed('new'))).toBeDefined();
  });
});

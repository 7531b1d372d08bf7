import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { watchShard } from '../../../core/apps/drift/shard.ts';
import { needsSuccessor, watcherKey } from '../../../core/apps/drift/watcher.ts';
import { eventually, uniqueName, useDriftless } from '../../rig/driftless.js';
import { AUTOMATED, annotated, configMap, deployment, gadget, gadgets, secret, within } from '../../rig/manifests.js';

const colourIs = (app, colour) =>
  eventually(async () => expect((await app.live(configMap('a'))).data.colour).toBe(colour));

describe.each([
  ['watch', { tickSeconds: 600 }],
  ['poll', { tickSeconds: 1 }],
])('with drift: %s', (mode, options) => {
  const world = useDriftless({ variables: { DRIFTLESS_DRIFT: mode }, ...options });

  function register(name, bearerToken, fields) {
    const { server, caData } = world.cluster;
    const config = JSON.stringify({ bearerToken, tlsClientConfig: { caData } });
    return world.control.create({
      ...secret(name, { name, server, config, ...fields }),
      metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
    });
  }

  test.concurrent('self-heal reverts an edit and restores a deletion, with no history', async () => {
    const app = await world.app([configMap('a'), configMap('b')], { syncPolicy: AUTOMATED });
    await app.settled();
    await app.edit(configMap('a'), { data: { colour: 'by hand' } });
    await colourIs(app, 'blue');
    await world.cluster.remove(within(app.name, configMap('b')));
    await app.appears(configMap('b'));
    expect((await app.settled()).history).toHaveLength(1);
  });

  test.concurrent('without self-heal, drift is shown and left', async () => {
    const app = await world.app([configMap('a')], { syncPolicy: { automated: {} } });
    await app.settled();
    await app.edit(configMap('a'), { data: { colour: 'by hand' } });
    await app.until(({ sync }) => sync.status === 'OutOfSync');
    await app.refresh();
    await colourIs(app, 'by hand');
  });

  test.concurrent("health follows a new kind's status", async () => {
    const group = `${uniqueName()}.example.com`;
    const app = await world.app([gadgets(group), gadget(group, 'one'), deployment('web')], { syncPolicy: AUTOMATED });
    await app.settled();
    await app.edit(gadget(group, 'one'), {
      status: { conditions: [{ type: 'Stalled', status: 'True', message: 'jammed' }] },
    });
    await app.until(({ health }) => health.status === 'Degraded');
  });

  test.concurrent("an object that turns up with the app's tracking id is found", async () => {
    const app = await world.app([configMap('a')]);
    await app.sync();
    await world.cluster.create(
      within(app.name, annotated(configMap('stray'), { 'tracking-id': `${app.name}:/ConfigMap:${app.name}/stray` })),
    );
    expect((await app.until(({ sync }) => sync.status === 'OutOfSync')).resources[1]).toMatchObject({
      name: 'stray',
      requiresPruning: true,
    });
  });

  test.concurrent('credentials that are limited to one namespace see drift there', async () => {
    const app = await world.app([configMap('a')]);
    await app.kubectl('create serviceaccount deployer');
    await app.kubectl('create role deployer --verb=* --resource=configmaps');
    await app.kubectl(`create rolebinding deployer --role=deployer --serviceaccount=${app.name}:deployer`);
    await register(app.name, (await app.kubectl('create token deployer')).trim());
    await app.update({ spec: { destination: { server: null, name: app.name }, syncPolicy: AUTOMATED } });
    await app.settled();
    await app.edit(configMap('a'), { data: { colour: 'by hand' } });
    await colourIs(app, 'blue');

    await app.commit([configMap('a'), secret('forbidden', {})]);
    expect(await app.condition('ComparisonError')).toMatch(/secrets "forbidden" is forbidden/);
    expect((await app.status()).sync.status).toBe('Unknown');
  });

  test.concurrent('on a cluster that lists its namespaces, drift is seen in one that had no app before', async () => {
    const [first, second] = [await world.app([configMap('a')]), await world.app([configMap('a')])];
    const namespaces = `${first.name},${second.name}`;
    await register(first.name, world.cluster.token, { namespaces });
    for (const app of [first, second]) {
      await app.update({ spec: { destination: { server: null, name: first.name }, syncPolicy: AUTOMATED } });
      await app.settled();
      await app.edit(configMap('a'), { data: { colour: 'by hand' } });
      await colourIs(app, 'blue');
      // A watch reads a new cluster's apps twice, and the second time must not find the next app by chance.
      if (app === first) await sleep(5000);
    }
  });

  test.concurrent('a fight over one field names the other manager and the cure', async () => {
    const app = await world.app([configMap('a')], { syncPolicy: AUTOMATED });
    for (let round = 0; round < 3; round++) {
      await app.settled();
      await app.kubectl(['patch', 'configmap', 'a', '--field-manager=painter', '-p', '{"data":{"colour":"red"}}']);
      await colourIs(app, 'blue');
    }
    const message = await app.condition('SelfHealConflictWarning');
    expect(message).toContain('"painter"');
    await app.update({ spec: { ignoreDifferences: [JSON.parse(/add (\{.*\}) to/.exec(message)[1])] } });
    await app.edit(configMap('a'), { data: { colour: 'red' } });
    expect(await app.refresh()).toMatchObject({ sync: { status: 'Synced' } });
    expect((await app.status()).conditions).toBeUndefined();
  });

  test.concurrent('a value that a chart makes up on each render is not blamed on another writer', async ({
    expect,
  }) => {
    const chart = {
      'Chart.yaml': 'apiVersion: v2\nname: random\nversion: 1.0.0\n',
      'templates/a.yaml': configMap('a', { colour: 'c{{ randAlpha 12 }}' }),
    };
    const app = await world.app(chart, { syncPolicy: AUTOMATED });
    const colour = async () => (await app.live(configMap('a'))).data.colour;
    await app.settled();
    for (let round = 0; round < 3; round++) {
      const before = await colour();
      await app.refresh('hard');
      await expect.poll(colour).not.toBe(before);
      await app.settled();
    }
    expect((await app.refresh()).conditions).toBeUndefined();
  });
});

describe('while watch keeps dying', () => {
  const dying = () => () => Promise.reject(new Error('out of memory'));
  const world = useDriftless({ tickSeconds: 1, handlers: { watch: dying } });

  test('drift is polled for', async () => {
    const app = await world.app([configMap('a')], { syncPolicy: AUTOMATED });
    await app.settled();
    await app.edit(configMap('a'), { data: { colour: 'by hand' } });
    await colourIs(app, 'blue');
  });

  test('a watcher that starts late leaves the shard to the one that has taken it since', async () => {
    const runtime = world.runtime();
    const holder = async () => (await runtime.table.get(watcherKey(0))).id;
    const start = (relieves) => watchShard(runtime, { shard: 0, relieves }, () => 0).then(holder);
    const first = await start(null);
    expect(await start(null)).toBe(first);
    const second = await start(first);
    expect([second === first, await start(first)]).toEqual([false, second]);
  });
});

test('a watcher is relieved when it has died, and before its time is up', () => {
  const at = (aliveAt, endsAt) => needsSuccessor({ aliveAt, endsAt }, 100_000);
  expect([needsSuccessor(undefined, 0), at(50_000, 900_000), at(95_000, 160_000), at(95_000, 900_000)]).toEqual([
    true,
    true,
    true,
    false,
  ]);
});

// A fleet that takes three pages of the table to read, and whose list is too large to wait in memory.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { itemKey, shardOf } from '../../core/control/objects/identity.ts';
import { driftless } from '../cli/run.js';
import { idleApp } from '../control/access/users.js';
import { APPS } from '../rig/driftless.js';
import { argo, within } from '../rig/manifests.js';
import { program } from '../rig/programs.js';
import { argocdCli } from './argocd.js';

/** By name, as lists are. They share a partition, where the namespace `argocd` comes before `team`. */
export const FLEET = Array.from({ length: 3000 }, (_, n) => ({
  name: `app-${String(n).padStart(4, '0')}`,
  namespace: n % 2 ? 'team' : 'argocd',
}))
  .filter(({ namespace, name }) => shardOf(`${namespace}/${name}`) === 0)
  .slice(0, 70);

/** The app on the last page, and the only one of its project. */
export const LAST = FLEET.findLast(({ namespace }) => namespace === 'team');
export const NAMES = FLEET.map(({ name }) => name);
export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

export function useFleet(world) {
  beforeAll(async () => {
    await world.settings({ 'application.namespaces': 'team' }, 'argocd-cmd-params-cm');
    await world.control.create(argo('AppProject', 'last', { sourceNamespaces: ['team'] }));
    await pLimit(2).map(FLEET, ({ name, namespace }) => {
      const app = within(namespace, idleApp(name === LAST.name ? 'last' : 'default', name));
      const metadata = { ...app.metadata, labels: { half: namespace }, annotations: { note: name.repeat(2500) } };
      return world.control.create({ ...app, metadata });
    });
  }, 120_000);
}

/** Makes the app on the last page unreadable until the test ends. */
export async function breakLast(world) {
  const [{ table }, key] = [world.runtime(), itemKey({ kind: 'Application', ...LAST })];
  const { object } = await table.get(key);
  await table.update(key, { set: { object: { ...object, data: object.data.toReversed() } } });
  onTestFinished(() => table.update(key, { set: { object } }));
}

export function testRealClients(world) {
  async function kubectl(line) {
    const env = { HOME: world.dataDir };
    const server = ['--server', `${world.url.replace('http', 'https')}/kube`, '--insecure-skip-tls-verify'];
    const args = [...server, '--token', world.token, ...line.split(' ')];
    return (await promisify(execFile)(program('kubectl'), args, { env, maxBuffer: 2 ** 24 })).stdout;
  }
  const exporting = () => driftless(['export', '--server', world.url], { DRIFTLESS_AUTH_TOKEN: world.token });

  test('argocd and kubectl list every app, by name', async () => {
    const [listed, table] = await Promise.all([
      argocdCli(world, world.token)('app list -o name'),
      kubectl('get applications --all-namespaces'),
    ]);
    expect(listed.trim().split('\n')).toEqual(FLEET.map(({ namespace, name }) => `${namespace}/${name}`));
    expect(table.match(/app-\d+/g)).toEqual(NAMES);
  });

  test('a list that fails on its last page is an error, and shows no app', async () => {
    await breakLast(world);
    const [rest, argocd, refusal, exported] = await Promise.all([
      world.api.send('GET', APPS),
      argocdCli(world, world.token).run('app list -o name'),
      kubectl('get applications --all-namespaces -o name').catch((error) => error),
      exporting(),
    ]);
    expect([rest.status, rest.body.items]).toEqual([500, undefined]);
    for (const { stdout, stderr, code, status } of [argocd, refusal, exported]) {
      expect([stdout, stderr]).toEqual(['', expect.stringContaining('internal error')]);
      expect(code ?? status).toBeGreaterThan(0);
    }
  });
}

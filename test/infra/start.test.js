import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../infra/local/loopback.ts';
import { repositoryUrl, git as runGit, startGitServer } from '../../infra/local/sandbox/git-server.ts';
import { sharedCluster } from '../rig/cluster.js';
import { startGit } from '../rig/git.js';
import { program } from '../rig/programs.js';
import { signalGroup, start } from '../rig/start.js';

const run = async (...args) => (await promisify(execFile)(...args)).stdout;

function folder() {
  const dir = mkdtempSync(join(tmpdir(), 'driftless start '));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

test('the sandbox deploys its examples, follows a push, outlives its API server, survives a kill, promotes a new tag and stops on Ctrl-C', async () => {
  const [data, home] = [folder(), folder()];
  const options = { env: { HOME: home }, ready: /Ctrl-C/ };
  const first = await start(['--data', data], options);
  expect(first.output).toContain('No container runs');
  for (const name of ['plain', 'helm', 'kustomize', 'cart-staging'])
    expect(first.output).toContain(`${name}: Synced, Healthy`);
  expect(existsSync(join(home, '.kube'))).toBe(false);

  const clone = join(data, 'examples');
  const git = (...args) =>
    run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd: clone,
      env: { PATH: process.env.PATH, HOME: home, GIT_TERMINAL_PROMPT: '0' },
    });
  const kubectl = (...args) =>
    run(program('kubectl'), ['--kubeconfig', first.fact('Kubeconfig'), ...args], { env: { HOME: data } });
  // The poll of Git is minutes away, so only the webhook can bring this about in time.
  async function scaleTo(replicas) {
    const path = join(clone, 'plain/deployment.yaml');
    writeFileSync(path, readFileSync(path, 'utf8').replace(/replicas: \d+/, `replicas: ${replicas}`));
    await git('commit', '-am', 'Scale');
    await git('push');
    const ready = () => kubectl('get', '-n', 'plain', 'deployment/web', '-o', 'jsonpath={.status.readyReplicas}');
    await expect.poll(ready, { interval: 300 }).toBe(String(replicas));
  }
  await scaleTo(3);
  await expect(git('push', first.fact('Repository'), 'main:other')).rejects.toThrow('could not read Username');

  process.kill(Number(readFileSync(join(data, 'cluster/kube-apiserver.pid'), 'utf8')), 'SIGKILL');
  const attempt = (...args) => kubectl('-n', 'plain', '--request-timeout=5s', ...args).catch(String);
  await expect.poll(() => attempt('delete', 'service/web'), { interval: 500 }).toContain('deleted');
  await expect.poll(() => attempt('get', 'service/web', '-o', 'name'), { interval: 500 }).toBe('service/web\n');
  await scaleTo(4);

  await first.stop('SIGKILL');
  const second = await start(['--data', data], options);
  const api = await second.login(first.fact('Password'));
  const { items } = await api('/api/v1/applications');
  expect(items.map(({ metadata }) => metadata.name)).toEqual([
    'cart-prod',
    'cart-staging',
    'helm',
    'kustomize',
    'plain',
  ]);
  await scaleTo(2);

  const prod = '/kube/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/cart-prod';
  await api(prod, { metadata: { annotations: { 'driftless/soak': '1s' } } }, 'PATCH');
  writeFileSync(join(data, 'registry/team/cart/1.1.0'), '');
  await expect
    .poll(async () => (await api(prod)).status.summary?.images, { interval: 300 })
    .toEqual(['registry.localhost/team/cart:1.1.0']);

  expect(await second.stop('SIGINT')).toBe(0);
  expect(signalGroup(second.pid, 0)).toBe(false);

  const real = await start(['--data', data, '--kubeconfig', first.fact('Kubeconfig')]);
  expect([real.status, real.output]).toEqual([1, expect.stringContaining('belongs to a sandbox')]);
}, 240_000);

test('with a kubeconfig it starts empty, holds its folder alone and carries on after a kill', async () => {
  const cluster = await sharedCluster();
  const password = randomUUID();
  const args = ['--kubeconfig', cluster.kubeconfig, '--data', folder()];
  const first = await start(args, { env: { DRIFTLESS_ADMIN_PASSWORD: password } });
  expect(first.output).not.toContain(password);
  const api = await first.login(password);
  expect((await api('/api/v1/applications')).items ?? []).toEqual([]);
  expect(JSON.stringify(await api('/api/v1/clusters'))).toContain('in-cluster');
  const project = { apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata: { name: 'kept' }, spec: {} };
  const projects = '/kube/apis/argoproj.io/v1alpha1/namespaces/argocd/appprojects';
  await api(projects, project);

  const rival = await start(args);
  expect([rival.status, rival.output]).toEqual([1, expect.stringContaining('another Driftless is using')]);

  await first.stop('SIGKILL');
  const second = await start(args);
  expect(await (await second.login(password))(`${projects}/kept`)).toMatchObject(project);
  expect(await second.stop('SIGTERM')).toBe(0);
});

test('stopped in the middle of a render, it leaves no process and no temporary file', async () => {
  const [cluster, git, bin, tmp] = [await sharedCluster(), await startGit(), folder(), folder()];
  onTestFinished(git.stop);
  const { url: repoURL } = await git.createRepo('slow', { 'kustomization.yaml': 'resources: []' });
  const [kustomize, began] = [join(bin, 'kustomize'), join(bin, 'began')];
  // One that starts just after Ctrl-C misses the signal too.
  writeFileSync(kustomize, `#!/bin/sh\ntrap '' INT\n: >'${began}'\nexec /bin/sleep 60\n`, { mode: 0o700 });
  const env = { TMPDIR: tmp, DRIFTLESS_KUSTOMIZE: kustomize };
  const running = await start(['--kubeconfig', cluster.kubeconfig, '--data', folder()], { env });
  const destination = { name: 'in-cluster', namespace: 'default' };
  const spec = { project: 'default', source: { repoURL, path: '.' }, destination };
  await (await running.login())('/api/v1/applications?validate=false', { metadata: { name: 'slow' }, spec });
  await expect.poll(() => existsSync(began)).toBe(true);

  expect(await running.stop('SIGINT')).toBe(0);
  expect([signalGroup(running.pid, 0), readdirSync(tmp)]).toEqual([false, []]);
});

test("the sandbox's Git server has stopped only when Git has, and a push that is cut short leaves nothing", async () => {
  const [repository, clone] = [folder(), folder()];
  await runGit(repository, 'init', '--bare');
  const hook = '#!/bin/sh\necho $PPID >pid\nsleep 0.5\nexit 1\n';
  writeFileSync(join(repository, 'hooks/pre-receive'), hook, { mode: 0o700 });
  const server = await startGitServer({ repository, preferredPort: 0, password: 'secret' });
  await runGit(clone, 'init');
  await runGit(clone, '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--allow-empty', '-mOne');
  const pushed = runGit(clone, 'push', repositoryUrl(server.port, 'secret'), 'HEAD').catch(String);
  const pid = () => Number(readFileSync(join(repository, 'pid'), 'utf8'));
  await expect.poll(pid).toBeGreaterThan(0);

  await server.stop();
  expect(() => process.kill(pid(), 0)).toThrow('ESRCH');
  expect(readdirSync(join(repository, 'objects')).sort()).toEqual(['info', 'pack']);
  await pushed;
});

test('it carries on when the reader of its log leaves', async () => {
  const cluster = await sharedCluster();
  const running = await start(['--kubeconfig', cluster.kubeconfig, '--data', folder()]);
  const api = await running.login();
  await running.stopReading();
  // The sync of an app is logged.
  const metadata = { name: 'logged' };
  const destination = { name: 'in-cluster', namespace: 'default' };
  const spec = { project: 'absent', source: { repoURL: 'none', path: '.' }, destination };
  const apps = '/kube/apis/argoproj.io/v1alpha1/namespaces/argocd/applications';
  await api(apps, { metadata, spec, operation: { sync: {} } });
  await expect.poll(async () => (await api(`${apps}/logged`)).status?.operationState?.finishedAt).toBeDefined();
  expect(await running.stop('SIGTERM')).toBe(0);
});

test('a port in use, a bad port and a missing kubeconfig each get one clear line', async () => {
  const taken = createServer();
  onTestFinished(() => taken.close());
  const port = await listen(taken);
  for (const [args, expected, message] of [
    [['--port', String(port)], 1, `port ${port} on 127.0.0.1 is already in use`],
    [['--port', 'eighty'], 2, 'Give a number'],
    [['--kubeconfig', join(folder(), 'absent')], 2, 'absent'],
  ]) {
    const { status, output } = await start(['--data', folder(), ...args]);
    expect([status, output]).toEqual([expected, expect.stringContaining(message)]);
    expect(output).not.toContain('    at ');
  }
});

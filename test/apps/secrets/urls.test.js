import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { maskUrl, maskUrls } from '../../../core/base/model/url-secrets.ts';
import { child, previewOf, propose } from '../../features/previews/rig.js';
import { argocdCli } from '../../functions/argocd.js';
import { APPS, appHandle, eventually, kubePath, uniqueName, useDriftless } from '../../rig/driftless.js';
import { argo, configMap, deployment, IN_CLUSTER, namespace, secret } from '../../rig/manifests.js';
import { holding, logOf, otherReplies, receiveNotifications, repliesAbout, sentTo } from './outputs.js';

const world = useDriftless();
const SETS = '/api/v1/applicationsets';
const PASSWORD = 'never-shown';
const LEAK = new RegExp(`${PASSWORD}|${btoa(`deploy:${PASSWORD}`).slice(0, 20)}`);
const withLogin = (url, login = `deploy:${PASSWORD}`) => url.replace('//', `//${login}@`);
let receiver;

beforeAll(async () => {
  receiver = await receiveNotifications(world);
  const destinations = [{ server: '*', namespace: '*' }];
  await world.control.create(argo('AppProject', 'closed', { sourceRepos: [], destinations }));
});
afterAll(() => receiver?.stop());

async function privateRepo(files) {
  const repo = await world.git.createRepo(uniqueName(), files);
  return Object.assign(repo, { login: `deploy:${PASSWORD}` });
}

async function privateApp(files, source) {
  const repo = await privateRepo(files);
  return world.app(undefined, { repo, source: { repoURL: withLogin(repo.url), ...source } });
}

function setOf(name, repoURL) {
  const spec = { project: 'default', source: { repoURL, path: '{{path}}' }, destination: { server: IN_CLUSTER } };
  const generators = [{ git: { repoURL, revision: 'HEAD', directories: [{ path: '*' }] } }];
  return argo('ApplicationSet', name, { generators, template: { metadata: { name: `${name}-{{path}}` }, spec } });
}

async function expectNoLeak(...outputs) {
  expect(holding(LEAK, [...outputs.flat(), ...logOf(world), ...sentTo(receiver)])).toEqual([]);
}

const replyTo = async (method, path, body, headers) => {
  const reply = await world.api.send(method, path, body, headers);
  return [`${method} ${path}`, `${reply.text} ${reply.headers.get('warning')}`];
};

describe.concurrent('nobody is shown the password in the URL of', () => {
  test("an app's repository, in its spec, history, operation, events or notifications", async () => {
    const app = await privateApp({ 'app.yaml': configMap('a') });
    const writes = [await replyTo('POST', `${app.path}/sync`, {})];
    expect((await app.finished()).phase).toBe('Succeeded');
    writes.push(await replyTo('POST', `${app.path}/rollback`, { id: (await app.status()).history[0].id }));
    await app.finished();
    const kube = `${kubePath(argo('Application'))}/${app.name}?dryRun=All`;
    writes.push(await replyTo('PATCH', kube, {}, { 'content-type': 'application/merge-patch+json' }));
    const preview = await previewOf(world.api, app.repo, await propose(app.repo, { 'app.yaml': configMap('b') }));
    expect(preview.applications).toHaveLength(1);
    await eventually(() => expect(receiver.at('/whole', app.name)).not.toEqual([]));

    const argocd = argocdCli(world, world.token);
    const commands = [`app get ${app.name} -o json`, 'app list -o json', `app wait ${app.name} -o json`];
    const grpc = await Promise.all(commands.map(async (line) => [line, await argocd(line)]));
    await expectNoLeak(writes, grpc, await repliesAbout(world, app), [['a preview', JSON.stringify(preview)]]);
    expect((await app.get()).spec.source.repoURL).toBe(withLogin(app.repo.url, '++++++++'));
  });

  test.for([
    ['refuses it', (url) => withLogin(url)],
    ['does not exist', (url) => withLogin(`${url}/none`)],
    ['takes it as the user', (url) => withLogin(url, `${PASSWORD}-0123456789`)],
    ['takes it in the query', (url) => `${url}?access_token=${PASSWORD}`],
    ['has an unknown scheme', (url) => withLogin(url.replace('http', 'htp'))],
    ['has no scheme', (url) => withLogin(url).replace('http://', '')],
    ['is a registry', (url) => withLogin(url.replace('http', 'oci'))],
    ['has an at sign in it', (url) => withLogin(url, `deploy:a@${PASSWORD}`)],
    ['has a space in it', (url) => withLogin(url, `deploy:a b ${PASSWORD}`)],
    ['has a quote in it', (url) => withLogin(url, `deploy:a"${PASSWORD}`)],
    ['has a slash in it', (url) => withLogin(url, `deploy:a/${PASSWORD}`)],
    ['has a number sign in it', (url) => withLogin(url, `deploy:${PASSWORD}#a`)],
  ])('a repository that %s, in errors and conditions', async ([, urlOf]) => {
    const repo = await privateRepo({ 'app.yaml': configMap('a') });
    repo.login = 'deploy:another';
    const [name, repoURL] = [uniqueName(), urlOf(repo.url)];
    const seen = [];
    for (const project of ['closed', 'default']) {
      const manifest = child(`${name}-${project}`, repoURL, '.', name, { project });
      seen.push(await replyTo('POST', APPS, manifest), await replyTo('POST', kubePath(manifest), manifest));
      const app = appHandle(world, manifest.metadata.name);
      await app.until(({ conditions }) => conditions?.length);
      seen.push(await replyTo('POST', `${app.path}/sync`, {}), ...(await repliesAbout(world, app)));
    }
    seen.push(await replyTo('POST', `${SETS}/generate`, { applicationSet: setOf(name, repoURL) }));
    seen.push(await replyTo('POST', '/api/v1/repositories', { repo: repoURL }));
    seen.push(await replyTo('POST', '/api/v1/previews', { repoURL, revision: 'main' }));
    await expectNoLeak(seen);
  });

  test('a child app, in the manifests and resources of its parent', async () => {
    const repo = await privateRepo({ 'app.yaml': configMap('a') });
    const childOn = (path) => child('child-with-login', withLogin(repo.url), path, 'default');
    const parent = await world.app([childOn('.')], { destination: { namespace: 'argocd' } });
    await parent.sync();
    await parent.until(({ sync }) => sync.status === 'Synced');
    const preview = await previewOf(world.api, parent.repo, await propose(parent.repo, { 'app.yaml': childOn('b') }));
    await expectNoLeak(await repliesAbout(world, parent), [['a preview', JSON.stringify(preview)]]);
  });

  test('a repository whose chart prints it, while other URLs stay as they are written', async () => {
    const example = 'https://user:example@docs.test/';
    const env = [
      { name: 'REPO', value: '{{ .Values.repo }}' },
      { name: 'EXAMPLE', value: example },
    ];
    const app = await privateApp(
      { 'Chart.yaml': '{apiVersion: v2, name: a, version: 1.0.0}', 'templates/a.yaml': deployment('a', { env }) },
      { helm: { parameters: [{ name: 'repo', value: '$ARGOCD_APP_SOURCE_REPO_URL' }] } },
    );
    await app.sync();
    await app.settled();
    await expectNoLeak(await repliesAbout(world, app));
    expect((await world.api.get(`${app.path}/manifests`)).manifests[0]).toContain(example);

    const resource = `${app.path}/resource?group=apps&version=v1&kind=Deployment&namespace=${app.name}&resourceName=a`;
    const { template } = JSON.parse((await world.api.get(resource)).manifest).spec;
    template.spec.containers[0].image = 'example/next';
    await world.api.post(`${resource}&patchType=merge`, JSON.stringify(JSON.stringify({ spec: { template } })));
    const [container] = (await app.live(deployment('a'))).spec.template.spec.containers;
    expect(container).toMatchObject({ image: 'example/next', env: [{ value: withLogin(app.repo.url) }, env[1]] });
  });
});

test('no list, stream, export or audit event has the password of an app, a set, a project or a repository', async () => {
  const repo = await privateRepo({ 'a/app.yaml': configMap('a') });
  const [name, url] = [uniqueName(), withLogin(repo.url)];
  const labels = { 'argocd.argoproj.io/secret-type': 'repository' };
  await world.control.create({ ...secret(name, { url, project: name }), metadata: { name, labels } });
  const writes = [
    await replyTo('POST', '/api/v1/projects', { project: argo('AppProject', name, { sourceRepos: [url] }) }),
    await replyTo('POST', `${SETS}/generate`, { applicationSet: setOf(name, url) }),
    await replyTo('POST', SETS, setOf(name, url)),
  ];
  await appHandle(world, `${name}-a`).until(({ sync }) => sync?.revision === repo.head);
  const argocd = argocdCli(world, world.token);
  const commands = [`appset get ${name}`, 'appset list', `proj get ${name}`, 'proj list', 'repo list'];
  const grpc = await Promise.all(commands.map(async (line) => [line, await argocd(`${line} -o json`)]));
  await expectNoLeak(writes, grpc, await otherReplies(world, name));
  expect((await world.api.send('GET', '/api/v1/export?credentials=true')).text).toContain(url);
});

describe.concurrent('a masked URL that is written back', () => {
  const files = { 'a/app.yaml': configMap('a'), 'b/app.yaml': configMap('b') };
  const onPath = (spec, path) => ({ ...spec, source: { ...spec.source, path } });
  const edited = async (app) => app.get().then((shown) => ({ ...shown, spec: onPath(shown.spec, 'b') }));
  const patch = (app, steps) => world.api.patch(app.path, { patch: JSON.stringify(steps) });

  test.for([
    ['PUT', async (app) => world.api.put(app.path, await edited(app))],
    ['PUT of the spec', async (app) => world.api.put(`${app.path}/spec`, (await edited(app)).spec)],
    ['PATCH', (app) => patch(app, [{ op: 'replace', path: '/spec/source/path', value: 'b' }])],
    ['an upsert', async (app) => world.api.post(`${APPS}?upsert=true`, await edited(app))],
    ['/kube', async (app) => world.control.replace(await edited(app))],
    ['argocd app set', (app) => argocdCli(world, world.token)(`app set ${app.name} --path b`)],
  ])('by %s keeps its password', async ([, write]) => {
    const app = await privateApp(files, { path: 'a' });
    await app.until(({ sync }) => sync?.revision);
    await eventually(() => write(app));
    await app.sync();
    await app.appears(configMap('b'));
  });

  test("keeps a set's password, in a preview and when it is saved", async () => {
    const repo = await privateRepo(files);
    const name = uniqueName();
    await world.cluster.create(namespace(name));
    const { spec } = await world.api.post(SETS, setOf(name, withLogin(repo.url)));
    spec.template.metadata.name = `${name}-new-{{path}}`;
    const applicationSet = argo('ApplicationSet', name, spec);
    expect((await world.api.post(`${SETS}/generate`, { applicationSet })).applications).toHaveLength(2);
    await world.api.post(`${SETS}?upsert=true`, applicationSet);
    await appHandle(world, `${name}-new-b`).until(({ sync }) => sync?.revision === repo.head);
  });

  test('is refused for another address, field or app', async () => {
    const app = await privateApp(files, { path: 'a' });
    const { spec } = await app.get();
    const refusal = /400 .*has a mask in a URL/;
    const moved = { ...spec, source: { ...spec.source, repoURL: `${spec.source.repoURL}/other` } };
    await expect(world.api.put(`${app.path}/spec`, moved)).rejects.toThrow(refusal);
    const copy = { op: 'copy', from: '/spec/source/repoURL', path: '/spec/source/targetRevision' };
    await expect(patch(app, [copy])).rejects.toThrow(refusal);
    await expect(world.api.post(APPS, argo('Application', uniqueName(), spec))).rejects.toThrow(refusal);
  });

  test('finds its app in a list', async () => {
    const app = await privateApp(files, { path: 'a' });
    const query = new URLSearchParams({ repo: (await app.get()).spec.source.repoURL });
    expect((await world.api.get(`${APPS}?${query}`)).items.map(({ metadata }) => metadata.name)).toEqual([app.name]);
  });
});

test('an address with no secret is shown as it is', () => {
  for (const url of [
    'git@git.test:shop/web.git',
    'ssh://git@git.test:22/shop/web.git',
    'https://shop@dev.azure.test/shop/web/_git/web',
    'oci://registry.test:5000/shop/web@sha256:00ff',
    'https://cdn.test:8443/shop@v1.2.3/web.yaml',
    'https://git.test:8443/shop/web.git',
    'docker-pullable://shop-web@sha256:00ff',
    'web:1.2@sha256:00ff',
  ]) {
    expect(maskUrl(url)).toBe(url);
    expect(maskUrls({ message: `at ${url}` })).toEqual({ message: `at ${url}` });
  }
});

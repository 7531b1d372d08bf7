import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, test, vi } from 'vitest';
import { APP_LISTS } from '../../../core/apps/item/lists.ts';
import { idOfApp } from '../../../core/apps/requests/applications.ts';
import { putObject } from '../../../core/control/admission/write.ts';
import { currentConfig } from '../../../core/control/objects/config.ts';
import { itemKey } from '../../../core/control/objects/identity.ts';
import { listReaders } from '../../../core/features/previews/readers.ts';
import { previewKey } from '../../../core/features/previews/state.ts';
import { wake } from '../../../core/platform/queue/wake.ts';
import { equals } from '../../../core/platform/store/expression.ts';
import { createRuntime } from '../../../core/workers/runtime.ts';
import { driftless } from '../../cli/run.js';
import { createProject, createUser, rowsOf } from '../../control/access/users.js';
import { appHandle, eventually, uniqueName, useDriftless } from '../../rig/driftless.js';
import {
  AUTOMATED,
  argo,
  configMap,
  deployment,
  gadget,
  hook,
  job,
  namespace,
  secret,
  service,
  within,
  withOptions,
} from '../../rig/manifests.js';
import { BY_FOLDER, folders, list, setsIn } from '../sets/rig.js';
import { child, kustomization, outline, PREVIEWS, previewOf, propose, repositorySecret } from './rig.js';

const world = useDriftless();
const { setOf, deploying, createIdle } = setsIn(world);
const auto = { syncPolicy: AUTOMATED };
const at = (repo, path, more) => ({ repo, source: { path }, ...auto, ...more });
const preview = async (repo, files, api = world.api) => previewOf(api, repo, await propose(repo, files));
const named = ({ applications }, name) => applications.find((app) => app.name === name);
const compared = (app) => app.until(({ sync }) => ['Synced', 'OutOfSync'].includes(sync.status));

/** A parent of the apps in the folder `root`. `files` gets the repository's URL and a namespace's name. */
async function family(files) {
  const name = uniqueName('f');
  const [repo] = await Promise.all([world.git.createRepo(name), world.cluster.create(namespace(name))]);
  await repo.commit(files(repo.url, name));
  const root = await world.app(undefined, at(repo, 'root', { name, destination: { namespace: 'argocd' } }));
  await root.until(({ sync }) => sync.status === 'Synced');
  return {
    name,
    repo,
    root,
    settled: (...names) => Promise.all(names.map((n) => appHandle(world, `${name}-${n}`).settled())),
  };
}

describe.concurrent('a preview', () => {
  test('shows what would change, masks Secrets, and writes nothing', async () => {
    const kept = withOptions('Prune=false', configMap('kept'));
    const repo = await world.git.createRepo(uniqueName(), {
      'one/a.yaml': [configMap('a'), configMap('b'), configMap('drifted'), kept, secret('s', { k: 'old-password' })],
      'two/c.yaml': configMap('c'),
    });
    await repo.git('tag', 'v1');
    const [one, ...others] = await Promise.all([
      world.app(undefined, { repo, source: { path: 'one', targetRevision: 'main' } }),
      world.app(undefined, { repo, source: { path: 'two' } }),
      world.app(undefined, { repo, source: { path: 'one', targetRevision: 'v1' } }),
    ]);
    await Promise.all([one.sync(), ...others.map(compared)]);
    await one.edit(configMap('drifted'), { data: { colour: 'by-hand' } });
    await one.refresh();
    const cached = async () => {
      const item = await world
        .runtime()
        .table.get(itemKey({ kind: 'Application', namespace: 'argocd', name: one.name }));
      return [item.desired.digest, item.manifests.digest, item.order.digest, (await one.live(configMap('a'))).metadata];
    };
    const before = await cached();

    const result = await preview(repo, {
      'one/a.yaml': [
        configMap('a', { colour: 'red' }),
        configMap('d', { url: 'db://new-password@host' }),
        configMap('drifted'),
        secret('s', { k: 'new-password' }),
        hook('PreSync', { ...job(''), metadata: { generateName: 'migrate-' } }),
      ],
    });
    expect(result).toMatchObject({ phase: 'Succeeded', base: 'main', warnings: [] });
    expect(outline(result)).toEqual({
      [one.name]: ['update', 'update a', 'prune b', 'create d', 'update s', 'create migrate-'],
    });
    const [{ resources, errors, warnings }] = result.applications;
    expect(resources.find(({ name }) => name === 'a')).toEqual({
      ...{ group: '', kind: 'ConfigMap', namespace: one.name, name: 'a', action: 'update' },
      diff: expect.stringMatching(/^@@ .*\n- {2}colour: blue\n\+ {2}colour: red$/s),
    });
    expect(resources.find(({ name }) => name === 's').diff).toMatch(/- {2}k: \+{8}\n\+ {2}k: \+{12}$/);
    expect([errors, resources.filter(({ error }) => error), warnings]).toEqual([
      [],
      [],
      [expect.stringMatching(/kept: it stays/)],
    ]);
    const everything = JSON.stringify([result, world.logs]);
    for (const value of ['old-password', 'new-password'].flatMap((text) => [text, btoa(text)]))
      expect(everything).not.toContain(value);
    expect([await cached(), await one.live(configMap('d'))]).toEqual([before, undefined]);
  });

  test('renders a chart with values from the revision, and only for the app that reads them', async () => {
    const [chart, repo] = await Promise.all([
      world.git.createRepo(uniqueName(), {
        'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
        'templates/a.yaml': JSON.stringify(
          configMap('a', { colour: '{{ .Values.colour }}', noise: '{{ randAlpha 9 }}' }),
        ),
      }),
      world.git.createRepo(uniqueName(), { 'one.yaml': 'colour: blue', 'two.yaml': 'colour: blue' }),
    ]);
    const names = [uniqueName(), uniqueName()];
    for (const [index, file] of ['one', 'two'].entries()) {
      const sources = [
        { repoURL: chart.url, path: '.', helm: { valueFiles: [`$values/${file}.yaml`] } },
        { repoURL: repo.url, ref: 'values' },
      ];
      await world.control.create(child(names[index], '', '', 'default', { source: undefined, sources }));
    }
    const { applications } = await preview(repo, { 'one.yaml': 'colour: red' });
    expect(applications).toMatchObject([
      { name: names[0], resources: [{ diff: expect.stringContaining('+  colour: red') }] },
    ]);
  });

  test('merges a branch that has fallen behind, and names conflicts', async () => {
    const file = (a, z) => [configMap('a', { a }), configMap('z', { z })];
    const app = await world.app({ 'app.yaml': file('1', '1'), 'gone.yaml': configMap('gone') }, auto);
    const [behind, clashing] = [
      await propose(app.repo, { 'app.yaml': file('2', '1') }),
      await propose(app.repo, { 'app.yaml': file('1', '3') }),
    ];
    const first = await app.repo.git('rev-parse', 'main');
    await app.commit({ 'app.yaml': file('1', '2'), 'new.yaml': configMap('new'), 'gone.yaml': null });
    await app.settled();
    const [merged, conflict, back] = await Promise.all(
      [behind, clashing, first].map((ref) => previewOf(world.api, app.repo, ref)),
    );
    expect([outline(merged), merged.warnings]).toEqual([{ [app.name]: ['update', 'update a'] }, []]);
    expect([outline(conflict), conflict.warnings]).toEqual([
      { [app.name]: ['update', 'update z'] },
      [expect.stringMatching(/conflict.*app.yaml/)],
    ]);
    expect(outline(back)).toEqual({ [app.name]: ['update', 'create gone', 'prune new', 'update z'] });
  });

  test('reports render errors, project violations and refusals, but not what a sync would get past', async () => {
    const repo = await world.git.createRepo(uniqueName(), {
      'broken/a.yaml': configMap('a'),
      'strict/a.yaml': [deployment('web'), deployment('scaled')],
      'fresh/a.yaml': configMap('a'),
    });
    const project = await createProject(world, () => ({ sourceRepos: [repo.url] }));
    const ignoreDifferences = [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/replicas'] }];
    const creating = {
      destination: { namespace: uniqueName() },
      syncPolicy: { syncOptions: ['CreateNamespace=true'] },
    };
    const [broken, strict, fresh] = await Promise.all([
      world.app(undefined, at(repo, 'broken')),
      world.app(undefined, at(repo, 'strict', { project, ignoreDifferences })),
      world.app(undefined, at(repo, 'fresh', creating)),
    ]);
    await Promise.all([broken.settled(), strict.settled(), compared(fresh)]);
    const reselected = JSON.parse(JSON.stringify(deployment('web')).replaceAll('"app":"web"', '"app":"other"'));
    const result = await preview(repo, {
      'broken/a.yaml': 'kind: [',
      'strict/a.yaml': [
        reselected,
        deployment('scaled', { replicas: 5 }),
        namespace('mine'),
        service('s', [{ port: 99999 }]),
        gadget('none.example.com', 'g'),
      ],
      'fresh/a.yaml': configMap('a', { k: 'v' }),
    });
    expect(named(result, broken.name)).toMatchObject({
      resources: [],
      errors: [expect.stringContaining('broken/a.yaml')],
    });
    expect(Object.fromEntries(named(result, strict.name).resources.map(({ name, error }) => [name, error]))).toEqual({
      web: expect.stringContaining('field is immutable'),
      mine: expect.stringContaining(`is not permitted in project ${project}`),
      s: expect.stringContaining('must be between 1 and 65535'),
      g: expect.stringContaining('CRD is installed'),
    });
    expect(named(result, fresh.name)).toMatchObject({
      errors: [],
      warnings: [expect.stringContaining('namespace does not exist yet')],
    });
    expect(named(result, fresh.name).resources[0]).not.toHaveProperty('error');
  });

  test('follows parents down to the apps that they would add, change, move or remove', async () => {
    const apps = (url, name) => (n, path, spec) => child(`${name}-${n}`, url, path, name, { ...auto, ...spec });
    const { name, repo, settled } = await family((url, name) => {
      const app = apps(url, name);
      return {
        'root/apps.yaml': [
          app('same', 'same'),
          app('edited', 'v1'),
          app('team', 'team'),
          app('moved', 'moved'),
          app('next', 'next'),
        ],
        'team/apps.yaml': app('leaf', 'leaf'),
        'next/keep.yaml': configMap('next'),
        ...Object.fromEntries(['same', 'v1', 'v2', 'leaf', 'moved'].map((path) => [`${path}/a.yaml`, configMap(path)])),
      };
    });
    await settled('same', 'edited', 'team', 'moved', 'next');
    await settled('leaf');
    const app = apps(repo.url, name);
    const result = await preview(repo, {
      'root/apps.yaml': [
        app('same', 'same'),
        app('edited', 'v2'),
        app('new', 'new'),
        app('next', 'next'),
        app('lost', 'v1', { project: 'none' }),
      ],
      'next/apps.yaml': app('moved', 'moved'),
      'new/apps.yaml': setOf(list('x'), {
        name: `${name}-set`,
        repo,
        path: 'deep',
        spec: { destination: app('', '').spec.destination },
      }),
      'deep/a.yaml': configMap('deep'),
    });
    expect(outline(result, `${name}-`)).toEqual({
      [name]: ['update', 'update edited', 'create lost', 'prune moved', 'create new', 'prune team'],
      edited: ['update', 'prune v1', 'create v2'],
      team: ['prune', 'prune leaf'],
      leaf: ['prune', 'prune leaf'],
      next: ['update', 'update moved'],
      moved: ['update'],
      new: ['create', 'create set'],
      'set-x': ['create', 'create deep'],
      lost: ['create'],
    });
    expect(named(result, `${name}-lost`).errors).toEqual([
      expect.stringContaining('project none which does not exist'),
    ]);
    expect(await world.control.get(app('new', 'new'))).toBeUndefined();
  });

  test('ends for an app that manages itself', async () => {
    const root = (url, name, path) => child(name, url, path, 'argocd', auto);
    const { name, repo } = await family((url, name) => ({ 'root/self.yaml': root(url, name, 'root') }));
    const moved = root(repo.url, name, 'other');
    const result = await preview(repo, {
      'root/self.yaml': moved,
      'other/self.yaml': [moved, configMap(`${name}-more`)],
    });
    expect(outline(result, `${name}-`)).toEqual({ [name]: ['update', 'create more', `update ${name}`] });
  });

  test('runs the Git generator of a set on the revision', async () => {
    const files = Object.fromEntries(['a', 'b', 'c'].map((n) => [`apps/${n}/app.yaml`, configMap(n)]));
    const set = await deploying(files, folders, BY_FOLDER);
    await set.has('a', 'b', 'c');
    await Promise.all(['a', 'b', 'c'].map((n) => set.app(n).settled()));
    const changes = {
      'apps/a': null,
      'apps/b/app.yaml': configMap('b', { k: 'v' }),
      'apps/d/app.yaml': configMap('d'),
    };
    const result = await preview(set.repo, changes);
    expect(outline(result, `${set.name}-`)).toEqual({
      a: ['prune', 'prune a'],
      b: ['update', 'update b'],
      d: ['create', 'create d'],
    });
    expect(named(result, `${set.name}-d`)).toMatchObject({
      parent: { kind: 'ApplicationSet', name: set.name },
      diff: expect.stringContaining('+    path: apps/d'),
    });
    const misnamed = await preview(set.repo, { 'apps/Not_A_Name/app.yaml': configMap('e') });
    expect(misnamed.applicationSets).toMatchObject([
      { name: set.name, errors: [expect.stringContaining('is invalid')] },
    ]);
    expect(await set.names()).toEqual(['a', 'b', 'c']);

    for (const [name, owner] of [['free'], ['owned', 'argocd/a-parent']]) {
      const app = child(`${set.name}-${name}`, `${world.git.url}/git/unused.git`, '.', 'default');
      await putObject(world.runtime(), idOfApp(app), () => app, { owner });
    }
    const taken = await preview(set.repo, { 'apps/free/a.yaml': configMap('a'), 'apps/owned/a.yaml': configMap('a') });
    expect(taken.applicationSets).toMatchObject([
      {
        errors: [expect.stringContaining('-free exists already')],
        warnings: [expect.stringContaining('-owned only if that is dropped')],
      },
    ]);
  });

  test('shows a caller only their own apps', async () => {
    const repo = await world.git.createRepo(uniqueName(), { 'a.yaml': configMap('a') });
    const project = await createProject(world, () => ({ sourceRepos: [repo.url] }));
    const apps = await Promise.all([world.app(undefined, { repo, project }), world.app(undefined, { repo })]);
    await Promise.all(apps.map(compared));
    const [member, stranger] = [await createUser(world, `applications, get, ${project}/*`), await createUser(world)];
    const branch = await propose(repo, { 'a.yaml': configMap('b') });
    const [own, whole] = await Promise.all([member, world.api].map((api) => previewOf(api, repo, branch)));
    expect(whole.applications).toHaveLength(2);
    const reread = await Promise.all([member.get(`${PREVIEWS}/${whole.id}`), world.api.get(`${PREVIEWS}/${own.id}`)]);
    expect([whole, own, ...reread].map(({ partial }) => partial)).toEqual([undefined, true, true, true]);
    for (const seen of [own, await member.get(`${PREVIEWS}/${whole.id}`)]) {
      expect(outline(seen)).toEqual({ [apps[0].name]: ['update', 'create b'] });
    }
    const start = (api, body) => api.send('POST', PREVIEWS, { repoURL: repo.url, revision: branch, ...body });
    const unused = { repoURL: `${world.git.url}/git/${uniqueName()}.git` };
    const replies = await Promise.all([
      ...[start(stranger), start(member, unused), stranger.send('GET', `${PREVIEWS}/${whole.id}`)],
      ...[start(world.api, unused), start(world.api, { revision: '' }), world.api.send('GET', `${PREVIEWS}/none`)],
    ]);
    expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 400, 400, 404]);
  });

  test('is for one base branch, fails clearly, and is collected', async () => {
    const repo = await world.git.createRepo(uniqueName(), { 'a.yaml': configMap('a') });
    await repo.git('branch', 'release');
    const app = await world.app(undefined, { repo, source: { targetRevision: 'release' } });
    const branch = await propose(repo, { 'b.yaml': configMap('b') });
    const [main, release, noBase, noRevision] = await Promise.all([
      ...[undefined, 'release', 'missing'].map((base) => previewOf(world.api, repo, branch, { base })),
      previewOf(world.api, repo, 'missing'),
    ]);
    expect(main).toMatchObject({ applications: [], warnings: ['no application or ApplicationSet follows main'] });
    expect(outline(release)).toEqual({ [app.name]: ['update', 'create b'] });
    expect(noBase).toMatchObject({ phase: 'Failed', message: expect.stringContaining("'missing' is not a branch") });
    expect(noRevision).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining("unable to resolve 'missing'"),
    });

    const [runtime, key] = [world.runtime(), previewKey(release.id)];
    await eventually(async () =>
      expect((await runtime.table.get(key)).reconcileDueAt - Date.now()).toBeGreaterThan(23 * 3_600_000),
    );
    await wake(runtime, 'reconcile', [key], () => ({ add: { createdAt: -24 * 3_600_000 } }));
    await eventually(async () => expect(await runtime.table.get(key)).toBeUndefined());
    expect(await rowsOf(world, `preview#${release.id}`)).toEqual([]);
  });
});

describe('the search for the readers of a repository', () => {
  async function search(repo, options) {
    const runtime = createRuntime(world.host.standIns.variablesFor('reconcile'));
    const [query, get] = [vi.spyOn(runtime.table, 'query'), vi.spyOn(runtime.table, 'get')];
    const readers = await listReaders(runtime, await currentConfig(runtime), repo.url, options);
    const listed = query.mock.calls.filter(([{ index, where }]) => !index && where[0].value.startsWith('app#'));
    const names = (some) => some.map(({ object }) => object.metadata.name).sort();
    return {
      all: names(readers),
      following: names(readers.filter(({ follows }) => follows.length)),
      read: [...listed, ...get.mock.calls.map(([{ sk }]) => sk)],
    };
  }
  const keyOf = (name) => itemKey({ kind: 'Application', namespace: 'argocd', name });
  const atRest = (...names) =>
    eventually(async () => {
      for (const name of names) {
        const { reconcileDueAt = Infinity } = await world.runtime().table.get(keyOf(name));
        expect(reconcileDueAt).toBeGreaterThan(Date.now() + 10_000);
      }
    });

  test('finds one that was never rendered and one that gets there by a remote base, and reads no other', async () => {
    const repo = await world.git.createRepo(uniqueName(), {
      'kustomization.yaml': kustomization('a.yaml'),
      'a.yaml': configMap('a'),
    });
    const blocked = uniqueName();
    await world.control.create(child(blocked, repo.url, '.', 'default', { project: 'missing' }));
    const [layered, other] = await Promise.all([
      world.app({ 'kustomization.yaml': kustomization(repo.url) }),
      world.app([configMap('a')]),
    ]);
    await Promise.all([layered, other].map(compared));
    await atRest(blocked, layered.name, other.name);

    const { following, read } = await search(repo);
    expect(following).toEqual([blocked, layered.name].sort());
    expect(read).toContain(`argocd/${blocked}`);
    expect(read.filter((what) => typeof what !== 'string' || what === `argocd/${other.name}`)).toEqual([]);
  });

  test('finds one that is never reconciled', async () => {
    const repo = await world.git.createRepo(uniqueName(), { 'a.yaml': configMap('a') });
    const app = child(uniqueName(), repo.url, '.', 'default');
    app.metadata.annotations = { 'argocd.argoproj.io/skip-reconcile': 'true' };
    await world.control.create(app);
    await atRest(app.metadata.name);
    expect((await search(repo)).following).toEqual([app.metadata.name]);
  });

  test("adds a reader's parent and children from other repositories", async () => {
    const elsewhere = await world.git.createRepo(uniqueName(), { 'a.yaml': configMap('a') });
    const { name, repo, root } = await family((_, name) => ({
      'root/child.yaml': child(`${name}-child`, elsewhere.url, '.', name),
    }));
    await compared(appHandle(world, `${name}-child`));
    await atRest(root.name, `${name}-child`);
    const both = expect.arrayContaining([root.name, `${name}-child`]);
    expect(await search(repo)).toMatchObject({ all: both, following: [root.name] });
    expect(await search(elsewhere)).toMatchObject({ all: both, following: [`${name}-child`] });
  });

  test('takes an app that has long gone off the list, and keeps one that is still there', async () => {
    const app = await world.app([configMap('a')]);
    await compared(app);
    const [{ table }, pk] = [world.runtime(), APP_LISTS.source(app.repo.url)];
    for (const name of [app.name, 'gone']) await table.put({ pk, sk: `argocd/${name}`, enrolledAt: 1 });
    await search(app.repo, { tidy: true });
    expect((await table.query({ where: [equals('pk', pk)] })).map(({ sk }) => sk)).toEqual([`argocd/${app.name}`]);
  });
});

describe.concurrent('an unmerged revision', () => {
  async function privateRepo(data, annotations) {
    const repo = await world.git.createRepo(uniqueName(), {
      'kustomization.yaml': kustomization('a.yaml'),
      'a.yaml': configMap('ledger', { total: 'confidential-figure' }),
    });
    repo.login = `bank:${uniqueName()}`;
    const [username, password] = repo.login.split(':');
    await world.control.create(repositorySecret({ url: repo.url, username, password, ...data }, annotations));
    return repo;
  }

  test('gets credentials only for repositories that its app reads already, or that are offered', async () => {
    const [used, other, offered] = await Promise.all([
      privateRepo(),
      privateRepo(),
      privateRepo({}, { 'driftless/preview-readable': 'true' }),
    ]);
    const app = await world.app({ 'kustomization.yaml': kustomization(used.url) });
    await compared(app);
    const using = ({ url }) =>
      preview(app.repo, { 'kustomization.yaml': JSON.stringify({ resources: [url], namePrefix: 'x-' }) });
    for (const allowed of [used, offered])
      expect(outline(await using(allowed))).toEqual({ [app.name]: ['update', 'create x-ledger'] });
    const refused = await using(other);
    expect(refused.applications[0].errors).toEqual([
      expect.stringContaining(`a preview gets no credentials for ${other.url}`),
    ]);
    expect(JSON.stringify(refused)).not.toContain('confidential-figure');
  });

  test("gives a set's new app the repository that the set's other apps read", async () => {
    const [chart, config] = await Promise.all([privateRepo(), world.git.createRepo(uniqueName(), { 'apps/a/x': '' })]);
    const spec = { destination: { name: 'in-cluster', namespace: 'default' } };
    const set = await createIdle(folders(config), { repo: chart, n: BY_FOLDER.n, spec });
    await set.has('a');
    expect(outline(await preview(config, { 'apps/b/x': '' }), `${set.name}-`)).toEqual({
      b: ['create', 'create ledger'],
    });
  });

  test("can't borrow another project's credentials through a child app or a set", async ({ onTestFinished }) => {
    const calls = [];
    const listener = createServer((request, response) => response.end('[]', () => calls.push(request.headers)));
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => listener.close());
    const project = await createProject(world, () => ({ sourceRepos: ['*'] }));
    const [bank, token] = [await privateRepo({ project }), secret(uniqueName(), { token: 'confidential-token' })];
    const [{ name, repo }, victim] = await Promise.all([
      family(() => ({ 'root/README.md': 'none yet', 'own/a.yaml': service('s', [{ port: 99999 }]) })),
      world.app(undefined, { repo: bank, project, ...auto }),
      world.control.create(token),
    ]);
    await victim.settled();
    const gitea = {
      api: `http://127.0.0.1:${listener.address().port}`,
      owner: 'o',
      repo: 'r',
      tokenRef: { secretName: token.metadata.name, key: 'token' },
    };
    const result = await preview(repo, {
      'root/apps.yaml': [
        child(`${name}-thief`, bank.url, '.', name, { project }),
        child(victim.name, bank.url, '.', name, { project }),
        child(`${name}-guest`, repo.url, 'own', name, { project }),
        setOf([{ pullRequest: { gitea } }], { name: `${name}-token` }),
        setOf([{ git: { repoURL: bank.url, files: [{ path: 'a.yaml' }] } }], {
          name: `${name}-files`,
          n: '{{.data.total}}',
          spec: { project },
        }),
      ],
    });
    expect(JSON.stringify(result)).not.toMatch(/confidential/);
    expect(calls).toEqual([]);
    for (const app of [`${name}-thief`, victim.name])
      expect(named(result, app).errors).toEqual([expect.stringContaining('authentication failed')]);
    expect(result.applicationSets.map(({ errors }) => errors)).toEqual([
      [expect.stringContaining('authentication failed')],
      [expect.stringContaining('is not run in a preview')],
    ]);
    const guest = named(result, `${name}-guest`);
    expect(guest.warnings).toEqual([expect.stringContaining(`deploys nothing in project '${project}' yet`)]);
    expect(guest.resources).toEqual([expect.not.objectContaining({ error: expect.anything() })]);

    await world.control.create(repositorySecret({ url: repo.url }, { 'driftless/preview-projects': project }));
    const opened = await preview(repo, {
      'root/apps.yaml': child(`${name}-guest`, repo.url, 'own', name, { project }),
    });
    expect(named(opened, `${name}-guest`).resources[0].error).toContain('must be between');
  });

  test("can't hand a parent's private values to whoever may get only its children", async () => {
    const name = uniqueName('f');
    const repo = await world.git.createRepo(name);
    await repo.commit({
      'root/Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'root', version: '1.0.0' }),
      'root/templates/old.yaml': child(`${name}-a`, repo.url, 'own', 'default'),
      'plain/old.yaml': child(`${name}-b`, repo.url, 'own', 'default'),
      'own/kustomization.yaml': kustomization('a.yaml'),
      'own/a.yaml': configMap('a'),
    });
    const project = await createProject(world, () => ({ sourceRepos: [repo.url] }));
    const parent = (source) => world.app(undefined, { repo, source, destination: { namespace: 'argocd' } });
    const [member] = await Promise.all([
      createUser(world, `applications, get, ${project}/*`),
      parent({ path: 'root', helm: { values: 'key: confidential' } }),
      parent({ path: 'plain' }),
      world.app(undefined, { repo, project, source: { path: 'own' }, destination: { namespace: 'default' } }),
    ]);
    const printing = (suffix, namePrefix) =>
      child(`${name}-${suffix}`, repo.url, 'own', 'default', {
        project,
        source: { repoURL: repo.url, path: 'own', kustomize: { namePrefix } },
      });
    const branch = await propose(repo, {
      'root/templates/app.yaml': printing('told', 'x{{.Values.key}}-'),
      'plain/app.yaml': printing('open', 'x-'),
    });
    const [own, whole] = await Promise.all([member, world.api].map((api) => previewOf(api, repo, branch)));
    expect(named(whole, `${name}-told`).resources).toMatchObject([{ name: 'xconfidential-a' }]);
    for (const seen of [own, await member.get(`${PREVIEWS}/${whole.id}`)])
      expect(outline(seen, `${name}-`)).toEqual({ open: ['create', 'create x-a'] });
  });

  test('sees no live object and no vault', async () => {
    const app = await world.app([configMap('a'), secret('s', { k: 'from-git' })], {
      source: { plugin: { name: 'argocd-vault-plugin' } },
    });
    await app.sync();
    await app.edit(secret('s'), { stringData: { k: 'rotated-by-hand' } });
    await world.cluster.create(
      within(app.name, { ...configMap('theirs', { k: 'confidential-value' }), immutable: true }),
    );
    const result = await preview(app.repo, {
      'app.yaml': [
        configMap('a', { k: '<path:secret/data/db#password>' }),
        configMap('theirs'),
        secret('s', { k: 'rotated-by-hand' }),
      ],
    });
    expect(outline(result)).toEqual({ [app.name]: ['update', 'update a', 'update theirs', 'update s'] });
    const [{ errors, warnings, resources }] = result.applications;
    expect([errors, warnings]).toEqual([
      [expect.stringContaining('placeholders have no vault')],
      [expect.stringContaining('from a vault'), expect.stringContaining("is not this application's")],
    ]);
    expect(resources[0].diff).toContain('<path:secret/data/db#password>');
    expect(JSON.stringify(result)).not.toMatch(/confidential|rotated/);
  });

  test('is judged by the project that it adds, which opens nothing', async () => {
    const { name, repo } = await family(() => ({ 'root/README.md': 'none yet' }));
    const project = argo('AppProject', name, { sourceRepos: ['*'], destinations: [{ server: '*', namespace: name }] });
    const result = await preview(repo, {
      'root/apps.yaml': [project, child(`${name}-new`, repo.url, 'new', name, { project: name })],
      'new/a.yaml': [configMap('a'), within('kube-system', configMap('b'))],
    });
    expect(named(result, `${name}-new`)).toMatchObject({
      errors: [],
      warnings: [expect.stringContaining('only the revision would permit it')],
      resources: [
        { name: 'a', action: 'create' },
        { name: 'b', error: expect.stringContaining('not permitted') },
      ],
    });
  });
});

test('`driftless preview` prints a diff or Markdown, and its exit status says how it went', async () => {
  const app = await world.app([configMap('a')]);
  await app.sync();
  const good = await propose(app.repo, { 'app.yaml': configMap('a', { colour: 'red' }) });
  const bad = await propose(app.repo, { 'app.yaml': service('s', [{ port: 0 }]) });
  const run = (args, env) =>
    driftless(['preview', '--repo', app.repo.url, '--revision', ...args], {
      DRIFTLESS_SERVER: world.url,
      DRIFTLESS_AUTH_TOKEN: world.token,
      ...env,
    });
  const [coloured, markdown, refused, failed] = await Promise.all([
    run([good], { FORCE_COLOR: '1' }),
    run([good, '-o', 'markdown', '--exit-code']),
    run([bad]),
    run(['missing']),
  ]);
  expect(coloured).toMatchObject({ status: 0, stdout: expect.stringContaining('\x1b[32m+  colour: red\x1b[39m') });
  expect(markdown).toMatchObject({ status: 7, stdout: expect.stringMatching(/1 application would change.*```diff/s) });
  expect(refused).toMatchObject({ status: 6, stdout: expect.stringMatching(/^create Service \S+\n {2}error: /m) });
  expect(failed).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('unable to resolve') });
});

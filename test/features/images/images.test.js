import { describe, test } from 'vitest';
import { scanPrefix } from '../../../core/features/images/items.ts';
import { PARTITIONS } from '../../../core/platform/store/layout.ts';
import { createProject, rowsOf } from '../../control/access/users.js';
import { appHandle, eventually, uniqueName, useDriftless } from '../../rig/driftless.js';
import { removeLeftovers } from '../../rig/leftovers.js';
import { AUTOMATED, argo, IN_CLUSTER, namespace } from '../../rig/manifests.js';
import { commitsOn, kustomized, stored, updating, useDepot } from './rig.js';

const world = useDriftless();
removeLeftovers(world);
const depot = useDepot(world);
const tenant = () =>
  createProject(world, () => ({ sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] }));

test('an installation that asks for no image update stores nothing for them', async ({ expect }) => {
  await (await world.app(kustomized('depot.test/idle:1.0.0'), { syncPolicy: AUTOMATED })).settled();
  expect(await rowsOf(world, PARTITIONS.images)).toEqual([]);
  expect((await rowsOf(world, PARTITIONS.meta)).flatMap(({ used = [] }) => [...used])).toEqual([]);
});

describe.concurrent('write-back argocd', () => {
  test('follows the highest tag in a range, and a list that comes in part changes nothing', async ({ expect }) => {
    const image = depot.image('1.0.0', '1.2.0', '1.10.0', '1.11.0-rc.1', '2.0.0', 'latest');
    image.pageSize = 2;
    const scans = async () =>
      (await rowsOf(world, PARTITIONS.images)).filter(({ sk }) => sk.startsWith(scanPrefix(image.path)));
    const app = await depot.app(kustomized(`${image.name}:1.0.0`), { 'image-list': `${image.name}:1.x` });
    await depot.runs(app, `${image.name}:1.10.0`);
    expect(image.listings).toBe(1);

    image.push('1.10.1');
    image.intercept = ({ url }, response) => url.includes('last=') && response.writeHead(500).end();
    await app.refresh();
    await depot.warns(app, 'the host is unavailable');
    expect((await app.get()).spec.source.kustomize).toEqual({ images: [`${image.name}:1.10.0`] });

    image.intercept = undefined;
    await world.control.create(stored('argocd-image-updater-secret', { 'webhook.docker-secret': 'hook' }));
    const deliver = (secret) =>
      world
        .as()
        .send('POST', `/api/webhook?type=docker.io&secret=${secret}`, { repository: { repo_name: image.path } });
    expect((await deliver('wrong')).status).toBe(400);
    expect((await deliver('hook')).status).toBe(200);
    await depot.runs(app, `${image.name}:1.10.1`);
    await app.until(({ conditions }) => !conditions);

    // A poll is too far off for a message, so it is `tick` that brings it.
    await depot.settle(app);
    image.push('1.10.2');
    const [scan] = await scans();
    await world.runtime().table.update(scan, { set: { reconcileDueAt: Date.now(), notBefore: Date.now() } });
    await world.host.invoke('tick', {});
    await depot.runs(app, `${image.name}:1.10.2`);

    await world.api.delete(`${app.path}?cascade=false`);
    await eventually(async () => expect(await scans()).toEqual([]));
  });

  test('is undone neither by a parent nor by a set, and an ImageUpdater serves both', async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    const id = uniqueName();
    const repo = await world.git.createRepo(id, kustomized(`${image.name}:1.0.0`));
    const specOf = (name, kustomize) => ({
      project: 'default',
      source: { repoURL: repo.url, path: '.', kustomize: { images: [`${image.name}:1.0.0`], ...kustomize } },
      destination: { server: IN_CLUSTER, namespace: name },
      syncPolicy: AUTOMATED,
    });
    const [child, member] = ['child', 'member'].map((role) => appHandle(world, `${id}-${role}`));
    for (const { name } of [child, member]) await world.cluster.create(namespace(name));
    const applicationRefs = [{ namePattern: `${id}-*`, images: [{ alias: 'shop', imageName: `${image.name}:1.x` }] }];
    const updater = {
      ...argo('ImageUpdater', id, { applicationRefs }),
      apiVersion: 'argocd-image-updater.argoproj.io/v1alpha1',
    };
    const template = { metadata: { name: member.name }, spec: specOf(member.name) };
    const set = argo('ApplicationSet', id, { generators: [{ list: { elements: [{}] } }], template });
    const manifests = (kustomize) => [updater, argo('Application', child.name, specOf(child.name, kustomize))];
    await world.control.create(set);
    const parent = await world.app(manifests(), { syncPolicy: AUTOMATED, destination: { namespace: 'argocd' } });
    for (const app of [child, member]) await eventually(() => depot.runs(app, `${image.name}:1.1.0`));
    expect(image.listings).toBe(1);
    await parent.refresh();
    expect((await parent.settled()).history).toHaveLength(1);

    const change = { commonAnnotations: { round: '2' } };
    await parent.push(manifests(change));
    await world.control.patch(set, { spec: { template: { spec: specOf(member.name, change) } } });
    for (const app of [child, member]) {
      await eventually(async () => expect((await app.get()).spec.source.kustomize).toMatchObject(change));
      expect((await app.get()).spec.source.kustomize.images).toEqual([`${image.name}:1.1.0`]);
      expect((await app.get()).metadata.generation).toBe(3);
    }
  });

  test('leaves a paused app alone, and refuses to pass a promotion by', async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    const notes = { 'image-list': image.name, 'force-update': 'true' };
    const appWith = (annotations) => depot.app(kustomized(`${image.name}:1.0.0`), notes, { annotations });
    const [paused, promoted] = await Promise.all([
      appWith({ 'driftless/paused': 'true' }),
      appWith({ 'driftless/promote-from': 'staging' }),
    ]);
    await depot.warns(promoted, 'would deploy an image that the apps in driftless/promote-from have not run');
    await depot.settle(paused);
    expect(image.listings).toBe(0);
    await paused.update({ metadata: { annotations: { 'driftless/paused': null } } });
    await depot.runs(paused, `${image.name}:1.1.0`);
    expect((await promoted.get()).spec.source.kustomize).toBeUndefined();
  });

  test("sends a registry only what the app's project has been given", async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    image.login = 'reader:pull-password';
    const [project, name] = [await tenant(), uniqueName('pull')];
    const pull = stored(name, { login: image.login });
    await world.control.create(pull);
    const notes = { 'image-list': `shop=${image.name}`, 'shop.pull-secret': `secret:argocd/${name}#login` };
    const app = await depot.app(kustomized(`${image.name}:1.0.0`), notes, { project });
    await depot.warns(app, `there is no Secret ${name} that project '${project}' may use`);
    expect(image.requests).toEqual([]);
    await world.control.patch(pull, { metadata: { annotations: { 'driftless/image-projects': project } } });
    await depot.runs(app, `${image.name}:1.1.0`);
  });
});

describe.concurrent('write-back git', () => {
  test('makes one commit for what is found together, on the new head if the branch has moved', async ({ expect }) => {
    const [shop, cart] = [depot.image('1.0.0'), depot.image('1.9')];
    const [own, shared] = [kustomized(`${shop.name}:1.0.0`), kustomized(`${shop.name}:1.0.0`, `${cart.name}:1.9`)];
    const commented = `resources: [web.yaml] # all\r\nimages:\r\n- name: ${cart.name}\r\n  newTag: '1.9' # cart\r\n`;
    const repo = await depot.repo({
      ...Object.fromEntries(Object.entries(own).map(([file, content]) => [`a/${file}`, content])),
      'b/web.yaml': shared['web.yaml'],
      'b/kustomization.yaml': commented,
    });
    const notes = { 'write-back-method': 'git' };
    const [a, b] = await Promise.all([
      depot.app([], { ...notes, 'image-list': shop.name }, { repo, source: { path: 'a' } }),
      depot.app(
        [],
        { ...notes, 'image-list': `${shop.name}, ${cart.name}`, 'write-back-target': 'kustomization' },
        { repo, source: { path: 'b', targetRevision: 'main' } },
      ),
    ]);
    await Promise.all([depot.runs(a, `${shop.name}:1.0.0`), depot.runs(b, `${cart.name}:1.9`)]);
    await eventually(() => expect([shop.listings, cart.listings]).toEqual([1, 1]));

    repo.intercept = async ({ method, url }) => {
      if (method !== 'POST' || !url.endsWith('receive-pack')) return;
      repo.intercept = undefined;
      await repo.commit({ 'README.md': 'meanwhile' }, 'Get in between');
    };
    shop.push('1.1.0');
    cart.push('1.10');
    await b.refresh();
    await Promise.all([depot.runs(a, `${shop.name}:1.1.0`), depot.runs(b, `${shop.name}:1.1.0`, `${cart.name}:1.10`)]);
    expect((await repo.git('log', '--format=%s')).split('\n')).toEqual([
      `Update the images of ${[a.name, b.name].sort().join(', ')}`,
      'Get in between',
      'Add the first files',
    ]);
    expect(await repo.git('show', `main:a/.argocd-source-${a.name}.yaml`)).toBe(
      `kustomize:\n  images:\n    - ${shop.name}:1.1.0`,
    );
    expect(await repo.git('show', 'main:b/kustomization.yaml')).toBe(
      `${commented.replace("'1.9'", "'1.10'")}- name: ${shop.name}\r\n  newTag: 1.1.0`,
    );
    await repo.git('fsck', '--strict');
  });

  test("commits once when the host's answer is lost, and leaves a person's revert", async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    const repo = await depot.repo(kustomized(`${image.name}:1.0.0`));
    repo.intercept = ({ method, url }, response) => {
      if (method === 'POST' && url.endsWith('receive-pack')) response.end = () => response.destroy();
    };
    const app = await depot.app([], { 'image-list': image.name, 'write-back-method': 'git' }, { repo });
    await depot.runs(app, `${image.name}:1.1.0`);
    expect(await commitsOn(repo)).toBe(2);

    await repo.git('revert', '--no-edit', 'HEAD');
    await app.refresh();
    await depot.warns(app, 'was changed after 1.1.0 was written to it');
    expect(await commitsOn(repo)).toBe(3);
  });

  test('leaves a revert that comes before it knows that its push has arrived', async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    const repo = await depot.repo(kustomized(`${image.name}:1.0.0`));
    repo.intercept = ({ method, url }, response) => {
      if (method !== 'POST' || !url.endsWith('receive-pack')) return;
      repo.intercept = undefined;
      response.end = () => repo.git('revert', '--no-edit', 'HEAD').then(() => response.destroy());
    };
    const app = await depot.app([], { 'image-list': image.name, 'write-back-method': 'git' }, { repo });
    await depot.warns(app, 'was changed after 1.1.0 was written to it');
    expect(await commitsOn(repo)).toBe(3);
  });

  test("with shared credentials, writes only a tenant's own file", async ({ expect }) => {
    const image = depot.image('1.0.0', '1.1.0');
    const repo = await depot.repo(kustomized(`${image.name}:1.0.0`));
    const notes = { 'image-list': image.name, 'write-back-method': 'git', 'write-back-target': 'kustomization' };
    const app = await depot.app([], notes, { repo, project: await tenant() });
    await depot.warns(app, "may write only an app's .argocd-source file");
    expect(await commitsOn(repo)).toBe(1);
    await app.update({ metadata: { annotations: updating({ 'write-back-target': null }) } });
    await depot.runs(app, `${image.name}:1.1.0`);
  });
});

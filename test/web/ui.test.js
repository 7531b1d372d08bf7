import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, vi } from 'vitest';
import { createUser } from '../control/access/users.js';
import { startLogNode } from '../features/live/kubelet.js';
import { liveRoutes, openProject } from '../features/live/rig.js';
import { APPS, appHandle, eventually, PASSWORD, uniqueName, useDriftless } from '../rig/driftless.js';
import { startGitea } from '../rig/gitea.js';
import {
  AUTOMATED,
  argo,
  configMap,
  deployment,
  hook,
  IN_CLUSTER,
  inWave,
  job,
  secret,
  service,
  withOptions,
} from '../rig/manifests.js';
import { ROOT } from '../rig/programs.js';
import { confirm, dialogOf, fill, follow, press, review, saved, sees, typeYaml, useBrowser } from './rig.js';

// Five of these share the processors at a time.
vi.setConfig({ testTimeout: 180_000 });

const world = useDriftless();
const test = useBrowser(world);

const MARKUP = '<img src=x onerror=alert(1)>';
const pageOf = ({ name }, tab = 'resources') => `/applications/argocd/${name}?tab=${tab}`;
const listed = (scope, name) => scope.getByRole('list', { name }).getByRole('listitem');
const reads = (locator, patterns) =>
  eventually(async () =>
    expect(await locator.allInnerTexts()).toEqual(patterns.map((it) => expect.stringMatching(it))),
  );
const lists = (scope, name, patterns) => reads(listed(scope, name), patterns);

async function tokenWith(...permissions) {
  const name = uniqueName('user');
  await world.settings({ [`accounts.${name}`]: 'apiKey' });
  const policy = permissions.map((line) => `p, ${name}, ${line}, allow`).join('\n');
  await world.settings({ [`policy.${name}.csv`]: policy }, 'argocd-rbac-cm');
  return (await world.api.post(`/api/v1/account/${name}/token`, {})).token;
}

describe.concurrent('signing in', () => {
  test('the page and its assets come with a strict policy, and need no token', async () => {
    const page = await fetch(`${world.url}/applications/argocd/any`);
    const policy = page.headers.get('content-security-policy');
    expect(policy).toMatch(/default-src 'none'; script-src 'self';.*frame-ancestors 'none'; require-trusted-types/);
    expect(policy).not.toContain('unsafe');
    const [script] = /\/assets\/main-\w+\.js/.exec(await page.text());
    for (const encoding of ['gzip', 'identity']) {
      const asset = await fetch(world.url + script, { headers: { 'accept-encoding': encoding } });
      expect(asset.headers.get('cache-control')).toContain('immutable');
      expect(await asset.text()).toContain('Sign in to Driftless');
    }
    for (const path of ['/assets/constructor', '/assets/..%2Fui.json', '/api/v1/nothing'])
      expect((await fetch(world.url + path)).status, path).toBe(404);
  });

  test("Lambda's bundle of api has the UI in its own folder", () => {
    const { page, assets } = JSON.parse(readFileSync(join(ROOT, 'dist/functions/api/ui.json'), 'utf8'));
    const code = Object.values(assets).map(({ gzip }) => gunzipSync(Buffer.from(gzip, 'base64')));
    const named = [page, ...code].join().match(/(?<="\/assets\/|"\.\/)[\w.-]+-[A-Z\d]{8}\.\w+(?=")/g);
    expect([...new Set(named)].sort()).toEqual(Object.keys(assets).sort());
  });

  test('a password leads back to the link that was opened, the theme is kept, and signing out ends it', async ({
    open,
  }) => {
    const page = await open('/settings/projects/default', { token: null });
    await fill(page, { Username: 'admin', Password: 'wrong' });
    await page.keyboard.press('Enter');
    await sees(page.getByRole('alert'), /invalid username or password/i);
    await review(page, 'login');
    await fill(page, { Password: PASSWORD });
    await press(page, 'Sign in');
    await sees(page, 'What its applications may do');

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await press(page, 'Switch theme');
    await page.reload();
    expect(await background()).not.toBe(light);

    await follow(page, 'Sign out admin');
    await sees(page, 'Sign in to Driftless');
    await page.goto('/login?return_url=//elsewhere.invalid/');
    await fill(page, { Username: 'admin', Password: PASSWORD });
    await press(page, 'Sign in');
    await page.waitForURL(`${world.url}/applications`);
  });

  test('SSO goes through the provider and back', async ({ open, onTestFinished }) => {
    const gitea = await startGitea();
    onTestFinished(() => gitea.stop());
    const application = { name: 'Driftless', confidential_client: true, redirect_uris: [`${world.url}/auth/callback`] };
    const { client_id: clientID, client_secret: clientSecret } = await gitea.api(
      'POST',
      '/user/applications/oauth2',
      application,
    );
    const { issuer } = await (await fetch(`${gitea.url}/.well-known/openid-configuration`)).json();
    await world.settings({
      url: world.url,
      'oidc.config': JSON.stringify({ name: 'Gitea', issuer, clientID, clientSecret }),
    });

    const page = await open('/auth/callback?state=stale', { token: null });
    await sees(page.getByRole('alert'), 'login failed');
    await page.goto('/applications?search=shop');
    await follow(page, 'Sign in with Gitea');
    await page.locator('#user_name').fill(gitea.username);
    await page.locator('#password').fill(gitea.password);
    await page.keyboard.press('Enter');
    await page.locator('#authorize-app').click();
    await sees(page, 'Sign out operator@example.com');
    expect(page.url()).toBe(`${world.url}/applications?search=shop`);
    await sees(page, 'No applications that you may see');
    await follow(page, 'Audit log');
    await sees(page.getByRole('alert'), 'An administrator can grant access');
  });
});

describe.concurrent('applications', () => {
  test('the fleet filters, follows changes, survives a lost connection and works by keyboard', async ({ open }) => {
    const { name: project } = await openProject(world);
    const token = await tokenWith(`applications, get, ${project}/*`);
    const synced = await world.app([configMap('a')], { name: `${project}-cart`, project, syncPolicy: AUTOMATED });
    await world.app([configMap('a')], { name: `${project}-search`, project });
    const page = await open('/', { token });
    const shows = (...ends) => reads(page.locator('[data-row]'), ends);
    await sees(page.getByRole('row', { name: synced.name }), 'Synced');
    await review(page, 'fleet', { dark: true });

    await page.getByRole('button', { name: 'Out of sync' }).click();
    await shows('search');
    await follow(page, 'Clear the filters');
    await page.getByLabel('Cluster').selectOption('in-cluster');
    await page.getByLabel('Project', { exact: true }).selectOption(project);
    const added = await world.app([], { name: `${project}-added`, project });
    await shows('added', 'cart', 'search');

    // Away from the page nothing is asked, and what happened meanwhile must still arrive.
    await follow(page, 'Projects');
    await world.api.delete(`${added.path}?cascade=false`);
    await page.route('**/changes/**', (route) => route.abort());
    await page.goBack();
    await sees(page.getByRole('alert'), "can't be reached");
    await page.unrouteAll();
    await shows('cart', 'search');

    await page.keyboard.press('/');
    await page.keyboard.type('CART');
    await shows('cart');
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await sees(page.getByRole('list', { name: 'Resources' }), 'ConfigMap');
    await page.getByRole('button', { name: 'Sync', disabled: true }).waitFor();
    await page.keyboard.press('s');
    await sees(page, `Your role lacks the permission "applications, sync" for ${project}/${synced.name}`);
    await page.goto('/applications/nothing');
    await sees(page, 'No such application');
  });

  test("an app's page holds no stream, asks nothing while hidden, and drops what the user may no longer see", async ({
    open,
  }) => {
    const app = await world.app([configMap('a')]);
    await app.sync();
    const user = await createUser(world, `applications, get, default/${app.name}`);
    const page = await open('/projects', { token: user.token });
    const asked = [];
    page.on('request', (request) => asked.push(new URL(request.url()).pathname));
    await page.clock.install();
    await page.goto(pageOf(app));
    await page.waitForResponse((response) => response.url().includes(`${app.path}?`) && response.status() === 304);
    expect(asked.filter((path) => path.includes('/stream/'))).toEqual([]);

    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    await hide(true);
    await app.update({ metadata: { annotations: { 'driftless/paused': 'while hidden' } } });
    await app.until(({ conditions = [] }) => conditions.some(({ type }) => type === 'PausedWarning'));
    await page.clock.runFor(60_000);
    asked.length = 0;
    await page.clock.runFor(120_000);
    expect(asked).toEqual([]);
    await hide(false);
    await sees(page, /is paused \(while hidden\)/);

    await world.settings({ [`policy.${user.name}.csv`]: '' }, 'argocd-rbac-cm');
    await sees(page, 'No such application');
  });

  test('a fleet of 5,000 draws a screenful of rows, and its last can be reached', async ({ open }) => {
    const items = Array.from({ length: 5000 }, (_, at) => argo('Application', `app-${1000 + at}`, { project: 'many' }));
    const page = await open('/projects', { token: await tokenWith() });
    await page.route('**/api/v1/applications?*', (route) =>
      route.fulfill({ json: { items, metadata: { resourceVersion: `${Date.now()}` } } }),
    );
    await follow(page, 'Applications');
    await sees(page, '5,000 applications');
    await page.evaluate(() => window.scrollTo(0, document.body.scrollHeight));
    await sees(page, 'app-5999');
    expect(await page.getByRole('row').count()).toBeLessThan(50);
    await page.getByRole('searchbox').fill('app-1234');
    await sees(page, '1 of 5,000 applications');
    await sees(page.getByRole('table'), 'app-1234');
  });

  test('an app is created, synced wave by wave, and shows its tree, manifest, events and logs', async ({
    open,
    onTestFinished,
  }) => {
    const node = await startLogNode(world.cluster);
    onTestFinished(() => node.stop());
    const name = uniqueName('shop');
    const repo = await world.git.createRepo(name, {
      'app.yaml': [
        hook('PreSync', job('migrate')),
        configMap('settings', { banner: MARKUP }),
        secret('keys', { token: 'not-for-the-page' }),
        inWave(1, deployment('worker', { image: 'example/held' })),
        inWave(2, node.hosting(deployment('web'))),
        inWave(2, service('web')),
      ],
    });
    const app = appHandle(world, name);
    const page = await open('/applications');
    await press(page, 'New application');
    await fill(dialogOf(page), { Name: name, Repository: repo.url, Path: 'nowhere', Namespace: name });
    await page.getByLabel('Create the namespace').check();
    await press(dialogOf(page), 'Create');
    await sees(dialogOf(page).getByRole('alert'), 'nowhere');
    await review(page, 'create');
    await fill(dialogOf(page), { Path: '.' });
    await press(dialogOf(page), 'YAML');
    await press(dialogOf(page), 'Create');
    await sees(page, 'Missing');

    await confirm(page, 'Sync', 'Sync');
    const wave = (title) =>
      page.getByRole('listitem').filter({ has: page.getByRole('heading', { name: title, exact: true }) });
    await sees(wave('Sync wave 1'), /Pod worker-.*Pending/);
    await sees(wave('Sync wave 1'), 'Waiting for rollout to finish');
    await sees(wave('PreSync wave 0'), '2 of 2 done');
    await sees(wave('Sync wave 2'), '0 of 2 done');
    await review(page, 'timeline', { dark: true });
    await app.release();
    await sees(page.getByRole('region', { name: 'Last sync' }), 'Succeeded');
    await sees(wave('Sync wave 2'), '2 of 2 done');

    await follow(page, 'Resources');
    await sees(page, /Pod web-/);
    await review(page, 'tree');
    await follow(page, 'ConfigMap settings');
    await sees(dialogOf(page), MARKUP);
    await review(page, 'manifest');
    await page.keyboard.press('Escape');
    await follow(page, 'Secret keys');
    await sees(dialogOf(page), '++++++++');
    await page.keyboard.press('Escape');

    const pod = (await liveRoutes(world.api, app).nodes('Pod', 3)).find((it) => it.name.startsWith('web'));
    await follow(page, 'Deployment web');
    await follow(dialogOf(page), 'Events');
    await sees(dialogOf(page), 'ScalingReplicaSet');
    node.container(pod).write(`\u001b[32mlistening ${MARKUP}`);
    await follow(dialogOf(page), 'Logs');
    await sees(page.getByRole('log'), `listening ${MARKUP}`);
    node.container(pod).write('GET /cart 200');
    await sees(page.getByRole('log'), 'GET /cart 200');
    await review(page, 'logs');
    await confirm(page, 'Scale', 'Scale', { replicas: '2' });
    await eventually(async () => expect((await app.live(deployment('web'))).spec.replicas).toBe(2));
  });

  test('the diff, and confirmations that list what a sync, a rollback and a deletion remove', async ({ open }) => {
    const [kept, old, late] = [
      withOptions('Prune=false,Delete=false', configMap('kept')),
      configMap('old'),
      configMap('late'),
    ];
    const app = await world.app([configMap('main', { size: 'small' }), kept, old, late]);
    await app.sync();
    const next = [configMap('main', { size: 'large' }), configMap('new')];
    await app.repo.commit({ 'app.yaml': [...next, late] }, `Grow ${MARKUP}`);
    const page = await open(`/applications/${app.name}`);
    await press(page, 'Refresh');
    await sees(page, `Grow ${MARKUP}`);
    await follow(page, /^Diff/);
    const row = page.getByRole('row').filter({ hasText: 'large' });
    await reads(row.locator('mark'), ['^small$', '^large$']);
    await review(page, 'diff', { dark: true });

    await press(page, 'Sync');
    await page.getByLabel(/^Prune\s*Delete/).check();
    await lists(page, 'To be pruned', [/old/]);
    await lists(page, 'To be kept', [/kept.*Prune=false/s]);
    await review(page, 'sync', { dark: true });
    await app.repo.commit({ 'app.yaml': next });
    await press(dialogOf(page), 'Sync and prune');
    await sees(dialogOf(page), 'more would be pruned than was listed');
    await lists(page, 'To be pruned', [/late|old/, /late|old/]);
    await press(dialogOf(page), 'Sync and prune');
    await Promise.all([app.vanishes(old), app.vanishes(late)]);

    await follow(page, 'History');
    await sees(page.getByRole('row', { name: /^1/ }), 'latest');
    await press(page, 'Roll back to deployment 0');
    await page.getByLabel(/^Prune/).check();
    await lists(page, 'To be pruned', [/new/]);
    await press(dialogOf(page), 'Roll back');
    await Promise.all([app.appears(old), app.vanishes(configMap('new'))]);
    await app.finished();
    await follow(page, 'Events');
    await sees(page, 'admin initiated sync');

    await app.refresh();
    const { destination } = (await app.get()).spec;
    const doomed = async () =>
      (await world.api.get(`${app.path}/removals?action=delete`)).items.map(({ name }) => name).sort();
    await app.update({ spec: { destination: { server: 'https://unregistered.example.test' } } });
    await sees(page, 'Invalid spec error');
    expect(await doomed()).toEqual(['kept', 'late', 'main', 'old']);
    await app.update({ spec: { destination } });
    await app.refresh();

    await press(page, 'Delete');
    await lists(page, 'To be kept', [/kept.*Delete=false/s]);
    await sees(dialogOf(page), '3 resources will be deleted');
    await fill(page, { 'Type its name to confirm': 'another' });
    await press(dialogOf(page), 'Delete');
    await sees(dialogOf(page), "isn't its name");
    await fill(page, { 'Type its name to confirm': app.name });
    await press(dialogOf(page), 'Delete');
    await sees(page, 'This application has been deleted');
    expect([await app.live(old), (await app.live(kept)).kind]).toEqual([undefined, 'ConfigMap']);
  });

  test('a prune and a deletion that need a person are approved from the page', async ({ open }) => {
    const [pruned, deleted] = [
      withOptions('Prune=confirm', configMap('a')),
      withOptions('Delete=confirm', configMap('b')),
    ];
    const app = await world.app([pruned, deleted]);
    await app.sync();
    await app.commit([deleted]);
    await app.startSync({ prune: true });
    const page = await open(`/applications/${app.name}?operation=true`);
    await confirm(page, 'Review the deletion', 'Approve and delete');
    await Promise.all([app.vanishes(pruned), app.finished()]);
    await app.update({ metadata: { annotations: null } });
    await world.api.delete(app.path);
    await sees(page, 'The deletion needs approval');
    await press(page, 'Review the deletion');
    await lists(page, 'To be deleted', ['ConfigMap b']);
    await press(dialogOf(page), 'Approve and delete');
    await app.vanishes(deleted);
  });

  test('a sync takes options and a choice of resources, and can be terminated', async ({ open }) => {
    const app = await world.app([hook('PreSync', job('slow', 'example/held')), configMap('a'), configMap('b')]);
    const page = await open(pageOf(app));
    await sees(page, 'Missing');
    await press(page, 'Sync');
    await page.getByText('Options', { exact: true }).click();
    await page.getByLabel('Server-side apply').check();
    await page.getByText('Resources: all').click();
    await page.getByLabel(/ConfigMap.*\/b$/).uncheck();
    await press(dialogOf(page), 'Sync');
    await saved(page);
    await app.appears(configMap('a'));
    const { sync } = (await app.finished()).operation;
    expect(sync).toMatchObject({ syncOptions: ['ServerSideApply=true'], resources: [{ name: 'a' }] });

    await confirm(page, 'Sync', 'Sync');
    await sees(page, /waiting for completion of hook/);
    await confirm(page, 'Terminate', 'Terminate');
    await sees(page, 'Operation terminated');
    await sees(page, 'not reached');
    expect(await app.live(configMap('b'))).toBeUndefined();
  });
});

describe.concurrent('safe changes', () => {
  test('an app says which dependency it waits for, a sync can override that, and it can be paused', async ({
    open,
  }) => {
    const database = await world.app([configMap('a')]);
    const app = await world.app([configMap('a')]);
    const page = await open(pageOf(app, 'settings'));
    await press(page, 'Change');
    await page.getByLabel('Sync automatically').check();
    await fill(page, { 'Depends on': database.name });
    await press(dialogOf(page), 'Save');
    await sees(page, 'Waiting for a dependency');
    await sees(listed(page, 'Dependencies').first(), 'Out of sync');
    await review(page, 'settings');
    await press(page, 'Sync');
    await page.getByLabel('Wait for dependencies').check();
    await press(dialogOf(page), 'Sync');
    await sees(page.getByRole('region', { name: 'Timeline' }), database.name);
    await confirm(page, 'Terminate', 'Terminate');
    await confirm(page, 'Sync', 'Sync');
    await app.appears(configMap('a'));

    await confirm(page, 'Pause', 'Pause', { Reason: 'incident 12' });
    await sees(page, /is paused \(incident 12\), and changes nothing until it is resumed/);
    await confirm(page, 'Resume', 'Resume');
    await app.until(({ conditions = [] }) => !conditions.some(({ type }) => type === 'PausedWarning'));
  });

  test('an automatic rollback is explained, and a subscriber is told of it', async ({ open, onTestFinished }) => {
    const receiver = createServer((_, response) => response.end());
    await once(receiver.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => receiver.close());
    const url = `http://127.0.0.1:${receiver.address().port}`;
    await world.settings({ 'service.webhook.pager': JSON.stringify({ url }) }, 'argocd-notifications-cm');
    const app = await world.app([configMap('a')], {
      syncPolicy: AUTOMATED,
      annotations: { 'driftless/rollback-after': '10m' },
    });
    await app.settled();

    const page = await open(pageOf(app, 'notifications'));
    await confirm(page, 'Subscribe', 'Subscribe', { Trigger: 'on-rolled-back', Service: 'pager' });
    await sees(page.getByRole('table', { name: 'Subscriptions' }), 'on-rolled-back');
    await app.push([configMap('a'), hook('PreSync', job('check', 'example/fail')), configMap('b')]);
    await sees(page, 'Rolled back automatically');
    await sees(page.getByRole('table', { name: 'Recent deliveries' }), 'Delivered');
    await review(page, 'notifications');
    await press(page, 'Unsubscribe on-rolled-back pager');
    await sees(page, 'Nobody is told');
  });

  test("a set's held deletion is listed, and goes ahead once approved", async ({ open }) => {
    const name = uniqueName('set');
    const repo = await world.git.createRepo(name, { 'README.md': '' });
    const generating = (ids) => [{ list: { elements: ids.map((id) => ({ id })) } }];
    const spec = { project: 'default', source: { repoURL: repo.url, path: '.' }, destination: { server: IN_CLUSTER } };
    const set = argo('ApplicationSet', name, {
      generators: generating([...'abcdef']),
      template: { metadata: { name: `${name}-{{id}}` }, spec },
    });
    const page = await open('/applicationsets');
    await press(page, 'New ApplicationSet');
    await typeYaml(page, JSON.stringify(set));
    await press(dialogOf(page), 'Create');
    await sees(page, `${name}-f`);
    await world.control.patch(set, { spec: { generators: generating(['a']) } });
    await sees(page, 'Deleting 5 of 6 applications');
    await review(page, 'held');
    await press(page, 'Review the deletion');
    await lists(
      page,
      'To be deleted',
      [...'bcdef'].map((id) => `^${name}-${id}$`),
    );
    await press(dialogOf(page), 'Approve and delete');
    await eventually(async () => expect((await world.api.get(`${APPS}?repo=${repo.url}`)).items).toHaveLength(1));
    await follow(page, 'ApplicationSets');
    await sees(page.getByRole('row', { name }), 'list');
  });

  test('a preview shows what a branch would change', async ({ open }) => {
    const app = await world.app([configMap('main', { size: 'small' }), configMap('old')]);
    await app.sync();
    await app.repo.git('checkout', '--quiet', '-b', 'bigger');
    await app.repo.commit({ 'app.yaml': [configMap('main', { size: MARKUP }), configMap('new')] });
    await app.repo.git('checkout', '--quiet', 'main');
    const page = await open('/previews');
    await fill(page, { Repository: app.repo.url, Revision: 'bigger' });
    await press(page, 'Preview');
    await sees(page, '1 to create, 1 to update, 1 to prune');
    await sees(page.getByRole('region', { name: app.name }).locator('ins'), MARKUP);
    await review(page, 'preview');
  });
});

test.concurrent('projects, clusters and repositories are shown and changed, and the audit log has it', async ({
  open,
}) => {
  const name = uniqueName('team');
  const page = await open('/projects');
  await confirm(page, 'New project', 'Create', { Name: name, Description: MARKUP, Repositories: '*' });
  await sees(page, MARKUP);

  await follow(page, 'Clusters');
  await sees(page.getByRole('table'), IN_CLUSTER);

  const repo = await world.git.createRepo(name, { 'README.md': '' });
  await follow(page, 'Repositories');
  await press(page, 'Connect a repository');
  await fill(dialogOf(page), { URL: repo.url });
  await dialogOf(page).getByLabel('Project', { exact: true }).selectOption(name);
  await press(dialogOf(page), 'Connect');
  await sees(page.getByRole('row', { name: repo.url }), 'Successful');
  await confirm(page, `Remove ${repo.url}`, 'Remove');
  await sees(page, 'No repositories that you may see');

  await follow(page, 'Audit log');
  await fill(page, { Project: name });
  await reads(page.locator('td[data-heading=Action]'), ['delete', 'create', 'create']);
  await review(page, 'audit');
});

import { describe, expect, test } from 'vitest';
import { driftless } from '../../cli/run.js';
import { eventually, uniqueName, useDriftless } from '../../rig/driftless.js';
import { configMap, deployment, hook, job, secret } from '../../rig/manifests.js';
import { propose } from '../previews/rig.js';
import { FROM, layout, stagesIn, version } from './rig.js';

const world = useDriftless();
const { stage, pair, runs, says, promote, rests, itemOf } = stagesIn(world);

const MANUAL = { 'driftless/promotion': 'manual' };
const base = (...manifests) => ({ 'base/app.yaml': manifests });
const versionIn = async (app) => (await app.live(version()))?.data.v;
const auditOf = async (app) =>
  (await world.api.get(`/api/v1/audit?object=default/${app.name}`)).items.filter(({ action }) => action === 'promote');

describe.concurrent('promotion', () => {
  test('prod stays Synced at the proven commit, and heals to it, until staging is Healthy with the next', async () => {
    const { repo, staging, prod } = await pair([version('1')]);
    const first = repo.head;
    await runs(prod, first);
    await staging.push(base(version('2'), deployment('web', { image: 'example/held' })));
    await says(prod, `Revision ${repo.head.slice(0, 7)} waits for ${staging.name}, which is Synced and Progressing`);
    await prod.edit(version(), { data: { v: 'edited' } });
    await eventually(async () => expect(await versionIn(prod)).toBe('1'));
    await runs(prod, first);
    await rests(prod);

    await staging.release();
    await runs(prod, repo.head);
    await eventually(async () => expect(await auditOf(prod)).toHaveLength(2));
    const metrics = (await world.api.send('GET', '/metrics')).text;
    expect(metrics).toMatch(new RegExp(`^driftless_app_commit_to_stage_seconds{.*"${prod.name}".*} \\d+$`, 'm'));
  });

  test('no kind of sync gets past the gate', async () => {
    const { repo, staging, prod } = await pair([version('1')], {}, { syncPolicy: {} });
    const first = repo.head;
    await prod.until(({ sync }) => sync.revision === first);
    await staging.push(base(version('2'), hook('PostSync', job('smoke', 'example/held'))));
    await says(prod, `waits for ${staging.name}, which is syncing`);

    for (const request of [{}, { revision: 'HEAD' }])
      expect((await prod.sync(request)).syncResult.revision).toBe(first);
    const local = { manifests: [JSON.stringify(version('local'))] };
    const { source } = (await prod.get()).spec;
    for (const sync of [{ revision: repo.head }, { revision: 'main' }, local])
      await expect(prod.startSync(sync)).rejects.toThrow(/400.*not been promoted/);
    for (const sync of [{ revision: repo.head }, local, { source: { ...source, targetRevision: 'main' } }]) {
      await prod.update({ operation: { sync } });
      expect(await prod.finished()).toMatchObject({
        phase: 'Failed',
        message: expect.stringMatching('not been promoted'),
      });
    }
    expect(await versionIn(prod)).toBe('1');

    await staging.release();
    await prod.until(({ sync }) => sync.revision === repo.head);
    await prod.startSync();
    await prod.appears(job('smoke'));
    await prod.release();
    await prod.finished();
    await world.api.post(`${prod.path}/rollback`, { id: 0 });
    expect((await prod.finished()).syncResult.revision).toBe(first);
  });

  test("a commit to prod's own folder passes through stages that it doesn't touch, and none goes back after a force-push", async () => {
    const repo = await world.git.createRepo(uniqueName(), layout([version('1')], ['eu', 'us', 'staging', 'prod']));
    const first = repo.head;
    const [eu, us] = await Promise.all([stage(repo, 'eu'), stage(repo, 'us')]);
    const staging = await stage(repo, 'staging', { [FROM]: `${eu.name}, argocd/${us.name}` });
    const prod = await stage(repo, 'prod', { [FROM]: staging.name });
    await runs(prod, first);
    await prod.push({ 'prod/own.yaml': configMap('prod', { v: '2' }) });
    const second = repo.head;
    await runs(prod, second);

    await repo.git('reset', '--hard', first);
    await world.deliver(repo);
    await runs(eu, first);
    await eventually(async () => expect((await prod.refresh()).promotion.revisions).toEqual([second]));
    await prod.push(base(version('rewritten')));
    await runs(prod, repo.head);
    expect((await prod.status()).history.map(({ revision }) => revision)).toEqual([first, second, repo.head]);
  });

  test('a fix that reaches staging after a hotfix was forced follows it, however late that is served', async () => {
    const { repo, staging, prod } = await pair([version('1')]);
    await runs(prod, repo.head);
    await propose(repo, base(version('hotfix')), 'hotfix');
    const skip = (value) => prod.update({ metadata: { annotations: { 'argocd.argoproj.io/skip-reconcile': value } } });
    await skip('true');
    const forcing = promote(prod, { revision: 'hotfix', force: true });
    await eventually(async () => expect(await itemOf(prod)).toHaveProperty('promotionRequest'));
    await staging.push(base(version('fix')));
    await runs(staging, repo.head);
    await skip(null);
    expect((await forcing).status).toBe(200);
    await runs(prod, repo.head);
  });

  test('a manual app deploys nothing until a person with the right promotes, and a hotfix takes force', async () => {
    const { repo, staging, prod } = await pair([version('1'), secret('s', { key: 'first-password' })], MANUAL);
    const first = repo.head;
    await says(prod, /^Nothing is deployed until .* is proven, and waits for driftless promote/);
    expect(await prod.status()).toMatchObject({ sync: { status: 'OutOfSync' }, health: { status: 'Missing' } });
    const team = uniqueName();
    await world.settings({ [`accounts.${team}`]: 'apiKey' });
    const policy = ['get', 'sync'].map((action) => `p, ${team}, applications, ${action}, default/${prod.name}, allow`);
    await world.settings({ 'policy.csv': policy.join('\n') }, 'argocd-rbac-cm');
    const user = world.as((await world.api.post(`/api/v1/account/${team}/token`, {})).token);
    expect((await promote(prod, {}, user)).body.revisions).toEqual([first]);
    await runs(prod, first);

    await repo.commit(
      base(version('2'), secret('s', { key: 'second-password' }), deployment('web', { image: 'example/held' })),
      'Add the web server',
    );
    await world.deliver(repo);
    await says(prod, 'Synced and Progressing');
    const revision = repo.head;
    expect(await promote(prod, { revision }, user)).toMatchObject({
      status: 400,
      text: expect.stringMatching('Progressing'),
    });
    expect((await promote(prod, { revision, force: true }, user)).status).toBe(403);
    for (const request of [
      { revision: 'f'.repeat(40), force: true },
      { commit: first },
      { revisions: [first], sourcePositions: [1] },
    ])
      expect((await promote(prod, request)).status).toBe(400);
    expect((await user.get('/api/v1/releases')).items).toMatchObject([
      { stages: [{ name: prod.name, from: [], gaps: [] }] },
    ]);

    const cli = (...args) => driftless([...args, '--server', world.url], { DRIFTLESS_AUTH_TOKEN: world.token });
    const [shown, diff] = await Promise.all([
      cli('releases', prod.name),
      cli('promote', prod.name, '--revision', 'main', '--dry-run'),
    ]);
    expect(shown.stdout).toMatch(new RegExp(`${prod.name} +${staging.name} +${first.slice(0, 7)} +Synced, Healthy`));
    expect(shown.stdout).toContain(`${revision.slice(0, 7)}  Add the web server`);
    expect(diff.stdout).toMatch(/^\+ {2}v: "2"$.*would change 3 resources\.\nIt would take --force/ms);
    expect(diff.stdout).not.toMatch('-password');
    expect((await promote(prod, { revision, force: true })).status).toBe(200);
    await runs(prod, revision);
    expect((await auditOf(prod)).map(({ reason }) => reason)).toContainEqual(
      expect.stringMatching(`${revision}, forced`),
    );
  });

  test('a running app that gets the annotation keeps what it has, though staging is behind or misspelt', async () => {
    const repo = await world.git.createRepo(uniqueName(), layout([version('1')]));
    const staging = await stage(repo, 'staging', {}, { source: { path: 'base', targetRevision: repo.head } });
    await repo.commit(base(version('2'), configMap('added')));
    const prod = await stage(repo, 'prod');
    const running = repo.head;
    await runs(prod, running);
    await prod.update({ metadata: { annotations: { [FROM]: 'misspelt' } } });
    await says(prod, 'Unknown stage misspelt', 'PromotionError');
    await prod.commit(base(version('3')));
    await prod.update({ metadata: { annotations: { [FROM]: staging.name } } });
    await says(prod, `waits for ${staging.name}, which has not run it`);
    await staging.until(({ arrival }) => arrival);
    await rests(prod);
    expect(await prod.condition('WaitingForPromotion')).toContain(`${repo.head.slice(0, 7)} waits for ${staging.name}`);
    await runs(prod, running);
    expect(await prod.live(configMap('added'))).toBeDefined();

    await prod.update({ metadata: { annotations: { [FROM]: null } } });
    expect((await runs(prod, repo.head)).promotion).toBeUndefined();
  });

  test('staging prunes while prod waits, but not an object that prod is going to want', async () => {
    const repo = await world.git.createRepo(uniqueName(), layout([version('1')]));
    await repo.commit({ 'staging/old.yaml': configMap('old'), 'staging/moving.yaml': configMap('moving') });
    const staging = await stage(repo, 'staging', {}, { source: { path: 'staging' } });
    const destination = { namespace: staging.name };
    const prod = await stage(
      repo,
      'prod',
      { [FROM]: staging.name, ...MANUAL },
      { destination, source: { path: 'prod' } },
    );
    const { uid } = (await staging.appears(configMap('moving'))).metadata;
    await says(prod, 'is proven');
    await staging.push({ 'staging/old.yaml': null });
    await staging.vanishes(configMap('old'));

    await staging.push({ 'staging/moving.yaml': null, 'prod/moving.yaml': configMap('moving') });
    await says(staging, `${prod.name} will want what this one drops`, 'WaitingToPrune');
    await says(prod, `${repo.head.slice(0, 7)} is proven`);
    await promote(prod);
    await Promise.all([runs(prod, repo.head), runs(staging, repo.head)]);
    expect((await prod.live(configMap('moving'))).metadata.uid).toBe(uid);
  });
});

import { expect, vi } from 'vitest';
import { createUser } from '../control/access/users.js';
import { propose } from '../features/previews/rig.js';
import { FROM, layout, stagesIn, version } from '../features/promotion/rig.js';
import { uniqueName, useDriftless } from '../rig/driftless.js';
import { configMap, deployment } from '../rig/manifests.js';
import { dialogOf, fill, follow, press, review, sees, useBrowser } from './rig.js';

vi.setConfig({ testTimeout: 180_000 });

const world = useDriftless();
const test = useBrowser(world);
const { stage, runs, says } = stagesIn(world);

const MARKUP = '<img src=x onerror=alert(1)> Round prices once';
const short = (revision) => revision.slice(0, 7);
const stageOf = (page, { name }) => page.getByRole('region', { name, exact: true });
const shop = (tag) => deployment('web', { image: `example/shop:${tag}` });

test('a chain shows what waits and why, and a person promotes the diff that they saw', async ({ open }) => {
  const files = layout([shop('1.4.2'), configMap('legacy')], ['staging', 'canary', 'prod']);
  const repo = await world.git.createRepo(uniqueName(), files);
  const staging = await stage(repo, 'staging');
  const canary = await stage(repo, 'canary', { [FROM]: staging.name, 'driftless/promotion': 'manual' });
  const prod = await stage(repo, 'prod', { [FROM]: canary.name, 'driftless/soak': '30m' });
  await says(canary, 'is proven');
  await world.api.post(`${canary.path}/promote`, {});
  await runs(canary, repo.head);
  await repo.commit({ 'base/app.yaml': [shop('1.4.2'), version('2')] }, MARKUP);
  await repo.commit({ 'base/app.yaml': [shop('1.5.0'), version('2')] }, 'Release 1.5.0');
  const release = repo.head;

  const page = await open('/releases');
  await sees(stageOf(page, prod), 'Nothing has been deployed');
  await world.deliver(repo);
  await sees(stageOf(page, canary), 'Ready to promote');
  await sees(stageOf(page, canary), `2 commits behind ${staging.name}`);
  await sees(stageOf(page, canary), MARKUP);
  await sees(stageOf(page, staging), '1.5.0');
  await sees(stageOf(page, prod), `It soaks in ${canary.name}.`);
  await review(page, 'releases', { dark: true });

  await press(page, `Promote to ${canary.name}`);
  await sees(dialogOf(page), '1 to create, 1 to update, 1 to prune');
  await sees(dialogOf(page).locator('ins'), 'example/shop:1.5.0');
  await review(page, 'promote');
  await staging.push({ 'base/app.yaml': [shop('1.6.0')] });
  await dialogOf(page).getByLabel('Proven revision').waitFor();
  await press(dialogOf(page), 'Promote');
  await runs(canary, release);
  await sees(stageOf(page, canary), /Promoted .* by admin/);

  await follow(stageOf(page, canary), canary.name);
  const panel = page.getByRole('region', { name: 'Promotion' });
  await sees(panel, `Held at ${short(release)}`);
  await sees(panel, `1 commit behind ${staging.name}`);
  await review(page, 'promotion-panel');
});

test('a hotfix needs override unless it is proven, and is the commit whose diff was shown', async ({ open }) => {
  const repo = await world.git.createRepo(uniqueName(), layout([version('1')]));
  const staging = await stage(repo, 'staging');
  const prod = await stage(repo, 'prod', { [FROM]: staging.name });
  const older = repo.head;
  await runs(prod, older);
  await repo.commit({ 'base/app.yaml': [version('2')] });
  await Promise.all([staging.refresh(), prod.refresh()]);
  await runs(prod, repo.head);
  await propose(repo, { 'base/app.yaml': [version('fixed')] }, 'fix');
  const fix = await repo.git('rev-parse', 'fix');

  const { token } = await createUser(world, ...['get', 'sync'].map((may) => `applications, ${may}, */${prod.name}`));
  const theirs = await open('/releases', { token });
  await press(theirs, `Hotfix for ${prod.name}`);
  expect(await stageOf(theirs, staging).count()).toBe(0);
  await sees(dialogOf(theirs), 'applications, override');
  await fill(dialogOf(theirs), { Revision: 'fix' });
  await sees(dialogOf(theirs), "It can't be promoted");
  await fill(dialogOf(theirs), { Revision: older });
  await sees(dialogOf(theirs), `to ${short(older)}`);
  await press(dialogOf(theirs), 'Promote');
  await runs(prod, older);
  await theirs.close();

  const page = await open(`/applications/argocd/${prod.name}`);
  await press(page, `Hotfix for ${prod.name}`);
  await fill(dialogOf(page), { Revision: 'nowhere' });
  await sees(dialogOf(page), 'error resolving the revision');
  await fill(dialogOf(page), { Revision: 'fix' });
  await sees(dialogOf(page), 'This skips the stages before');
  await review(page, 'hotfix');

  await repo.git('-C', `${repo.folder}.fix`, 'commit', '--allow-empty', '--message', 'Change it unseen');
  expect(await dialogOf(page).getByRole('button', { name: 'Force promotion' }).isDisabled()).toBe(true);
  await dialogOf(page).getByLabel('Promote it all the same').check();
  await press(dialogOf(page), 'Force promotion');
  await runs(prod, fix);
  await sees(page.getByRole('region', { name: 'Promotion' }), 'Forced');
});

import { expect, test } from 'vitest';
import { APPS, useDriftless } from '../rig/driftless.js';
import { breakLast, FLEET, LAST, NAMES, namesOf, testRealClients, useFleet } from './large-lists.js';

const world = useDriftless({ home: false });
useFleet(world);
testRealClients(world);

const KUBE_WATCH = '/kube/apis/argoproj.io/v1alpha1/applications?watch=true&timeoutSeconds=1';
const linesOf = async (path) =>
  (await world.api.send('GET', path)).text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a list that has waited on disk is whole, and can be trimmed and tagged', async () => {
  const { items } = await world.api.get(APPS);
  expect(items.map(({ metadata }) => metadata.annotations.note)).toEqual(NAMES.map((name) => name.repeat(2500)));
  expect(await world.api.get(`${APPS}?fields=items.-1.metadata.name`)).toEqual({
    items: [{ metadata: { name: NAMES.at(-1) } }],
  });
  expect(Object.keys(await world.api.get(`${APPS}?fields=-items`))).toEqual(['metadata']);
  const path = `${APPS}?fields=items.metadata.annotations`;
  const tag = (await world.api.send('GET', path)).headers.get('etag');
  expect((await world.api.send('GET', path, undefined, { 'if-none-match': tag })).status).toBe(304);
});

test('a watch gives no position until it has told of every app', async () => {
  const [rest, kube] = await Promise.all([
    linesOf('/api/v1/stream/applications?allowWatchBookmarks=true&timeoutSeconds=1'),
    linesOf(`${KUBE_WATCH}&sendInitialEvents=true&allowWatchBookmarks=true`),
  ]);
  for (const events of [rest.map(({ result }) => ({ ...result, object: result.application })), kube]) {
    const marked = events.findIndex(({ type }) => type === 'BOOKMARK');
    expect(namesOf(events.slice(0, marked).map(({ object }) => object)).sort()).toEqual(NAMES);
  }
});

test('a watch that fails on its last page ends with an error, and without a position', async () => {
  await breakLast(world);
  const rest = await linesOf('/api/v1/stream/applications?allowWatchBookmarks=true');
  expect([...new Set(rest.map(({ result, error }) => result?.type ?? error.http_code))]).toEqual(['ADDED', 500]);
  const kube = await linesOf(`${KUBE_WATCH}&sendInitialEvents=true&allowWatchBookmarks=true`);
  expect([...new Set(kube.map(({ type }) => type))]).toEqual(['ADDED', 'ERROR']);
});

test("an export's pages hold what the whole does, with the accounts and the policy last", async () => {
  const idsOf = (items) => items.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  const whole = idsOf((await world.api.get('/api/v1/export?credentials=true')).items);
  expect(whole.slice(-72)).toEqual([
    ...NAMES.map((name) => `Application ${name}`),
    'ConfigMap argocd-rbac-cm',
    'Secret argocd-secret',
  ]);
  const pages = [];
  for (let next = ''; next !== undefined; next = pages.at(-1).metadata.continue)
    pages.push(await world.api.get(`/api/v1/export?credentials=true&limit=320&continue=${next}`));
  const paged = idsOf(pages.flatMap(({ items }) => items));
  expect(pages.length).toBeGreaterThan(2);
  expect([...paged.slice(0, -72), ...paged.slice(-72, -2).sort(), ...paged.slice(-2)]).toEqual(whole);
});

test('a project is not deleted while an app on the last page uses it, or cannot be read', async () => {
  const remove = () => world.api.send('DELETE', '/api/v1/projects/last');
  expect((await remove()).body.message).toBe('project is referenced by 1 applications');
  await breakLast(world);
  expect((await remove()).status).toBe(500);
});

test('a scrape and a pause by selector reach every page', async () => {
  const { text } = await world.api.send('GET', '/metrics');
  expect(text.match(/(?<=^argocd_app_info.*name=")app-\d+/gm).sort()).toEqual(NAMES);
  const { items } = await world.api.post('/api/v1/pause', { selector: 'half=team' });
  const team = FLEET.filter(({ namespace }) => namespace === 'team');
  expect(items).toEqual(team.map((id) => ({ kind: 'Application', ...id, outcome: 'changed' })));
  const { metadata } = await world.api.get(`${APPS}/${LAST.name}?appNamespace=team`);
  expect(metadata.annotations).toMatchObject({ 'driftless/paused': 'true', note: LAST.name.repeat(2500) });
});

import { describe, expect, test } from 'vitest';
import { decideBrake, describeHold, isHeld } from '../../../core/apps/safety/brake.ts';
import {
  cycleFrom,
  dependenciesOf,
  gapsBetween,
  mayDepend,
  unreadiness,
} from '../../../core/apps/safety/dependencies.ts';
import { afterSync, judgeCandidate, rollbackLimit, timeToSettle } from '../../../core/apps/safety/rollback.ts';
import { thresholdsOf } from '../../../core/control/admission/thresholds.ts';

const NOW = Date.parse('2030-01-31T12:00:00.500Z');
const annotatedWith = (annotations) => ({ metadata: { namespace: 'argocd', annotations } });

describe('the brake', () => {
  const apps = (letters) => [...letters].map((name) => ({ uid: `uid-${name}`, name }));
  const decide = (doomed, owned, more) =>
    decideBrake({ doomed: apps(doomed), owned, thresholds: thresholdsOf({}), now: NOW, ...more });
  const at = (seconds) => new Date(NOW + seconds * 1000).toISOString();
  const hold = decide('abcdef', 8);

  test.for([
    ['abcd', 4, false],
    ['abcde', 5, true],
    ['abcde', 9, true],
    ['abcde', 10, false],
    ['', 0, false],
  ])('deleting %s of %i is held: %s', ([doomed, owned, held]) => expect(isHeld(decide(doomed, owned))).toBe(held));

  test('a set is not counted as an app', () => {
    expect(decide('', 4, { doomed: [...apps('abcd'), { uid: 'a-set' }] })).toBeUndefined();
  });

  test.for([
    [at(10), undefined],
    ['2030-01-31T12:00:00Z', undefined],
    ['2030-01-31T13:00:05+01:00', undefined],
    [at(70), undefined],
    [at(71), 'future'],
    [at(-1), 'earlier'],
    ['true', 'malformed'],
    ['2030-01-31', 'malformed'],
    ['', 'malformed'],
  ])("ten seconds into a hold, the approval '%s' has the fault %s", ([approval, fault]) => {
    const next = decide('abcdef', 8, { hold, approval, now: NOW + 10_000 });
    expect([isHeld(next), next.spent?.fault, next.since]).toEqual([fault !== undefined, fault, NOW]);
    if (fault) expect(describeHold(next)).toContain(`'${approval}'`);
  });

  test('a time that was there before the hold, or was once in the future, never approves it', () => {
    const early = decide('abcdef', 8, { approval: at(30) });
    const future = decide('abcdef', 8, { hold, approval: at(3600) });
    expect(isHeld(decide('abcdef', 8, { hold: early, approval: at(30), now: NOW + 40_000 }))).toBe(true);
    expect(isHeld(decide('abcdef', 8, { hold: future, approval: at(3600), now: NOW + 7_200_000 }))).toBe(true);
  });

  test('an approval covers the list and any part of it, but no other app, even of the same name', () => {
    const later = { hold: decide('abcdef', 8, { hold, approval: at(1) }), approval: at(1), now: NOW + 5000 };
    expect(isHeld(decide('abcde', 7, { ...later, approval: undefined }))).toBe(false);
    expect(decide('abcdefg', 8, later)).toMatchObject({ since: NOW + 5000, spent: { fault: 'earlier' } });
    const remade = [...apps('abcde'), { uid: 'new', name: 'f' }];
    expect(isHeld(decide('', 8, { ...later, doomed: remade }))).toBe(true);
  });

  test('apps created during a hold do not dilute it, but a list that has become short is let go', () => {
    expect(decide('abcdef', 14, { hold })).toEqual(hold);
    expect(decide('abc', 8, { hold })).toBeUndefined();
  });

  test('a long list is cut to fit a condition', () => {
    const names = Array.from({ length: 2000 }, (_, n) => `application-${n}`);
    const message = describeHold(decide(names, 2000));
    expect([message.length < 8000, message]).toEqual([
      true,
      expect.stringMatching(/^Deleting 2000 .* and 1\d{3} more$/),
    ]);
  });

  test.for(['-1', '1.5', 'five', '50%'])("the threshold '%s' is refused", (value) => {
    expect(() => thresholdsOf({ 'driftless.deletionBrake.minApps': value })).toThrow('minApps in argocd-cm');
  });
});

describe('dependencies', () => {
  const parse = (value) => dependenciesOf(annotatedWith({ 'driftless/depends-on': value }));

  test('are names in the same namespace, or namespace/name', () => {
    expect(parse(' a,\n team/b, a, argocd/a,')).toEqual({ ids: ['argocd/a', 'team/b'] });
    expect(parse('')).toEqual({ ids: [] });
  });

  test.for(['a b', 'A', 'a/b/c', '/a', 'a/', '[a]'])("'%s' is named as a fault", (value) => {
    expect(parse(`ok, ${value}`)).toEqual({ ids: [], fault: expect.stringContaining(`'${value}'`) });
  });

  test('are limited in number', () => {
    expect(parse(Array.from({ length: 51 }, (_, n) => `a${n}`).join()).fault).toContain('the limit is 50');
  });

  test("cross projects only by the leave of the dependency's", () => {
    const shared = annotatedWith({ 'driftless/dependent-projects': 'team-*' });
    const asked = [
      ['a', 'a'],
      ['a', 'b'],
      ['team-a', 'b', shared],
      ['other', 'b', shared],
    ];
    expect(asked.map((args) => mayDepend(...args))).toEqual([true, false, true, false]);
  });

  test.for([
    [{ a: 'a' }, []],
    [{ a: 'bd', b: 'c', c: 'a', d: 'a' }, ['d']],
    [{ a: 'bc', b: 'd', c: 'd' }, undefined],
    [{ a: 'b', b: 'c', c: 'b' }, undefined],
  ])('in %o, the way from a back to a is %o', ([edges, cycle]) => {
    expect(cycleFrom('a', new Map(Object.entries(edges).map(([from, to]) => [from, [...to]])))).toEqual(cycle);
  });

  test('are ready only when Synced and Healthy by their present spec, and at rest', () => {
    const app = { metadata: { generation: 2 }, status: { sync: { status: 'Synced' }, health: { status: 'Healthy' } } };
    expect([
      unreadiness(app, 2),
      unreadiness(app, 1),
      unreadiness({ ...app, operation: {} }, 2),
      unreadiness({ ...app, metadata: { generation: 2, deletionTimestamp: 'now' } }, 2),
      unreadiness({ ...app, status: { ...app.status, sync: { status: 'OutOfSync' } } }, 2),
    ]).toEqual([undefined, 'has not been compared yet', 'is syncing', 'is being deleted', 'is OutOfSync and Healthy']);
  });

  test.for([
    ['the same branch', {}, ['old'], [false]],
    [
      'the same branch, spelt otherwise',
      { repoURL: 'git@git.example.test:a/b', targetRevision: 'refs/heads/main' },
      ['old'],
      [false],
    ],
    ['HEAD', { targetRevision: '' }, ['old'], [true]],
    ['the same commit', {}, ['old', 'new'], []],
    ['another branch', { targetRevision: 'next' }, ['old'], []],
    ['another repository', { repoURL: 'https://git.example.test/a/c.git' }, ['old'], []],
    ['a chart', { chart: 'b' }, ['old'], []],
  ])('one that follows %s', ([, change, commits, doubts]) => {
    const source = { repoURL: 'https://git.example.test/a/b.git', targetRevision: 'main' };
    const gaps = gapsBetween([{ source, commits: ['new'] }], [{ source: { ...source, ...change }, commits }]);
    expect(gaps.map(({ inDoubt }) => inDoubt)).toEqual(doubts);
  });
});

describe('a sync on trial', () => {
  const limit = rollbackLimit(annotatedWith({ 'driftless/rollback-after': '10m' }));
  const [DEADLINE, LATE] = [NOW + 600_000, { now: NOW + 600_000 }];
  const ended = { ended: { at: NOW } };
  const failed = (text) => ({ failed: expect.stringContaining(text) });

  test.for([
    ['passes once Healthy', ended, 'Healthy', {}, { passed: true }],
    ['passes if Healthy, however late that is read', ended, 'Healthy', LATE, { passed: true }],
    ['waits for controllers to notice', ended, 'Healthy', { settleMs: 5000 }, { until: NOW + 5000 }],
    ['has until its deadline', ended, 'Progressing', {}, { until: DEADLINE }],
    ['fails at its deadline', ended, 'Suspended', LATE, failed('Suspended after 10m')],
    ['fails when Degraded', ended, 'Degraded', {}, failed('turned Degraded')],
    ['gets its time to cure a Degraded app', { ...ended, wasDegraded: true }, 'Degraded', {}, { until: DEADLINE }],
    [
      'fails with its sync, even if Healthy',
      { ended: { at: NOW, failure: 'a hook' } },
      'Healthy',
      {},
      failed('a hook'),
    ],
    ["isn't passed by the health of the release before", {}, 'Healthy', LATE, failed('had not finished')],
    ["isn't failed by it either", {}, 'Degraded', {}, { until: DEADLINE }],
    ['may finish its last hooks once Healthy', {}, 'Healthy', { ...LATE, isApplied: true }, { until: undefined }],
    ['has no deadline while it waits for a person', { since: undefined }, 'Progressing', LATE, { until: undefined }],
  ])('%s', ([, trial, status, more, judgement]) => {
    const input = { trial: { since: NOW, ...trial }, limit, health: { status }, settleMs: 0, now: NOW + 1000, ...more };
    expect(judgeCandidate(input)).toEqual(judgement);
  });

  test('is dropped when a person terminates it, and stays open when a commit replaces it', () => {
    const state = { trial: { requestId: 'r', since: 1 } };
    const end = (cause, requestId = 'r') => afterSync(state, { requestId, at: 2, failure: 'ended', cause }).trial;
    expect([end('terminated'), end('replaced'), end('timed-out', 'other')]).toEqual([
      undefined,
      state.trial,
      state.trial,
    ]);
    expect(end('timed-out').ended).toEqual({ at: 2, failure: 'ended' });
  });

  test.for(['', '0', '5ms', '-1m', '1d', 'true'])("has no limit of '%s'", (value) => {
    expect(rollbackLimit(annotatedWith({ 'driftless/rollback-after': value })).fault).toContain(`'${value}'`);
  });
});

test.for([
  [{ group: 'example.com', health: { status: 'Healthy' } }, 5000],
  [{ group: 'example.com' }, 5000],
  [{ group: 'example.com', hook: true }, 0],
  [{ group: 'apps', health: { status: 'Healthy' } }, 0],
  [{}, 0],
])('a release with %j gives its controllers %d ms before its health counts', ([resource, ms]) => {
  expect(timeToSettle([resource])).toBe(ms);
});

import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { candidatesIn, unproven } from '../../../core/features/promotion/candidates.ts';
import { chainsOf } from '../../../core/features/promotion/chains.ts';
import { obstacleTo, provenAmong } from '../../../core/features/promotion/choice.ts';
import { placeCommits } from '../../../core/features/promotion/history.ts';
import { EMPTY_LEDGER, proofIn, recorded } from '../../../core/features/promotion/ledger.ts';
import { policyOf } from '../../../core/features/promotion/policy.ts';
import { sightingOf } from '../../../core/features/promotion/sighting.ts';
import { sharedWith } from '../../../core/features/promotion/sources.ts';
import { relationOfVersions } from '../../../core/features/promotion/versions.ts';

const STATES = {
  healthy: {},
  busy: { hindrance: 'is syncing' },
  degraded: { hindrance: 'is Degraded', isDegraded: true },
};

/** A look is `[time, revision, state, more]`. Revisions with the same first letter have the same manifests. */
const sighting = ([time, revision, state = 'healthy', { hasHooks = false, ...more } = {}]) => ({
  began: time,
  ended: time,
  target:
    state === 'unreadable' ? undefined : { revisions: [revision].flat(), release: [revision].flat()[0][0], hasHooks },
  ...STATES[state],
  ...more,
});
const ledgerOf = (...looks) => looks.map(sighting).reduce(recorded, EMPTY_LEDGER);
const proofOf = (ledger, revision, soakMs) => proofIn(ledger, ([one]) => one === revision, soakMs);
const stageOf = (ledger, shared = [0], name = 'staging') => ({ name, ledger, shared });

test('a stage that has just made a custom resource is not ready before its controller can have reported', () => {
  const resources = [{ group: 'example.com', kind: 'Gadget', status: 'Synced' }];
  const status = { sync: { status: 'Synced' }, health: { status: 'Healthy' }, resources };
  const record = { app: {}, state: { last: { finishedAt: 1000 } }, status };
  const hindranceAt = (began) => sightingOf(record, {}, { began, skewMs: 0 }).sighting.hindrance;
  expect([1001, 60_000].map(hindranceAt)).toEqual(['has only just synced', undefined]);
});

describe('a soak of 10', () => {
  test.for([
    [
      'ends only once the stage has been looked at',
      [
        [0, 'a'],
        [9, 'a'],
      ],
      { is: 'soaking', until: 10 },
    ],
    [
      'counts from the end of the look that synced the release',
      [
        [0, 'b'],
        [20, 'a', 'healthy', { ended: 28 }],
        [31, 'a'],
      ],
      { is: 'soaking', until: 38 },
    ],
    [
      'is not cut short by a clock that is ahead',
      [
        [0, 'a', 'healthy', { skewMs: 5 }],
        [12, 'a', 'healthy', { skewMs: 5 }],
      ],
      { is: 'soaking', until: 15 },
    ],
    [
      'ends with a change of the manifests, however healthy the successor is',
      [
        [0, 'a'],
        [4, 'b', 'busy'],
        [7, 'b'],
        [99, 'b'],
      ],
      { is: 'replaced' },
    ],
    [
      'that has ended is a proof, even if a successor fails',
      [
        [0, 'a'],
        [10, 'b', 'busy'],
        [11, 'b', 'degraded'],
      ],
      { is: 'proven' },
    ],
    [
      'is not given again after Degraded',
      [
        [0, 'a'],
        [4, 'a', 'degraded'],
        [5, 'a'],
        [6, 'b'],
        [7, 'a'],
        [99, 'a'],
      ],
      { is: 'degraded' },
    ],
    [
      'counts no time before a failure that nobody saw begin',
      [
        [0, 'a'],
        [99, 'a', 'degraded'],
      ],
      { is: 'degraded' },
    ],
    [
      'counts no time in which the cluster could not be read',
      [
        [0, 'a'],
        [50, 'a', 'unreadable'],
        [99, 'a'],
      ],
      { is: 'soaking', until: 109 },
    ],
    [
      'begins for the cure of a stage that was Degraded',
      [
        [0, 'z', 'degraded'],
        [1, 'a', 'degraded'],
        [2, 'a'],
        [12, 'a'],
      ],
      { is: 'proven' },
    ],
    [
      'stops when the change is reverted',
      [
        [0, 'z1'],
        [1, 'a'],
        [2, 'z2'],
        [99, 'z2'],
      ],
      { is: 'replaced' },
    ],
    [
      'never begins after an automatic rollback',
      [
        [0, 'a', 'busy', { givenUp: 'a' }],
        [1, 'a'],
        [99, 'a'],
      ],
      { is: 'rolled-back' },
    ],
    [
      "stops at a person's rollback",
      [
        [0, 'z'],
        [1, 'a'],
        [2, 'a', 'busy', { synced: { release: 'z' } }],
        [3, 'b'],
        [99, 'b'],
      ],
      { is: 'rolled-back' },
    ],
    [
      'waits for a sync that runs the hooks',
      [[0, 'a', 'healthy', { hasHooks: true, synced: { release: 'a' } }]],
      { is: 'pending' },
    ],
  ])('%s', ([, looks, proof]) => expect(proofOf(ledgerOf(...looks), 'a', 10)).toMatchObject(proof));

  test('is shared by commits that change nothing in the stage, for better or worse', () => {
    expect(proofOf(ledgerOf([0, 'a1'], [9, 'a2'], [10, 'a3']), 'a3', 10).is).toBe('proven');
    expect(proofOf(ledgerOf([0, 'a1'], [5, 'a1', 'degraded'], [6, 'a2'], [99, 'a2']), 'a2', 10).is).toBe('degraded');
  });
});

/** The looks at a stage that were saved. Between them, any number of steps may have been killed. */
const lives = fc
  .array(
    fc.record({
      commit: fc.constantFrom('none', 'none', 'touching', 'other'),
      state: fc.constantFrom('healthy', 'healthy', 'healthy', 'busy', 'degraded', 'unreadable'),
      seconds: fc.integer({ min: 1, max: 6 }),
    }),
    { maxLength: 40, size: 'max' },
  )
  .map((steps) => {
    let [time, release, commit] = [0, 0, 0];
    return steps.map((step) => {
      time += step.seconds;
      if (step.commit !== 'none') commit++;
      if (step.commit === 'touching') release++;
      return [time, `${String.fromCharCode(65 + release)}${commit}`, step.state];
    });
  });
const soaks = fc.integer({ min: 0, max: 15 });

/** For how long a revision's manifests were seen to be healthy, before they were Degraded or replaced. */
function soakedIn(looks, revision) {
  const start = looks.findIndex(([, one, state]) => one[0] === revision[0] && state === 'healthy');
  if (start === -1 || !looks.some(([, one, state]) => one === revision && state !== 'unreadable')) return -1;
  let soaked = 0;
  for (let at = start + 1; at < looks.length && looks[at][2] !== 'degraded'; at++) {
    if (looks[at][2] === 'unreadable') continue;
    if (looks[at - 1][2] === 'healthy') soaked += looks[at][0] - looks[at - 1][0];
    if (looks[at][1][0] !== revision[0]) break;
  }
  return soaked;
}

test('never early: a revision is proven exactly when its soak has been seen', () => {
  fc.assert(
    fc.property(lives, soaks, (looks, soak) => {
      const ledger = ledgerOf(...looks);
      for (const [, revision] of looks)
        expect(proofOf(ledger, revision, soak).is === 'proven').toBe(soakedIn(looks, revision) >= soak);
    }),
  );
});

test('never forgotten: a proof outlasts whatever the stage does next, and a look that is repeated', () => {
  fc.assert(
    fc.property(lives, soaks, (looks, soak) => {
      const proven = new Set();
      let ledger = EMPTY_LEDGER;
      for (const look of looks) {
        ledger = recorded(ledger, sighting(look));
        expect(recorded(ledger, sighting(look))).toEqual(ledger);
        const now = new Set(looks.map(([, one]) => one).filter((one) => proofOf(ledger, one, soak).is === 'proven'));
        expect([...proven.difference(now)]).toEqual([]);
        for (const revision of now) proven.add(revision);
      }
    }),
  );
});

test('a soak outlasts far more commits beside the stage than the ledger holds', () => {
  let ledger = EMPTY_LEDGER;
  for (let time = 0; time <= 1000; time++)
    ledger = recorded(ledger, { began: time, ended: time, target: { revisions: [`${time}`], release: 'same' } });
  const stages = [stageOf(ledger)];
  const [newest] = provenAmong(stages, candidatesIn(stages, undefined), 1000);
  expect(ledger.entries).toHaveLength(100);
  expect(newest.revisions).toEqual(['1000']);
});

test('never backwards: whatever is pushed, automation takes only a commit of the branch that the app has not passed', async () => {
  const idOf = (number) => number.toString(16).padStart(40, '0');
  const pushes = fc.array(
    fc.record({ onto: fc.option(fc.nat(), { freq: 2 }), commits: fc.boolean(), isSeen: fc.boolean() }),
    { maxLength: 20 },
  );
  await fc.assert(
    fc.asyncProperty(pushes, async (moves) => {
      const [parents, objects] = [new Map(), new Map()];
      const commit = (parent) => {
        const id = idOf(parents.size + 1);
        const text = `${parent ? `parent ${parent}\n` : ''}committer A <a@example.com> ${parents.size + 1} +0000\n\n`;
        parents.set(id, parent);
        objects.set(id, { type: 'commit', content: Buffer.from(text) });
        return id;
      };
      const lineOf = (id) => (id ? [id, ...lineOf(parents.get(id))] : []);
      const repository = { history: async (tips) => new Map(tips.flatMap(lineOf).map((id) => [id, objects.get(id)])) };
      let [head, ledger] = [commit(), EMPTY_LEDGER];
      const had = [];
      let marks = [];
      for (const [time, { onto, commits, isSeen }] of moves.entries()) {
        if (onto !== null) head = idOf((onto % parents.size) + 1);
        if (commits) head = commit(head);
        if (isSeen)
          ledger = recorded(ledger, { began: time + 1, ended: time + 1, target: { revisions: [head], release: head } });
        const [stages, bases] = [[stageOf(ledger)], had.slice(-1)];
        const candidates = candidatesIn(stages, bases.length ? bases : undefined);
        const places = [
          await placeCommits(
            repository,
            head,
            candidates.map(({ revisions }) => revisions[0]),
            bases,
          ),
        ];
        const next = candidates.find(
          (one) => !obstacleTo(one, { stages, soakMs: 0, places, floors: [{ marks, since: 0 }] }),
        );
        if (commits && isSeen) expect(next?.revisions).toEqual([head]);
        if (!next) continue;
        expect(lineOf(head)).toContain(next.revisions[0]);
        expect(had.flatMap(lineOf)).not.toContain(next.revisions[0]);
        had.push(next.revisions[0]);
        marks = places[0].filter(({ revision }) => revision === next.revisions[0]);
      }
    }),
  );
});

describe('several stages and sources', () => {
  const proven = (stages, current) =>
    provenAmong(stages, candidatesIn(stages, current), 0).map(({ revisions }) => revisions);

  test('a revision needs every stage', () => {
    const stages = [
      stageOf(ledgerOf([1, 'a'], [2, 'b'], [3, 'c'])),
      stageOf(ledgerOf([1, 'a'], [2, 'b'], [3, 'c', 'busy']), [0], 'us'),
    ];
    expect(proven(stages, ['a'])).toEqual([['b']]);
    expect(unproven(stages, ['c'], 0).message).toBe('Revision c waits for us, which is syncing');
  });

  test('revisions move only as a stage had them together', () => {
    const stages = [
      stageOf(ledgerOf([1, ['a', '1.0']], [2, ['b', '1.0'], 'busy'], [3, ['c', '2.0']]), [1, undefined, 0]),
    ];
    expect(proven(stages, ['1.0', '', 'a'])).toEqual([['2.0', '', 'c']]);
    expect(unproven(stages, ['2.0', '', 'a'], 0).reason).toBe('Stage');
  });

  test('stages that share different sources each prove their own', () => {
    const stages = [
      stageOf(ledgerOf([1, 'a'], [3, 'b', 'busy']), [0, undefined]),
      stageOf(ledgerOf([1, 'x'], [2, 'y']), [undefined, 0]),
    ];
    expect(proven(stages, ['a', 'x'])).toEqual([['a', 'y']]);
  });

  const git = (targetRevision, repoURL = 'https://example.com/shop.git') => ({ repoURL, targetRevision });
  const chart = (targetRevision) => ({ repoURL: 'https://example.com/charts', chart: 'shop', targetRevision });
  test.for([
    ['one repository, however it is spelt', [git('HEAD')], [git('main', 'https://example.com/shop')], [0]],
    ['not another repository', [git('main')], [git('main', 'https://example.com/other')], [undefined]],
    [
      'the same branch, where there are several',
      [git('main'), git('docs')],
      [git('next'), git('main')],
      [1, undefined],
    ],
    ['a range', [chart('1.x'), git('main')], [git('main'), chart('*')], [1, 0]],
    ['no fixed version beside a branch', [chart('1.2.3'), git('main')], [chart('1.3.0'), git('main')], [undefined, 1]],
    ['a fixed version that is all there is', [chart('1.2.3')], [chart('1.3.0')], [0]],
  ])('stages share %s', ([, own, theirs, shared]) => expect(sharedWith(own, theirs)).toEqual(shared));
});

test('versions are ordered as SemVer has it', () => {
  const pairs = [
    ['1.10.0', '1.9.0'],
    ['v2.0.0-rc.1', '2.0.0'],
    ['latest', '1.0.0'],
  ];
  expect(pairs.map((pair) => relationOfVersions(...pair))).toEqual(['ahead', 'behind', 'apart']);
});

const app = (name, annotations) => ({ metadata: { name, namespace: 'argocd', annotations }, spec: {} });

test.for([
  [{ 'driftless/soak': '1d' }, /soak must be a duration/],
  [{ 'driftless/soak': '99999999999h' }, /8760h or less/],
  [{ 'driftless/promotion': 'Manual' }, /automatic or manual/],
  [{ 'driftless/promote-from': 'a b' }, /comma list of applications/],
  [{ 'driftless/soak': '', 'driftless/promotion': '' }, /^none$/],
])('the fault of %o is %s', ([annotations, fault]) => {
  expect(policyOf(app('prod', { 'driftless/promote-from': 'staging', ...annotations })).fault ?? 'none').toMatch(fault);
});

test('chains have their stages in columns, and a cycle ends', () => {
  const from = { prod: 'staging, eu', staging: 'eu, us', eu: '', us: '', alone: '', one: 'two', two: 'one' };
  const chains = chainsOf(Object.entries(from).map(([name, text]) => app(name, { 'driftless/promote-from': text })));
  expect(chains.map(({ stages }) => stages.map(({ name, column }) => `${column} ${name}`))).toEqual([
    ['0 eu', '0 us', '1 staging', '2 prod'],
    ['0 two', '1 one'],
  ]);
});

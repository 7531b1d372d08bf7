import { expect, test } from 'vitest';
import { assessHealth } from '../../../core/engine/health/assess.ts';
import { annotated, argo } from '../../rig/manifests.js';

const source = { repoURL: 'https://git.example.com/web.git', path: '.' };
const DRIFTED = { status: 'OutOfSync' };
const EXTRA = { status: 'OutOfSync', requiresPruning: true };

/** An OutOfSync child at the revision `new`, whose last sync, if it has had one, was of `synced`. */
function child(
  automated,
  health,
  { resources = [DRIFTED], synced, syncedSource = source, sync = 'OutOfSync', conditions } = {},
) {
  const operationState = synced && { phase: 'Succeeded', syncResult: { revision: synced, source: syncedSource } };
  return {
    ...argo('Application', 'child', { source, syncPolicy: { automated } }),
    status: {
      health: { status: health },
      sync: { status: sync, revision: 'new' },
      resources,
      operationState,
      conditions,
    },
  };
}

test.each([
  ['is new and manual', undefined, argo('Application', 'child', { source })],
  ['is manual and has deployed nothing', undefined, child(undefined, 'Missing')],
  ["is manual and can't be compared", undefined, child(undefined, 'Unknown', { sync: 'Unknown' })],
  ['has its automation turned off', undefined, child({ enabled: false, selfHeal: true }, 'Missing')],
  ['is not reconciled', undefined, annotated(child({}, 'Missing'), { 'skip-reconcile': 'true' })],
  ['is manual and behind Git', 'Healthy', child(undefined, 'Healthy', { synced: 'old' })],
  ['is manual and rolling out', 'Progressing', child(undefined, 'Progressing')],
  ['is manual and broken', 'Degraded', child(undefined, 'Degraded')],
  ['is being synced by hand', 'Progressing', { ...child(undefined, 'Missing'), operation: { sync: {} } }],
  ['has drifted and does not heal', 'Healthy', child({}, 'Healthy', { synced: 'new' })],
  ['has drifted and will heal', 'Progressing', child({ selfHeal: true }, 'Healthy', { synced: 'new' })],
  ['will sync a new revision', 'Progressing', child({}, 'Healthy', { synced: 'old' })],
  [
    'will sync a new path',
    'Progressing',
    child({}, 'Healthy', { synced: 'new', syncedSource: { ...source, path: 'a' } }),
  ],
  ['has extras and does not prune', 'Healthy', child({ selfHeal: true }, 'Healthy', { resources: [EXTRA] })],
  [
    'has extras and will prune',
    'Progressing',
    child({ prune: true }, 'Healthy', {
      resources: [EXTRA],
      synced: 'old',
      conditions: [{ type: 'WaitingForSyncWindow' }],
    }),
  ],
  [
    'has extras for which it has started no sync',
    'Healthy',
    child({ prune: true }, 'Healthy', { resources: [EXTRA], synced: 'old' }),
  ],
  [
    'has kept extras',
    'Healthy',
    child({ prune: true, selfHeal: true }, 'Healthy', { resources: [EXTRA], synced: 'new' }),
  ],
])('a child that %s is %s', async (_, status, live) => {
  expect((await assessHealth(live, {}))?.status).toBe(status);
});

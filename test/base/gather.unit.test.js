import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { gathered } from '../../core/base/gather.ts';

test('callers of one turn share a call for each key', async () => {
  const ask = gathered(async (requests) => requests.join('+'));
  expect(await Promise.all([ask('a', 1), ask('b', 2), ask('a', 3)])).toEqual(['1+3', '2', '1+3']);
});

test('a caller never joins a call that has begun, nor waits for it', async () => {
  const ask = gathered(([request]) => (request === 'stalls' ? new Promise(() => {}) : Promise.resolve(request)));
  void ask('a', 'stalls');
  await nextTurn();
  expect(await ask('a', 'later')).toBe('later');
});

test('a failure reaches all who shared the call, and nobody after them', async () => {
  const ask = gathered(async ([request]) => request ?? Promise.reject(new Error('refused')));
  const outcomes = await Promise.allSettled([ask('a', undefined), ask('a', 2)]);
  expect(outcomes.map(({ reason }) => reason.message)).toEqual(['refused', 'refused']);
  expect(await ask('a', 3)).toBe(3);
});

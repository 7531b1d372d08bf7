import { expect, test } from 'vitest';
import { judge } from './level.js';
import { sortItems } from './storage.js';

const MEMORY = { slack: 5, share: 0.03 };

/** An hour of samples, of a figure that is given for each minute. */
function verdictOf(figure, limits = MEMORY, until = 3600) {
  const points = Array.from({ length: until / 30 }, (_, at) => ({ second: at * 30, value: figure(at / 2) }));
  return judge(points, 3600, limits).verdict;
}

const garbage = (minute) => (minute % 5) * 12;

test('memory that warms up and is then collected again and again is level', () => {
  expect(verdictOf((minute) => 100 + 5 * Math.min(minute, 20) + garbage(minute))).toBe('level');
});

test('a few bursts at the end are not growth', () => {
  expect(verdictOf((minute) => (minute > 56 ? 600 : 200))).toBe('level');
});

test('a heap that is enlarged once is level, and a leak shows beside that', () => {
  expect(verdictOf((minute) => (minute < 45 ? 200 : 300))).toBe('level');
  expect(verdictOf((minute) => (minute < 45 ? 200 : 300) + minute)).toBe('grows');
});

test('a heap that V8 shrinks, and that grows back to where it was, is level, and a leak shows beside that', () => {
  const heap = (minute) => (minute < 22 ? 170 : Math.min(170, 70 + 6 * (minute - 22)));
  expect(verdictOf(heap)).toBe('level');
  expect(verdictOf((minute) => heap(minute) + minute)).toBe('grows');
});

test('a leak of 1 MB a minute shows beneath the garbage', () => {
  expect(verdictOf((minute) => 200 + minute + garbage(minute))).toBe('grows');
});

test('a leak shows although it begins late, or follows a costly start', () => {
  expect(verdictOf((minute) => 200 + 3 * Math.max(0, minute - 35))).toBe('grows');
  expect(verdictOf((minute) => (minute < 15 ? 900 : 200 + minute))).toBe('grows');
});

test('one item that is left behind every ten minutes shows', () => {
  expect(verdictOf((minute) => 200 + Math.floor(minute / 10), { slack: 0 })).toBe('grows');
});

test('a figure that stops being measured, or is no number, is not called level', () => {
  expect(verdictOf(() => 200, MEMORY, 3060)).toBe('too few samples');
  expect(verdictOf(() => Number.NaN)).toBe('too few samples');
});

test('only items with an expiry, and blobs that no item names, count as due to go', () => {
  const owner = { pk: 'app#1', sk: 'shop' };
  const blob = (digest) => [
    { pk: 'blob#desired#a', sk: digest, class: 'desired', digest, owner },
    { pk: `chunk#desired#${digest}`, sk: 'write#00000' },
  ];
  const app = { ...owner, desired: { digest: 'a1' } };
  const event = { pk: 'audit#0', sk: 'event', expires: 1 };
  const headless = { pk: 'chunk#desired#a3', sk: 'write#00000' };
  expect(sortItems([app, ...blob('a1'), ...blob('a2'), event, headless])).toEqual({
    lasting: [app, ...blob('a1'), headless],
    expiring: [event],
    replaced: blob('a2'),
  });
});

// The figures that are taken from each sample, with how much each may rise from the second third of a run to the last.
import { judge } from './level.js';
import { sum } from './storage.js';

const MEMORY = { slack: 8, share: 0.05 };
const FEW = { slack: 3 };

const kb = (bytes) => bytes / 1024;
const all = (list, field) => sum(list.map((entry) => entry?.[field] ?? 0));
const most = (list, field) => (list.length ? Math.max(...list.map((entry) => entry[field])) : undefined);
const inRole = ({ processes }, role) => processes.filter((entry) => entry.role === role);
const environments = ({ processes }) => processes.filter(({ isFunction }) => isFunction);
const tmps = (sample) => [sample.tmp, ...sample.processes.map(({ tmp }) => tmp)];
const bytesDueToGo = ({ table }) => table.expiring.bytes + table.replaced.bytes;

/** The Lambda host holds a listener, four pipes and some connections for each execution environment that is warm. */
const WITH_ENVIRONMENTS = { slack: 3, share: 0.2 };
/** These are invoked often enough never to be retired, so a leak would add up in them. */
const WARM_FUNCTIONS = ['api', 'webhook', 'render', 'reconcile', 'tick', 'watch', 'gateway', 'notify'];

const figuresFor = (isLambda) => [
  ['Memory of the host, MB', (it) => all(inRole(it, 'host'), 'memoryMb'), MEMORY],
  ...(isLambda ? WARM_FUNCTIONS : []).map((name) => [
    `Memory of the largest ${name}, MB`,
    (it) => most(inRole(it, name), 'memoryMb'),
    MEMORY,
  ]),
  ['Processes', (it) => it.processes.length, isLambda ? WITH_ENVIRONMENTS : { slack: 0.5 }],
  ['Sockets', (it) => all(it.processes, 'sockets'), isLambda ? WITH_ENVIRONMENTS : FEW],
  ['Descriptors', (it) => all(it.processes, 'descriptors'), isLambda ? WITH_ENVIRONMENTS : FEW],
  ...(isLambda ? [['Most descriptors of a function', (it) => most(environments(it), 'descriptors'), FEW]] : []),
  ['Temporary files', (it) => all(tmps(it), 'entries'), { slack: 0.5 }],
  ['Temporary files, KB', (it) => kb(all(tmps(it), 'bytes')), { slack: 4 }],
  ['Lasting items', (it) => it.table.lasting.items, FEW],
  ['Lasting items, KB', (it) => kb(it.table.lasting.bytes), { slack: 4, share: 0.02 }],
  ['Items with an expiry, KB', (it) => kb(it.table.expiring.bytes)],
  ['Replaced blobs, KB', (it) => kb(it.table.replaced.bytes)],
  // With its keys, and the room left on its pages, an item takes up to twice its size.
  ["Table's file less twice those two, KB", (it) => kb(it.files['table.db'] - 2 * bytesDueToGo(it)), { slack: 128 }],
  ['Queues and write-ahead logs, KB', (it) => kb(sum(Object.values(it.files)) - it.files['table.db']), { slack: 128 }],
  ['Queued messages', (it) => all(Object.values(it.queues), 'messages'), { slack: 5 }],
  ["Pages' heaps, MB", (it) => all(it.pages, 'heapMb'), { slack: 1, share: 0.05 }],
  [
    "Pages' nodes and listeners",
    (it) => all(it.pages, 'nodes') + all(it.pages, 'listeners'),
    { slack: 0, share: 0.05 },
  ],
];

/** A row for each figure. One without limits grows until its retention ends, and is only shown. */
export const judgeSamples = (samples, seconds, isLambda) =>
  figuresFor(isLambda).map(([name, read, limits]) => {
    const points = samples.map((sample) => ({ second: sample.second, value: read(sample) }));
    const measured = points.filter(({ value }) => value !== undefined);
    const row = { name, ...judge(measured, seconds, limits ?? { slack: Number.NaN }) };
    return { ...row, isJudged: Boolean(limits), verdict: limits ? row.verdict : 'due to go' };
  });

export function tableOf(rows) {
  const shown = (value) => (Number.isFinite(value) ? String(Number(value.toFixed(value < 100 ? 1 : 0))) : '');
  const line = (name, cells, verdict) => `${name.padEnd(40)}${cells.map((it) => it.padStart(9)).join('')}  ${verdict}`;
  return [
    line('Median of each third', ['first', 'second', 'last', 'may rise', 'peak'], ''),
    ...rows.map((row) => line(row.name, [...row.medians, row.allowed, row.peak].map(shown), row.verdict)),
  ].join('\n');
}

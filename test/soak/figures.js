// The figures that are taken from each sample, with how much each may rise from one part of a run to the next.
import { judge, PARTS } from './level.js';
import { sum } from './storage.js';

const MEMORY = { slack: 5, share: 0.03 };
const FEW = { slack: 3 };
const NONE = { slack: 0 };
/** These are invoked often enough never to be retired, so a leak would add up in them. */
const WARM_FUNCTIONS = ['api', 'webhook', 'render', 'reconcile', 'tick', 'watch', 'gateway', 'notify'];

const kb = (bytes) => bytes / 1024;
const all = (list, field) => sum(list.map((entry) => entry?.[field] ?? 0));
const most = (list, field) => (list.length ? Math.max(...list.map((entry) => entry[field])) : undefined);
const inRole = ({ processes }, role) => processes.filter((entry) => entry.role === role);
const environments = ({ processes }) => processes.filter(({ isFunction }) => isFunction);
const tmps = (sample) => [sample.tmp, ...sample.processes.map(({ tmp }) => tmp)];
const bytesDueToGo = ({ table }) => table.expiring.bytes + table.replaced.bytes;

const OF_HOST = {
  local: [
    ['Sockets', (it) => all(it.processes, 'sockets'), FEW],
    ['Other descriptors', (it) => all(it.processes, 'descriptors') - all(it.processes, 'sockets'), NONE],
  ],
  // How many environments are warm depends on how busy the machine was, so totals say nothing.
  lambda: [
    ...WARM_FUNCTIONS.map((name) => [
      `Memory of the largest ${name}, MB`,
      (it) => most(inRole(it, name), 'memoryMb'),
      MEMORY,
    ]),
    ['Environments', (it) => environments(it).length],
    ['Most sockets of one', (it) => most(environments(it), 'sockets'), FEW],
    [
      'Most other descriptors of one',
      (it) => Math.max(...environments(it).map((one) => one.descriptors - one.sockets)),
      NONE,
    ],
    ["The host's descriptors for each", (it) => all(inRole(it, 'host'), 'descriptors') / environments(it).length, FEW],
  ],
};

const figuresOf = (host) => [
  ['Memory of the host, MB', (it) => all(inRole(it, 'host'), 'memoryMb'), MEMORY],
  ...OF_HOST[host],
  ['Processes, without environments', (it) => it.processes.length - environments(it).length, NONE],
  ['Temporary files', (it) => all(tmps(it), 'entries'), NONE],
  ['Temporary files, KB', (it) => kb(all(tmps(it), 'bytes')), NONE],
  ['Lasting items', (it) => it.table.lasting.items, NONE],
  ['Lasting items, KB', (it) => kb(it.table.lasting.bytes), { slack: 2 }],
  ['Items with an expiry, KB', (it) => kb(it.table.expiring.bytes)],
  ['Replaced blobs, KB', (it) => kb(it.table.replaced.bytes)],
  // With its keys, and the room left on its pages, an item takes up to twice its size.
  ["Table's file less twice those two, KB", (it) => kb(it.files['table.db'] - 2 * bytesDueToGo(it)), { slack: 32 }],
  ['Queues and write-ahead logs, KB', (it) => kb(sum(Object.values(it.files)) - it.files['table.db']), { slack: 32 }],
  ['Queued messages', (it) => all(Object.values(it.queues), 'messages'), { slack: 2 }],
  ["Pages' heaps, MB", (it) => all(it.pages, 'heapMb'), { slack: 0.5 }],
  ["Pages' nodes and listeners", (it) => all(it.pages, 'nodes') + all(it.pages, 'listeners'), { slack: 10 }],
];

/** A row for each figure. One without limits is only shown. */
export const judgeSamples = (samples, seconds, host) =>
  figuresOf(host).map(([name, read, limits]) => {
    const points = samples.map((sample) => ({ second: sample.second, value: read(sample) }));
    const { floors, rise, ...judged } = judge(points, seconds, limits ?? NONE);
    return { name, floors, rise, ...(limits && judged) };
  });

export function tableOf(rows) {
  const shown = (value) => (Number.isFinite(value) ? String(Number(value.toFixed(value < 100 ? 1 : 0))) : '');
  const line = (name, cells, verdict) => `${name.padEnd(38)}${cells.map((it) => it.padStart(7)).join('')}  ${verdict}`;
  const parts = Array.from({ length: PARTS }, (_, part) => String(part + 1));
  return [
    line('Floor in each part of the run', [...parts, 'rise', 'limit'], ''),
    ...rows.map(({ name, floors, rise, allowed, verdict = 'not judged' }) =>
      line(name, [...floors, rise, allowed].map(shown), verdict),
    ),
  ].join('\n');
}

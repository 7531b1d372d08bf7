// What a product's processes use, from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 200;
/** A product is at rest once it uses less than this share of a core for this long. */
const REST = { share: 0.08, ms: 1500, giveUpMs: 300_000 };

/** A process may end at any moment. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return otherwise;
    throw error;
  }
}

const fileOf = (pid, name) => unlessGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'), '');
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function descendantsOf(pid) {
  const threads = unlessGone(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => fileOf(pid, `task/${thread}/children`).match(/\d+/g) ?? []);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

/** Its own time, and that of the children that it has waited for. */
const ticksOf = (pid) => sum(fileOf(pid, 'stat').replace(/.*\) /s, '').split(' ').slice(11, 15).map(Number));

/** Resident memory. A program's own pages count once, since Argo CD's parts are all one program and share them. */
function mibOf(pids) {
  const sizes = pids.map((pid) => {
    const status = fileOf(pid, 'status');
    const kib = (field) => Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(status)?.[1] ?? 0);
    return { program: /^Name:(.*)/.exec(status)?.[1], own: kib('RssAnon'), shared: kib('RssFile') };
  });
  const programs = [...Map.groupBy(sizes, ({ program }) => program).values()];
  const shared = programs.map((alike) => Math.max(...alike.map((one) => one.shared)));
  return (sum(sizes.map(({ own }) => own)) + sum(shared)) / 1024;
}

/** Follows all that a launcher has started, without the launcher itself. */
export function meterUnder(launcher) {
  const cpuSeconds = () => sum(descendantsOf(launcher).map(ticksOf)) / TICKS_PER_SECOND;
  const peaks = { ever: 0, lately: 0 };
  function sample() {
    const mib = mibOf(descendantsOf(launcher));
    for (const name of Object.keys(peaks)) peaks[name] = Math.max(peaks[name], mib);
    return mib;
  }
  const timer = setInterval(sample, SAMPLE_MS);

  async function rest() {
    for (const giveUpAt = Date.now() + REST.giveUpMs; Date.now() < giveUpAt; ) {
      const before = cpuSeconds();
      await sleep(REST.ms);
      if (cpuSeconds() - before < (REST.share * REST.ms) / 1000) return;
    }
    throw new Error('the product does not come to rest');
  }

  return {
    cpuSeconds,
    rest,
    peakMiB: () => peaks.ever,
    /**
     * Times `work`, which may give the moment at which it was done as `endedAt`. The processor time and the memory
     * include all that follows from it, until the product is at rest.
     */
    async measure(work) {
      const [mib, cpu, began] = [sample(), cpuSeconds(), performance.now()];
      peaks.lately = mib;
      const { endedAt = performance.now() } = (await work()) ?? {};
      sample();
      await rest();
      return { seconds: (endedAt - began) / 1000, cpu: cpuSeconds() - cpu, extraMiB: peaks.lately - mib };
    },
    stop: () => clearInterval(timer),
  };
}

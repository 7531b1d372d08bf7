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

/** The proportional size, which counts a page once however many processes share it, as Argo CD's do their program. */
const kibOf = (pid) => Number(/^Pss: +(\d+)/m.exec(fileOf(pid, 'smaps_rollup'))?.[1] ?? 0);

/** Follows all that a launcher has started, without the launcher itself. */
export function meterUnder(launcher) {
  const cpuSeconds = () => sum(descendantsOf(launcher).map(ticksOf)) / TICKS_PER_SECOND;
  const peaks = { ever: 0, lately: 0 };
  function sample() {
    const mib = sum(descendantsOf(launcher).map(kibOf)) / 1024;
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

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** Deals the seeds out to several processes, each with clusters of its own, and passes on their results. */
export function playInJobs({ seeds, jobs, story, without, trace }, signal, report) {
  const flags = [
    ...(story ? ['--story', story] : []),
    ...(without ? ['--without', without] : []),
    ...(trace ? ['--trace'] : []),
  ];
  const size = Math.ceil(seeds.length / jobs);
  async function job(_, index) {
    const share = seeds.slice(index * size, (index + 1) * size);
    const args = [join(import.meta.dirname, 'run.js'), '--json', '--seeds', share.join(), ...flags];
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    const closed = once(child, 'close');
    signal.addEventListener('abort', () => child.kill());
    let played = 0;
    for await (const line of createInterface({ input: child.stdout })) {
      const result = JSON.parse(line);
      // The product's log is JSON too.
      if (!result.violations) continue;
      played++;
      report(result);
    }
    await closed;
    if (played < share.length && !signal.aborted)
      throw new Error(`a job ended after ${played} of ${share.length} seeds`);
  }
  return Promise.all(Array.from({ length: Math.ceil(seeds.length / size) }, job));
}

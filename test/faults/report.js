const invariantsOf = ({ violations }) => [...new Set(violations.map(({ invariant }) => invariant))];

export function verdict(result) {
  const first = (name) => `${name}: ${result.violations.find(({ invariant }) => invariant === name).message}`;
  return `${result.story}, seed ${result.seed}: ${invariantsOf(result).map(first).join('\n  ') || 'passed'}`;
}

/** Adds up records of counts. */
export function total(records) {
  const sums = {};
  for (const [name, count] of records.flatMap(Object.entries)) sums[name] = (sums[name] ?? 0) + count;
  return sums;
}

export function summary(results) {
  const listed = (records) =>
    Object.entries(total(records))
      .map(([name, count]) => `${name} ${count}`)
      .sort()
      .join(', ') || 'none';
  const failed = results.filter(({ violations }) => violations.length);
  const waits = results.map(({ recoveryMs = 0 }) => Math.round(recoveryMs / 1000)).sort((a, b) => a - b);
  const { user, system } = process.cpuUsage();
  return [
    `${results.length} schedules, ${failed.length} failed${failed.length ? `: ${failed.map(({ seed }) => seed)}` : ''}`,
    `Broken:   ${listed(failed.flatMap(invariantsOf).map((name) => ({ [name]: 1 })))}`,
    `Faults:   ${listed(results.map(({ faults }) => faults))}`,
    `Work:     ${listed(results.map(({ work }) => work))}`,
    `Recovery: median ${waits[waits.length >> 1]} s, longest ${waits.at(-1)} s of simulated time`,
    `Took:     ${Math.round(process.uptime())} s, with ${Math.round((user + system) / 1e6)} s of CPU in this process`,
  ].join('\n');
}

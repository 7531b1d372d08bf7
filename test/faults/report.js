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

const listed = (records) =>
  Object.entries(total(records))
    .map(([name, count]) => `${name} ${count}`)
    .sort()
    .join(', ') || 'none';

function summaryOf(title, results) {
  const failed = results.filter(({ violations }) => violations.length);
  const waits = results.map(({ recoveryMs = 0 }) => Math.round(recoveryMs / 1000)).sort((a, b) => a - b);
  const cpuMs = results.reduce((sum, result) => sum + result.cpuMs, 0);
  return [
    `${title}: ${results.length} schedules, ${failed.length} failed${failed.length ? `: ${failed.map(({ seed }) => seed)}` : ''}`,
    `  Broken:   ${listed(failed.flatMap(invariantsOf).map((name) => ({ [name]: 1 })))}`,
    `  Work:     ${listed(results.map(({ work }) => work))}`,
    `  Recovery: median ${waits[waits.length >> 1]} s, longest ${waits.at(-1)} s of simulated time`,
    `  CPU:      ${Math.round(cpuMs / 1000)} s, without the API servers and Git`,
  ];
}

export function summary(results) {
  const stories = Map.groupBy(results, ({ story }) => story);
  return [
    ...[...stories].flatMap(([story, own]) => summaryOf(story, own)),
    ...(stories.size > 1 ? summaryOf('All', results) : []),
    `Faults: ${listed(results.map(({ faults }) => faults))}`,
    `Took:   ${Math.round(process.uptime())} s`,
  ].join('\n');
}

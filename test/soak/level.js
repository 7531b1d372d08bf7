// When a figure "levels off". docs/internals/reliability.md states the rule, and what it can miss.

/** In a shorter run, caches and heaps are still filling after the first third. */
export const JUDGED_FROM_MINUTES = 20;
const FEWEST_IN_A_THIRD = 5;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/**
 * Cuts a run of `seconds` into thirds, and takes the median of each. The first is warm-up. The last may be above the
 * second by `slack`, or by `share` of it if that is more. `points` are `{ second, value }`.
 */
export function judge(points, seconds, { slack, share = 0 }) {
  const thirds = [0, 1, 2].map((third) =>
    points.filter(({ second }) => Math.min(2, Math.floor((3 * second) / seconds)) === third).map(({ value }) => value),
  );
  const medians = thirds.map(median);
  const peak = Math.max(...thirds.flat());
  const allowed = Math.max(slack, share * medians[1]);
  const isKnown = thirds.slice(1).every((values) => values.filter(Number.isFinite).length >= FEWEST_IN_A_THIRD);
  const verdict = medians[2] - medians[1] <= allowed ? 'level' : 'grows';
  return { medians, peak, allowed, verdict: isKnown ? verdict : 'too few samples' };
}

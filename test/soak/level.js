// When a figure "levels off". docs/internals/reliability.md states the rule, and what it can miss.

/** In a shorter run, a part is less than a round of the load. */
export const JUDGED_FROM_MINUTES = 24;
export const PARTS = 6;
const WARM_UP_PARTS = 2;
const FEWEST_IN_A_PART = 5;

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];

/**
 * Cuts a run of `seconds` into parts, and takes the lower quartile of each as its floor, since garbage and bursts only
 * add. A heap or a pool may step up once, or shrink and grow back, but a leak takes the floor to a new height again and
 * again. So the median rise over the highest floor since the end of the warm-up may be `slack`, or `share` of the floor
 * if that is more. `points` are `{ second, value }`.
 */
export function judge(points, seconds, { slack, share = 0 }) {
  const parts = Array.from({ length: PARTS }, () => []);
  for (const { second, value } of points)
    if (Number.isFinite(value)) parts[Math.min(PARTS - 1, Math.floor((PARTS * second) / seconds))].push(value);
  const floors = parts.map((values) => quantile(values, 0.25));
  const judged = floors.slice(WARM_UP_PARTS);
  const highest = (index) => Math.max(floors[WARM_UP_PARTS - 1] ?? 0, ...judged.slice(0, index + 1));
  const rises = judged.slice(1).map((floor, before) => floor - highest(before));
  const [rise, allowed] = [quantile(rises, 0.5), Math.max(slack, share * judged[0])];
  const isKnown = parts.slice(WARM_UP_PARTS).every((values) => values.length >= FEWEST_IN_A_PART);
  const verdict = rise <= allowed ? 'level' : 'grows';
  return { floors, rise, allowed, verdict: isKnown ? verdict : 'too few samples' };
}

import type { Environment } from '../environment.ts';

/** The most by which another function's clock may differ from this one's. */
export const skewOf = ({ env }: { env: Environment }): number => env.DRIFTLESS_CLOCK_SKEW_MS;

/** What a clock must show to be sure that `time`, by another function's clock, has passed. */
export const surelyAfter = (runtime: { env: Environment }, time: number): number => time + skewOf(runtime);

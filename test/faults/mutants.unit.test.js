import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MUTANTS } from './mutants.js';

test.for(Object.entries(MUTANTS))('the safeguard %s is still where its mutant takes it out', ([, { file, from }]) => {
  expect(readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8').search(from)).toBeGreaterThan(0);
});

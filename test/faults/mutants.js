import { editOnLoad } from './edit.js';
import { STORIES } from './stories/table.js';

/** Safeguards to take out, each by one edit to a module as it is loaded. Its story must then fail. */
export const MUTANTS = Object.fromEntries(
  Object.entries(STORIES).flatMap(([story, { mutants }]) =>
    Object.entries(mutants).map(([name, mutant]) => [name, { ...mutant, story }]),
  ),
);

/** Call this before any of the product has been imported. */
export const mutate = (name) => editOnLoad(MUTANTS[name], `the mutant ${name}`);

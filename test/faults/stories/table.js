import { MUTANTS as managed } from './managed/mutants.js';
import { MUTANTS as releases } from './releases/mutants.js';
import { MUTANTS as secrets } from './secrets/mutants.js';
import { MUTANTS as syncs } from './syncs/mutants.js';
import { MUTANTS as trees } from './trees/mutants.js';

/** A story is loaded late, since a mutant must be in place before any of the product is. */
export const STORIES = {
  syncs: { mutants: syncs, load: () => import('./syncs/story.js') },
  trees: { mutants: trees, load: () => import('./trees/story.js') },
  secrets: { mutants: secrets, load: () => import('./secrets/story.js') },
  managed: { mutants: managed, load: () => import('./managed/story.js') },
  releases: { mutants: releases, load: () => import('./releases/story.js') },
};

export function storyOf(seed) {
  const names = Object.keys(STORIES);
  return names[seed % names.length];
}

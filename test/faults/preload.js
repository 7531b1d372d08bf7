import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../rig/programs.js';

/** A module's first import takes real time, and the simulated clock would run on if its worker had other calls open. */
export async function preloadLazyModules() {
  for (const file of globSync(join(ROOT, 'core/**/*.ts')))
    for (const [, path] of readFileSync(file, 'utf8').matchAll(/\bimport\('(\.[^']+)'\)/g))
      await import(new URL(path, pathToFileURL(file)));
}

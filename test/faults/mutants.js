import { registerHooks } from 'node:module';
import { STORIES } from './stories/table.js';

/** Safeguards to take out, each by one edit to a module as it is loaded. Its story must then fail. */
export const MUTANTS = Object.fromEntries(
  Object.entries(STORIES).flatMap(([story, { mutants }]) =>
    Object.entries(mutants).map(([name, mutant]) => [name, { ...mutant, story }]),
  ),
);

/** Call this before any of the product has been imported. */
export function mutate(name) {
  const { file, from, to } = MUTANTS[name];
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.endsWith(`/${file}`)) return loaded;
      const source = Buffer.from(loaded.source).toString();
      if (!from.test(source)) throw new Error(`${file} no longer holds ${from}; bring the mutant ${name} up to date`);
      return { ...loaded, source: source.replace(from, to) };
    },
  });
}

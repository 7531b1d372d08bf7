// On Lambda each worker has modules of its own. Here they share them, and so would share a host's request for a pause,
// or a place among its callers that a killed worker never gave back, with each other and with all later schedules.
import { workers } from './ambient.js';
import { editOnLoad } from './edit.js';

const KEPT_BY_MODULES = [
  ['core/sources/hosts/api.ts', 'http'],
  ['core/sources/hosts/api.ts', 'pausedUntil'],
  ['core/features/images/survey.ts', 'http'],
];

/** Stands for a function or an object that each worker makes for itself. */
function eachWorkersOwn(create) {
  const made = new WeakMap();
  function own() {
    const worker = workers.getStore();
    if (!made.has(worker)) made.set(worker, create());
    return made.get(worker);
  }
  return new Proxy(own, { apply: (_, __, args) => own()(...args), get: (_, method) => own()[method].bind(own()) });
}

/** Call this before any of the product has been imported. */
export function separateEnvironments() {
  Object.assign(globalThis, { eachWorkersOwn });
  for (const [file, name] of KEPT_BY_MODULES) {
    const from = new RegExp(`^(.*const ${name}\\b.*?= )(.*);$`, 'm');
    editOnLoad({ file, from, to: '$1eachWorkersOwn(() => $2);' }, 'test/faults/environments.js');
  }
}

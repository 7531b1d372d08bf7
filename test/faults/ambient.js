import { AsyncLocalStorage } from 'node:async_hooks';
import crypto from 'node:crypto';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

/** The worker whose code is running. The test's own code has none, and keeps the real clock. */
export const workers = new AsyncLocalStorage();

/** Replaces a function for workers alone. `simulated` gets the worker, the arguments and the real call. */
export function divert(owner, name, simulated) {
  const real = owner[name];
  function diverted(...args) {
    const worker = workers.getStore();
    return worker ? simulated(worker, args, () => real.apply(this, args), this) : real.apply(this, args);
  }
  owner[name] = Object.defineProperties(diverted, Object.getOwnPropertyDescriptors(real));
}

class Timer {
  constructor(worker, [callback, ms = 1, ...args], repeats) {
    const run = AsyncLocalStorage.bind(callback);
    const arm = () => {
      this.cancel = repeats ? worker.world.timeline.after(ms, fire, worker) : worker.wait(ms, fire);
    };
    const fire = () => {
      if (repeats) arm();
      try {
        run(...args);
      } catch (error) {
        workers.run(worker, () => process.emit('uncaughtException', error));
      }
    };
    arm();
  }

  unref() {
    return this;
  }
}

function sleep(worker, [ms = 1, value, { signal } = {}]) {
  return new Promise((resolve, reject) => {
    const aborted = () => reject(new DOMException('The operation was aborted', 'AbortError'));
    if (signal?.aborted) return aborted();
    const abort = () => {
      cancel();
      aborted();
    };
    const cancel = worker.wait(ms, () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** Gives workers the simulated clock and the seeded generator. It changes the whole process, for good. */
export function simulateAmbient() {
  divert(Date, 'now', ({ world, clockOffset }) => world.timeline.now + clockOffset);
  divert(performance, 'now', ({ world }) => world.timeline.now);
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length ? args : [Real.now()], target),
  });

  divert(globalThis, 'setTimeout', (worker, args) => new Timer(worker, args, false));
  divert(globalThis, 'setInterval', (worker, args) => new Timer(worker, args, true));
  for (const name of ['clearTimeout', 'clearInterval'])
    divert(globalThis, name, (_, [timer], real) => (timer instanceof Timer ? timer.cancel() : real()));
  divert(timers, 'setTimeout', sleep);
  divert(timers, 'setImmediate', (worker, [value]) => sleep(worker, [0, value]));
  divert(AbortSignal, 'timeout', (worker, [ms]) => {
    const controller = new AbortController();
    const abort = AsyncLocalStorage.bind(() => controller.abort(new DOMException('Timed out', 'TimeoutError')));
    worker.world.timeline.after(ms, abort, worker);
    return controller.signal;
  });

  divert(Math, 'random', ({ world }) => world.random.next());
  divert(crypto, 'randomInt', ({ world }, args, real) =>
    args.length === 1 ? world.random.between(0, args[0] - 1) : real(),
  );
  divert(crypto, 'randomUUID', ({ world }) => [8, 4, 4, 4, 12].map(world.random.hex).join('-'));

  // These end on other threads, in any order. The clock waits for them, and hands out the results as they were asked for.
  const inOrder = (worker, _, real) => {
    const work = real();
    worker.world.lambda.offThread(work);
    return sleep(worker, [0]).then(() => work);
  };
  divert(fs, 'readFile', inOrder);
  for (const name of ['importKey', 'generateKey', 'deriveBits', 'sign', 'verify', 'digest'])
    divert(crypto.subtle, name, inOrder);
  syncBuiltinESMExports();
}

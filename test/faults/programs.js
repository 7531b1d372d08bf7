import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import zlib from 'node:zlib';
import { Programs } from '../../core/sources/render/programs.ts';
import { divert, workers } from './ambient.js';

const RUN_MS = 150;

/** Runs the real Helm and Kustomize while the clock stands still, and only once for the same input. */
export function divertPrograms() {
  const outputs = new Map();
  divert(Programs.prototype, 'run', async ({ world }, [{ program, args, files }], real) => {
    const key = JSON.stringify([program, args, [...files].map(([path, content]) => [path, content.toString('hex')])]);
    const output = outputs.get(key) ?? workers.exit(real);
    world.lambda.offThread(output);
    await sleep(RUN_MS);
    await output;
    outputs.set(key, output);
    return output;
  });
  // Archives would be unpacked on another thread, and be ready at a moment that no seed decides.
  divert(zlib, 'gunzip', (_, [bytes, options, done]) =>
    Promise.try(zlib.gunzipSync, bytes, options).then((result) => done(null, result), done),
  );
  syncBuiltinESMExports();
}

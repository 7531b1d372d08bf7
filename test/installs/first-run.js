import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { APPS } from '../rig/driftless.js';
import { until } from '../soak/until.js';
import { run } from './user.js';

/** What the README and the sandbox itself promise: the examples are deployed, the UI is served, and a push arrives. */
export async function checkFirstRun({ output, api, fact, stop }) {
  for (const name of ['plain', 'helm', 'kustomize']) assert(output.includes(`${name}: Synced, Healthy`), output);
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(
    (await api.send('GET', '/', undefined, { accept: 'text/html' })).text,
  );
  assert.match((await api.send('GET', script)).headers.get('content-type'), /javascript/);

  const clone = join(fact('Log'), '../examples');
  const path = join(clone, 'plain/deployment.yaml');
  writeFileSync(path, readFileSync(path, 'utf8').replace(/replicas: \d+/, 'replicas: 3'));
  await run(clone, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-am', 'Scale up');
  await run(clone, 'git', 'push');
  const head = await run(clone, 'git', 'rev-parse', 'HEAD');
  await until(async () => {
    const { sync, health } = (await api.get(`${APPS}/plain`)).status;
    const state = [sync.revision, sync.status, health.status].join();
    return state === `${head},Synced,Healthy` ? [] : [`plain is ${state}`];
  });
  await stop();
}

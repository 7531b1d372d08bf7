import { testRealClients, useFleet } from '../functions/large-lists.js';
import { useDriftless } from '../rig/driftless.js';
import { startLambdaHost } from './host.js';

const world = useDriftless({
  home: false,
  hostedBy: startLambdaHost,
  variables: { DRIFTLESS_DRIFT: 'poll' },
  tickSeconds: 600,
});
useFleet(world);
testRealClients(world);

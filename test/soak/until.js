import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for a busy machine, and for the back-off of self-healing. */
const PATIENCE_MS = 10 * 60_000;

/** Waits until `problems` gives none, and throws the last ones if that takes too long. */
export async function until(problems) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await problems().catch((error) => [String(error)]);
    if (found.length === 0) return;
    if (Date.now() > deadline) throw new Error(`After ${PATIENCE_MS / 60_000} minutes: ${found.join('; ')}`);
    await sleep(3000);
  }
}

import { messageOf, UserError } from '../../core/base/errors.ts';
import { currentConfig } from '../../core/control/objects/config.ts';
import { CONTROL_KINDS, type ControlKind } from '../../core/control/objects/identity.ts';
import { objectPages } from '../../core/control/objects/pages.ts';
import type { Runtime } from '../../core/platform/runtime/runtime.ts';
import { DATA_CLASSES } from '../../core/platform/store/layout.ts';

async function openEverything(runtime: Runtime): Promise<Record<string, number>> {
  const { installed, dataClasses } = await currentConfig(runtime);
  if (!installed) throw new Error('it holds no installation');
  for (const dataClass of DATA_CLASSES.slice(0, dataClasses)) {
    for (let id = await runtime.keyring.latestId(dataClass); id >= 0; id--) await runtime.keyring.key(dataClass, id);
  }
  const counts: Record<string, number> = {};
  for (const kind of Object.keys(CONTROL_KINDS) as ControlKind[]) {
    let count = 0;
    for await (const page of objectPages(runtime, kind)) count += page.length;
    counts[kind] = count;
  }
  return counts;
}

/** Unwraps every data key and decrypts every stored object. Gives how many there are of each kind. */
export const proveOpens = (runtime: Runtime): Promise<Record<string, number>> =>
  openEverything(runtime).catch((error) => {
    const message = `${runtime.env.DRIFTLESS_TABLE} does not open, so the restore stops here: ${messageOf(error)}`;
    throw new UserError('FailedPrecondition', message);
  });

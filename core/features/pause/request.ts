import { invalid } from '../../base/errors.ts';
import { requireAdministration } from '../../control/access/objects.ts';
import type { ApiCall } from '../../control/administration/call.ts';
import type { Config } from '../../control/objects/config.ts';
import { currentConfig } from '../../control/objects/config.ts';
import { pauseOf } from '../../control/pause/reason.ts';
import { changePauses } from './change.ts';
import { pauseInstallation, resumeInstallation } from './installation.ts';
import type { Selection } from './select.ts';

export async function installationPause(config: Config) {
  const message = await pauseOf(config);
  const bySetting = (message !== undefined && config.paused === undefined) || undefined;
  return { paused: message !== undefined, bySetting, restored: config.restoredAt === Infinity, message };
}

/** Names are as the caller wrote them: one without a namespace is in the control namespace. */
interface Asked extends Selection {
  all?: boolean;
  installation?: boolean;
  reason?: string;
  force?: boolean;
  dryRun?: boolean;
}

/** Pauses or resumes the installation, or a selection of apps and sets. */
export async function pauseOrResume(
  call: ApiCall,
  action: 'pause' | 'resume',
  { all, installation, reason, force = false, dryRun = false, ...given }: Asked,
) {
  const { runtime, config, audit, deadline } = call;
  const caller = await call.caller();
  const parts = Object.entries(given).filter(([, value]) => value?.length);
  if ([all, installation, parts.length > 0].filter(Boolean).length !== 1) {
    throw invalid(`say what to ${action}: all, the installation, or by name, set, cluster, project or selector`);
  }
  if (reason === 'false') throw invalid('the reason "false" would mean that it is not paused');
  const value = action === 'pause' ? (reason ?? 'true') : undefined;
  audit.object = parts.map(([part, chosen]) => `${part}=${chosen}`).join(' ') || '*';
  audit.reason ??= reason ?? (force ? 'forced' : undefined);

  if (installation) {
    audit.resource = 'installation';
    requireAdministration(caller, `${action} the installation`);
    if (!dryRun) await (value ? pauseInstallation(runtime, value) : resumeInstallation(runtime));
    return { items: [], installation: await installationPause(await currentConfig(runtime)) };
  }
  const qualified = (name: string) => (name.includes('/') ? name : `${config.controlNamespace}/${name}`);
  const selection = {
    ...given,
    names: given.names.map(qualified),
    sets: given.sets.map(qualified),
    clusters: given.clusters.map((cluster) => cluster.replace(/\/+$/, '')),
  };
  const items = await changePauses(runtime, config, caller, { selection, reason: value, force, dryRun, deadline });
  return { items, installation: await installationPause(config) };
}

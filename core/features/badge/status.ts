import type { Application } from '../../base/model/application.ts';
import { delegationsOf } from '../../control/access/feature-rules.ts';
import { isAppNamespaceEnabled } from '../../control/access/project/rules.ts';
import type { Config } from '../../control/objects/config.ts';
import { pickObjects } from '../../control/objects/pages.ts';
import { findObject, SHOWN } from '../../control/objects/read.ts';
import { perRuntime, type Runtime } from '../../platform/runtime/runtime.ts';
import { BADGE_ENABLED } from './declarations.ts';

export interface BadgeQuery {
  name?: string;
  namespace?: string;
  project: string[];
}

export interface BadgeStatus {
  health: string;
  sync?: string;
  name?: string;
  revision?: string;
}

const UNKNOWN = { health: 'Unknown', sync: 'Unknown' };
const NOT_FOUND = { health: 'Not Found' };
const FLEET_MS = 15_000;

function summaryOf({ metadata: { name, namespace }, spec, status }: Application) {
  const synced = status?.operationState?.syncResult;
  return {
    name,
    namespace,
    project: spec.project,
    health: status?.health?.status ?? UNKNOWN.health,
    sync: status?.sync?.status ?? UNKNOWN.sync,
    revision: synced?.revisions?.[0] ?? synced?.revision,
  };
}

const fleets = perRuntime((): { readAt: number; apps?: Promise<ReturnType<typeof summaryOf>[]> } => ({ readAt: 0 }));

/** Anybody may ask, so a request must not cost a read of every app. */
function fleetOf(runtime: Runtime) {
  const fleet = fleets(runtime);
  if (!fleet.apps || Date.now() - fleet.readAt > FLEET_MS) {
    fleet.readAt = Date.now();
    fleet.apps = pickObjects(runtime, 'Application', (app) => summaryOf(app as Application), { attributes: SHOWN });
  }
  return fleet.apps;
}

/** While badges are off, every question gets the same answer and no app is read. */
export async function badgeStatus(runtime: Runtime, config: Config, query: BadgeQuery): Promise<BadgeStatus> {
  const { main, params } = await config.settings();
  if (!BADGE_ENABLED.read(main)) return UNKNOWN;
  const { name, namespace = config.controlNamespace, project: projects } = query;
  const isServed =
    isAppNamespaceEnabled(namespace, params, config.controlNamespace) || (await delegationsOf(config)).has(namespace);
  if (!isServed) return NOT_FOUND;
  if (name) {
    const found = await findObject(runtime, { kind: 'Application', namespace, name });
    return found ? summaryOf(found.object as Application) : NOT_FOUND;
  }
  const fleet = projects.length > 0 ? await fleetOf(runtime) : [];
  const apps = fleet.filter((app) => app.namespace === namespace && projects.includes(app.project));
  if (apps.length === 0) return UNKNOWN;
  return {
    health: apps.every(({ health }) => health === 'Healthy') ? 'Healthy' : 'Degraded',
    sync: apps.every(({ sync }) => sync === 'Synced') ? 'Synced' : 'OutOfSync',
  };
}

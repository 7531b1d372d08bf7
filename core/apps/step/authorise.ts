import { hasCode, invalid, messageOf, UserError } from '../../base/errors.ts';
import { digestOf } from '../../base/json.ts';
import { instanceName } from '../../base/model/application.ts';
import { droppedAt } from '../../base/model/dropped.ts';
import type { SettingsData } from '../../base/model/settings.ts';
import type { Condition } from '../../base/model/status.ts';
import { refuseApplication, scopeOf } from '../../control/access/scope.ts';
import { objectRules } from '../../control/access/visibility.ts';
import { storeTarget } from '../../control/admission/target.ts';
import { connect } from '../../control/clusters/connection.ts';
import { noteCluster, noteNamespaces } from '../../control/clusters/status.ts';
import type { Config } from '../../control/objects/config.ts';
import { appKey, CONTROL_KINDS } from '../../control/objects/identity.ts';
import { fullPauseOf, pauseOf } from '../../control/pause/reason.ts';
import { isPassing } from '../../engine/cluster/refusal.ts';
import { ClusterClient, open } from '../../engine/index.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { auditApp } from '../item/audit.ts';
import { dropOurFinalizers } from '../item/finalizers.ts';
import type { AppView, Update } from '../item/record.ts';
import type { Place } from '../item/state.ts';
import { unknownStatus } from '../item/status.ts';
import { placesOf } from '../item/watched.ts';
import { libraryCopy } from '../library/copy.ts';
import type { Step, Verdict } from './context.ts';
import { isAtLastStage } from './delete/deletion.ts';
import { abandonHooks } from './publish/abandoned-hooks.ts';
import type { Running } from './sync/run.ts';

/** Where an app deploys, and on what terms. */
export interface Access extends Pick<Step, 'scope' | 'paused' | 'signal' | 'deadline'> {
  settings: SettingsData;
  place: Place;
  /** Absent for `in-cluster` where there is no home cluster. */
  client: ClusterClient | undefined;
  /** Why the app may not be deployed as it is written. */
  refusal: string | undefined;
}

const guarding =
  ({ lease }: AppView, pause: string | undefined) =>
  () => {
    lease.assertHeld();
    if (pause) throw invalid(pause);
  };

/** Gives an error if the app's project or cluster is unknown. */
export async function authorise(
  runtime: Runtime,
  config: Config,
  record: AppView,
  deadline: number,
): Promise<Access | UserError> {
  const { metadata, spec } = record.app;
  try {
    const [scope, { settings }, paused] = await Promise.all([
      scopeOf(config, record.app),
      libraryCopy(runtime, config),
      pauseOf(config, record.app),
    ]);
    const signal = AbortSignal.timeout(Math.max(1, deadline - Date.now()));
    const namespace = spec.destination.namespace ?? '';
    const impersonate = scope.rules.serviceAccount(scope.place, namespace, metadata.namespace);
    const options = { guard: guarding(record, paused), impersonate, signal };
    const client = scope.cluster && new ClusterClient(await connect(runtime, config, scope.cluster), options);
    const place = {
      cluster: scope.cluster?.secretName,
      server: scope.cluster?.server,
      isAlias: scope.isAlias,
      namespace,
      impersonate,
    };
    const refusal = metadata.deletionTimestamp ? undefined : refuseApplication(scope, spec);
    return { scope, settings, paused, signal, deadline, client, place, refusal };
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}

/** Opens the engine on what the record remembers now. */
export function openStep(
  runtime: Runtime,
  config: Config,
  record: AppView,
  { scope, settings, paused, client, signal, deadline }: Access,
): Step {
  const { app } = record;
  const engine = open({
    app,
    settings,
    name: instanceName(app.metadata, config.controlNamespace),
    client: client ?? { missing: `needs a home cluster, but none is registered under the name ${config.homeCluster}` },
    rules: objectRules({ scope, settings }),
    memory: record.state,
    store: storeTarget(runtime, {
      owner: record.item.sk,
      bounds: scope.rules.children,
      droppedAt: () => droppedAt(record.app) ?? (record.app.operation?.initiatedBy?.automated ? Date.now() : undefined),
      guard: guarding(record, fullPauseOf(config, app)),
      audit: (action, { kind, namespace, name }) =>
        auditApp(runtime, config, app, {
          action,
          resource: CONTROL_KINDS[kind].plural,
          object: `${namespace}/${name}`,
          outcome: 'allowed',
        }),
    }),
    async onHandOver(ref, heir) {
      await wake(runtime, 'reconcile', [appKey(heir.key)], () => ({ add: { found: new Set([JSON.stringify(ref)]) } }));
    },
  });
  return { runtime, config, record, scope, paused, engine, deadline, signal };
}

/** When the destination changes, what is at the old one stays there, as in Argo CD, and a sync of it can't go on. */
export function moveTo({ state }: AppView, running: Running | undefined, place: Place): Update[] {
  const old = state.place;
  const here = { state: { place }, attributes: { blocked: undefined, cluster: place.cluster } };
  const hasMoved =
    old &&
    (old.namespace !== place.namespace ||
      old.isAlias !== place.isAlias ||
      (old.server ?? place.server) !== place.server);
  if (!hasMoved) return [here];
  if (running?.run.progress) running.end('Error', 'the destination changed during the sync');
  return [...(running?.takeUpdates() ?? []), { state: { ...abandonHooks(state), rollback: undefined } }, here];
}

/** An app that its project forbids, or whose cluster is unknown, is left entirely alone. */
export function refused(record: AppView, running: Running | undefined, error: UserError): Verdict {
  const { state, app, item } = record;
  const { message } = error;
  if (running?.run.progress) running.end('Error', `InvalidSpecError: ${message}`);
  else running?.interrupt(`InvalidSpecError: ${message}`);
  const updates: Update[] = [
    ...(running?.takeUpdates() ?? []),
    ...unknownStatus(record),
    {
      state: abandonHooks(state),
      attributes: { blocked: true, cluster: undefined },
      values: { watched: undefined, live: undefined },
      events: item.blocked ? [] : [{ action: 'deploy', outcome: 'refused', reason: message }],
    },
  ];
  if (!app.metadata.deletionTimestamp)
    return { updates, conditions: [{ type: 'InvalidSpecError', message }], dueTimes: [running?.nextDueAt] };
  // Nothing can be deleted from a cluster that is no longer registered, or for an app that was never let into one.
  const wasNeverAdmitted = !state.place && !record.status.history?.length && !isPassing(error);
  if (hasCode(error, 'NotFound') || wasNeverAdmitted || isAtLastStage(state)) updates.push(dropOurFinalizers(record));
  return { updates, conditions: [{ type: 'DeletionError', message }], dueTimes: [] };
}

/** "Could not read" is never "empty": the app is Unknown, and nothing is decided. */
export function unreadable(record: AppView, running: Running | undefined, error: UserError): Verdict {
  running?.interrupt(error.message, isPassing(error));
  const { rollback } = running?.draft ?? record.state;
  // A release must not run out of time while nobody can see it.
  const excused =
    isPassing(error) && rollback?.trial?.since
      ? { ...rollback, trial: { ...rollback.trial, since: Date.now() } }
      : rollback;
  const condition: Condition = record.app.metadata.deletionTimestamp
    ? { type: 'DeletionError', message: error.message }
    : { type: 'ComparisonError', message: `Failed to load live state: ${error.message}` };
  const updates = [
    ...(running?.takeUpdates() ?? []),
    ...unknownStatus(record),
    { state: { rollback: excused }, values: { watched: undefined } },
  ];
  return { updates, conditions: [condition], dueTimes: [running?.nextDueAt], failing: true };
}

/** Records whether the cluster answers at all, rather than whether it allows what this app asked of it. */
export async function noteContact({ runtime, engine: { client }, record }: Step, inDoubt = false): Promise<Update> {
  if (!client) return {};
  const contact = await client.catalog(inDoubt).then(
    ({ kubeVersion }) => ({ status: 'Successful', serverVersion: kubeVersion }) as const,
    (cause) => ({ status: 'Failed', message: messageOf(cause) }) as const,
  );
  const { secretName, namespaces } = client.connection.cluster;
  const watched = await record.get('watched');
  await noteCluster(runtime, secretName, { contact, feeds: Object.keys(watched?.kinds ?? {}) });
  const toldWatch = watched && namespaces.length > 0 ? digestOf([secretName, placesOf(watched)]) : undefined;
  if (toldWatch && toldWatch !== record.state.toldWatch) await noteNamespaces(runtime, secretName);
  return { state: { toldWatch } };
}

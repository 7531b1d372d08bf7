import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { z } from 'zod';
import { OF_SET, owned } from '../../apps/sets/draft.ts';
import type { Imported } from '../../apps/step/imported.ts';
import { UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { type Application, integer, operationSchema } from '../../base/model/application.ts';
import type { ApplicationSet } from '../../base/model/application-set.ts';
import type { ClusterConfig } from '../../base/model/cluster.ts';
import { annotation } from '../../base/model/resource.ts';
import { sourceSchema } from '../../base/model/source.ts';
import type { ApplicationStatus } from '../../base/model/status.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import { ARGOCD_CM } from '../../base/settings/argocd-cm.ts';
import { parseHelmVersion } from '../../base/settings/helm-version.ts';
import { keepingTokens } from '../../control/access/project/tokens.ts';
import type { ApiCall } from '../../control/administration/call.ts';
import { warningsAbout } from '../../control/admission/settings-check.ts';
import { admitDraft, changeStored } from '../../control/admission/write.ts';
import { actorOf } from '../../control/audit/event.ts';
import { recordAudit } from '../../control/audit/record.ts';
import { homeOf } from '../../control/clusters/destination.ts';
import type { Config } from '../../control/objects/config.ts';
import { CONTROL_KINDS, type ControlKind, itemKey, type ObjectId } from '../../control/objects/identity.ts';
import { ownerName } from '../../control/objects/owner.ts';
import { pickObjects, someObject } from '../../control/objects/pages.ts';
import { type Found, findObject } from '../../control/objects/read.ts';
import { IMPORTED, isImported, PAUSED } from '../../control/pause/reason.ts';
import { trackingOf } from '../../engine/diff/tracking.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { installedPlugins } from '../../sources/plugins/installed.ts';
import type { Destination, Receipt, Submission } from './contract.ts';
import { merged } from './merge.ts';
import { annotated, entriesWhere, type Portable, portable } from './portable.ts';

const time = z.iso.datetime({ offset: true });
const provenance = z.looseObject({
  revision: z.string().optional(),
  revisions: z.array(z.string()).optional(),
  source: sourceSchema.optional(),
  sources: z.array(sourceSchema).optional(),
});
const syncsSchema = z.object({
  history: z
    .array(provenance.extend({ id: integer, deployedAt: time }))
    .optional()
    .catch(undefined),
  // One that is still running doesn't pass, as it is Argo CD's to finish.
  operationState: z
    .looseObject({
      operation: operationSchema.prefault({}),
      phase: z.enum(['Succeeded', 'Failed', 'Error']),
      message: z.string().optional(),
      startedAt: time,
      finishedAt: time,
      syncResult: provenance.extend({ resources: z.array(z.looseObject({})).optional() }).optional(),
    })
    .optional()
    .catch(undefined),
});

export const authorityOf = ({ tlsClientConfig }: ClusterConfig): string | undefined =>
  tlsClientConfig?.caData ? createHash('sha256').update(atob(tlsClientConfig.caData).trim()).digest('hex') : undefined;

export async function describeDestination(runtime: Runtime, config: Config): Promise<Destination> {
  const waitingOf = (kind: ControlKind) =>
    pickObjects(runtime, kind, (object) => {
      const { namespace, name } = object.metadata;
      return isImported(ON_APP.paused.of(object)) && `${kind} ${namespace}/${name}`;
    });
  const [clusters, { main }, apps, sets] = await Promise.all([
    config.clusters(),
    config.settings(),
    waitingOf('Application'),
    waitingOf('ApplicationSet'),
  ]);
  const home = homeOf(clusters, config.homeCluster);
  return {
    controlNamespace: config.controlNamespace,
    homeName: config.homeCluster,
    home: home && { server: home.server, authority: authorityOf(home.config) },
    clusters: clusters
      .filter((one) => one !== home)
      .map(({ secretName, server, project }) => ({ secretName, server, project })),
    tracking: trackingOf(main),
    helmVersion: parseHelmVersion(ARGOCD_CM.helmVersion.text(main)),
    plugins: installedPlugins(runtime).map(({ name }) => name),
    hasApps: apps.length > 0 || (await someObject(runtime, 'Application', () => true)),
    waiting: [...sets, ...apps],
  };
}

/** Stores some of Argo CD's objects, and records each that it creates or changes. */
export function receiveAll(call: ApiCall, submissions: Submission[], dryRun: boolean): Promise<Receipt[]> {
  return pLimit(8).map(submissions, async (submission) => {
    const receipt = await receive(call.runtime, submission, dryRun);
    if (dryRun || (receipt.outcome !== 'created' && receipt.outcome !== 'updated')) return receipt;
    const { kind, metadata } = portable(submission.object);
    const deed = {
      action: 'import',
      resource: CONTROL_KINDS[kind].plural,
      object: `${metadata.namespace}/${metadata.name}`,
    };
    await recordAudit(call.runtime, call.config, { ...actorOf(await call.caller()), ...deed, outcome: 'allowed' });
    return receipt;
  });
}

/** Stores one of Argo CD's objects. An app or a set is paused in the write that creates it. */
async function receive(runtime: Runtime, submission: Submission, dryRun: boolean): Promise<Receipt> {
  const given = portable(submission.object);
  const id: ObjectId = { kind: given.kind, namespace: given.metadata.namespace, name: given.metadata.name };
  try {
    const setName = id.kind === 'Application' && annotation(given, OF_SET);
    const set = setName ? await findObject(runtime, { ...id, kind: 'ApplicationSet', name: setName }) : undefined;
    const decide = (found: Found | undefined) =>
      decision(id, given, submission, found, set?.object as ApplicationSet | undefined);
    const { next, ...receipt } = decide(await findObject(runtime, id));
    if (!next) return receipt;
    const owner = set
      ? ownerName(itemKey({ ...id, kind: 'ApplicationSet', name: set.object.metadata.name }))
      : submission.parent;
    await changeStored(runtime, id, (found) => decide(found).next ?? (found as Found).stored, { dryRun, owner });
    return receipt;
  } catch (error) {
    if (!(error instanceof UserError) || error.code === 'Unavailable') throw error;
    return { outcome: 'refused', notes: [error.message] };
  }
}

function decision(
  id: ObjectId,
  given: Portable,
  { applied, syncs }: Submission,
  found: Found | undefined,
  set: ApplicationSet | undefined,
): Receipt & { next?: Imported } {
  const needsPause = id.kind.startsWith('Application') && !isImported(ON_APP.paused.of(given));
  const incoming = admitDraft(id, undefined, needsPause ? annotated(given, { [PAUSED]: IMPORTED }) : given).object;
  const result = merged(portable(incoming), found?.stored);
  if ('kept' in result)
    return result.kept ? { outcome: 'kept', notes: [result.kept] } : { outcome: 'unchanged', notes: [] };

  const draft = set ? ownedBy(set, result.draft) : keepingTokens(found?.object, result.draft);
  const admitted = admitDraft(id, found, draft);
  const next: Imported = {
    ...admitted,
    imported: result.imported,
    applied: applied ?? admitted.applied,
    inherited: id.kind === 'Application' ? inheritance(syncs, found) : undefined,
  };
  const notes = [...result.notes, ...warningsAbout(next.object)];
  if (!found) return { outcome: 'created', notes, next };
  const shown = ({ object, inherited }: Imported) => [object, inherited];
  const outcome = sameJson(shown(next), shown(found.stored)) ? 'unchanged' : 'updated';
  return { outcome, notes, next: sameJson(next, found.stored) ? undefined : next };
}

function ownedBy(set: ApplicationSet, app: Portable): Application {
  const annotations = entriesWhere(app.metadata.annotations, (key) => key !== OF_SET);
  return owned(set, { ...app, metadata: { ...app.metadata, annotations } } as Application);
}

function inheritance(given: unknown, found: Found | undefined): Imported['inherited'] {
  const syncs = (syncsSchema.safeParse(given).data ?? {}) as ApplicationStatus;
  const pair = ({ history, operationState }: ApplicationStatus = {}) => ({ history, operationState });
  const pending = (found?.stored as Imported | undefined)?.inherited;
  const isNews =
    (syncs.history || syncs.operationState) && !sameJson(pair(syncs), pair(pending ?? found?.record?.status));
  return isNews ? { ...pair(syncs), at: Date.now() } : pending;
}

import pLimit from 'p-limit';
import { hasCode, invalid, UserError } from '../../base/errors.ts';
import { dig, isObject } from '../../base/json.ts';
import { REPLICA_OF, replicatedFrom } from '../../base/model/replica.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import { nameSchema } from '../../control/admission/validate.ts';
import { deleteObject, notFound, putObject } from '../../control/admission/write.ts';
import type { ObjectId } from '../../control/objects/identity.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { auditAgent } from './audit.ts';
import type { ClusterStep } from './context.ts';
import { SOURCE_UID } from './copies.ts';
import type { AgentState } from './item.ts';
import { orFailure } from './remote.ts';

const appId = (agent: string, name: string): ObjectId => ({ kind: 'Application', namespace: agent, name });

const projectId = ({ env }: Runtime, name: string): ObjectId => ({
  kind: 'AppProject',
  namespace: env.DRIFTLESS_CONTROL_NAMESPACE,
  name,
});

const projectOfReplica = (agent: string, live: KubeObject) => `${agent}-${dig(live, 'spec', 'project') || 'default'}`;

/** It has no finalizers, operation or annotations of the original's, so nothing here acts on what a cluster says. */
function replicaOf(agent: string, live: KubeObject): object {
  const { labels, uid } = live.metadata;
  const destination = { name: agent, namespace: dig(live, 'spec', 'destination', 'namespace') };
  return {
    metadata: { labels, annotations: { [REPLICA_OF]: agent, [SOURCE_UID]: uid } },
    spec: { ...(isObject(live.spec) && live.spec), project: projectOfReplica(agent, live), destination },
  };
}

/** A cluster whose replicas are written, which may no longer be registered. */
type Owner = Parameters<typeof auditAgent>[0] & Pick<ClusterStep, 'guard'>;

async function putReplica(owner: Owner, id: ObjectId, draft: object): Promise<void> {
  let before: KubeObject | undefined;
  const ifMirror = (current: KubeObject | undefined) => {
    if (current && replicatedFrom(current) !== owner.agent.name) throw invalid(`an ${id.kind} here has its name`);
    before = current;
    return draft;
  };
  const { object } = await putObject(owner.runtime, id, ifMirror, { byFeature: true, guard: owner.guard });
  if (object.metadata.generation !== before?.metadata.generation)
    await auditAgent(owner, before ? 'update' : 'create', id);
}

async function removeReplica(owner: Owner, id: ObjectId): Promise<void> {
  const ifMirror = (current: KubeObject) => {
    if (replicatedFrom(current) !== owner.agent.name) throw notFound(id);
    return current;
  };
  try {
    await deleteObject(owner.runtime, id, ifMirror, { byFeature: true, guard: owner.guard });
    await auditAgent(owner, 'delete', id);
  } catch (error) {
    if (!hasCode(error, 'NotFound')) throw error;
  }
}

async function succeeds({ conditions }: ClusterStep, { kind, name }: ObjectId, work: Promise<void>): Promise<boolean> {
  const failure = await orFailure(work);
  if (!(failure instanceof UserError)) return true;
  const message = `can't show ${kind} ${name}: ${failure.message}`;
  conditions.push({ type: 'MirrorError', message, object: `${kind}/${name}` });
  return false;
}

/** Shows, updates or removes the replica of one app. False if it can't be shown. */
export function replicateApplication(step: ClusterStep, name: string, live: KubeObject | undefined): Promise<boolean> {
  const id = appId(step.agent.name, name);
  return succeeds(step, id, live ? putReplica(step, id, replicaOf(step.agent.name, live)) : removeReplica(step, id));
}

/** Clients look up an app's project. These permit nothing: a cluster must not write the principal's rules. */
export async function replicateProjects(step: ClusterStep, apps: KubeObject[]): Promise<void> {
  const { runtime, config, agent, ledger } = step;
  const used = new Set(apps.map((live) => projectOfReplica(agent.name, live)));
  const existing = new Set((await config.projects()).map(({ metadata }) => metadata.name));
  const missing = [...used].filter((name) => !existing.has(name) && nameSchema.safeParse(name).success);
  ledger.projects = [...new Set([...ledger.projects, ...missing])];
  await step.save();

  const project = {
    metadata: { annotations: { [REPLICA_OF]: agent.name } },
    spec: { description: `Applications of the autonomous cluster ${agent.name}`, sourceNamespaces: [agent.name] },
  };
  for (const id of missing.map((name) => projectId(runtime, name)))
    await succeeds(step, id, putReplica(step, id, project));
  for (const name of ledger.projects) if (!used.has(name)) await removeReplica(step, projectId(runtime, name));
  ledger.projects = ledger.projects.filter((name) => used.has(name));
}

/** For a cluster that is no longer autonomous. Only the store changes. */
export async function removeReplicas(owner: Owner, ledger: AgentState): Promise<void> {
  await pLimit(8).map(Object.keys(ledger.apps), (name) => removeReplica(owner, appId(owner.agent.name, name)));
  for (const name of ledger.projects) await removeReplica(owner, projectId(owner.runtime, name));
  Object.assign(ledger, { apps: {}, projects: [] });
}

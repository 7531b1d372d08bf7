import { UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { noteCluster } from '../../control/clusters/status.ts';
import { type Config, currentConfig } from '../../control/objects/config.ts';
import { pauseOf } from '../../control/pause/reason.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { type Agent, agentsOf } from './agents.ts';
import type { ClusterStep } from './context.ts';
import { deliver } from './delivery.ts';
import { copiesFor } from './distribution.ts';
import type { AgentCondition, AgentItem, AgentState } from './item.ts';
import { argoRef, orFailure, reach } from './remote.ts';
import { removeReplicas } from './replicas.ts';
import { survey, wakeNamespace } from './survey.ts';

const POLL_MS = 25_000;
const MAX_CONDITIONS = 20;
const MAX_MESSAGE = 500;
/** Secrets come first, as an app is sent as soon as its project is there. */
const COPIED_KINDS = [{ group: '', version: 'v1', kind: 'Secret', namespace: '', name: '' }, argoRef('AppProject', '')];

/** One step of a managed or autonomous cluster: Secrets and projects go down, and apps hear of changes there. */
export async function serveAgent(runtime: Runtime, lease: Lease<AgentItem>, deadline: number): Promise<Ending> {
  const { item } = lease;
  const config = await currentConfig(runtime);
  const agent = (await agentsOf(config)).get(item.sk);
  let encrypted = item.ledger;
  const ledger: AgentState = (await runtime.encryption.decrypt(item, encrypted)) ?? {
    inventory: {},
    apps: {},
    projects: [],
  };
  const save = async () => {
    const previous = encrypted;
    encrypted = await runtime.encryption.encrypt(item, 'live', ledger, previous);
    if (encrypted !== previous) await lease.save({ set: { ledger: encrypted } });
  };

  const guard = () => lease.assertHeld();

  if (ledger.mode !== agent?.mode) {
    if (ledger.mode === 'autonomous')
      await removeReplicas({ runtime, config, agent: { name: item.sk }, guard }, ledger);
    await wakeNamespace(runtime, item.sk);
    Object.assign(ledger, { mode: agent?.mode, apps: {}, unread: undefined });
  }
  // The inventory outlives the cluster's Secret, so that removals are made good if the cluster is registered again.
  const remove = !agent && Object.keys(ledger.inventory).length === 0;

  const conditions: AgentCondition[] = [];
  const nextDueAt =
    agent && (await attend({ runtime, config, agent, ledger, conditions, guard, save }, lease, deadline));
  await save();
  const shown = conditions
    .map((condition) => ({ ...condition, message: condition.message.slice(0, MAX_MESSAGE) }))
    .sort((a, b) => `${a.object ?? ''} ${a.message}`.localeCompare(`${b.object ?? ''} ${b.message}`, 'en'))
    .slice(0, MAX_CONDITIONS);
  const set = sameJson(shown, item.conditions ?? []) ? {} : { conditions: shown.length > 0 ? shown : undefined };
  return { remove, change: { set }, nextDueAt };
}

/** Gives the time of the next step. */
async function attend(
  context: Omit<ClusterStep, 'client'>,
  lease: Lease<AgentItem>,
  deadline: number,
): Promise<number> {
  const { runtime, config, agent, ledger, conditions } = context;
  const client = await noting(conditions, connected(runtime, config, agent, lease, deadline));
  const step = client && { ...context, client };
  if (step && agent.mode === 'managed') await noting(conditions, sendCopies(step));
  const surveyed = (step && (await noting(conditions, survey(step)))) ?? 'unread';
  const unread = surveyed === 'unread' || undefined;
  if (unread !== ledger.unread) await wakeNamespace(runtime, agent.name);
  ledger.unread = unread;
  return Date.now() + (surveyed === 'partial' ? 0 : POLL_MS);
}

async function sendCopies(step: ClusterStep): Promise<void> {
  const { runtime, config, agent, conditions } = step;
  const paused = await pauseOf(config);
  if (paused) {
    conditions.push({ type: 'Paused', message: paused });
    return;
  }
  const copies = Map.groupBy(await copiesFor(runtime, config, agent), ({ kind }) => kind);
  for (const kind of COPIED_KINDS) await noting(conditions, deliver(step, kind, copies.get(kind.kind) ?? []));
}

/** Turns a failure into a condition, so that the rest of the step goes on. */
async function noting<T>(conditions: AgentCondition[], work: Promise<T>): Promise<T | undefined> {
  const outcome = await orFailure(work);
  if (!(outcome instanceof UserError)) return outcome;
  if (!conditions.some(({ message }) => message === outcome.message))
    conditions.push({ type: 'ConnectionError', message: outcome.message });
  return undefined;
}

/** A client, if the cluster answers. Either way the API's `connectionState` learns of it. */
async function connected(runtime: Runtime, config: Config, agent: Agent, lease: Lease<AgentItem>, deadline: number) {
  const greet = async () => {
    const client = await reach(runtime, config, agent, lease, deadline);
    return { client, catalog: await client.catalog(true) };
  };
  const answer = await orFailure(greet());
  const contact =
    answer instanceof UserError
      ? ({ status: 'Failed', message: answer.message } as const)
      : ({ status: 'Successful', serverVersion: answer.catalog.kubeVersion } as const);
  await noteCluster(runtime, agent.cluster.secretName, { contact });
  if (answer instanceof UserError) throw answer;
  return answer.client;
}

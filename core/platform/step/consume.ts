import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { z } from 'zod';
import { backoff } from '../../base/backoff.ts';
import { log, withLogFields } from '../../base/log.ts';
import { measure } from '../../base/metrics.ts';
import { itemMessageSchema, type Message, messageSchema } from '../queue/messages.ts';
import { skewOf } from '../runtime/clock.ts';
import { withDeadline } from '../runtime/deadline.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { PARTITIONS, type QueueName, queueAttributes } from '../store/layout.ts';
import { Lease, LeaseLost, type WorkItem } from '../store/lease.ts';
import { keyOfItem } from '../store/table.ts';
import { endStep, type Follower, JOBS, WORK } from './contract.ts';
import { repeatedKills, runsAlone } from './isolation.ts';
import { type Refused, ServerLimit } from './server-limit.ts';

const QUICK_RETRY_MS = 2000;
const SLOW_RETRY_MS = 30_000;
const MAX_SLOT_WAIT_MS = 10_000;
const ELSEWHERE_MS = 3000;

type ItemMessage = z.infer<typeof itemMessageSchema>;

/** What the messages of one invocation share. */
interface Batch {
  runtime: Runtime;
  queue: QueueName;
  limit: ServerLimit;
  deadline: number;
}

/** The item is to be served when no other step is running. */
type Postponed = { kills: number };

/**
 * Serves a batch of messages side by side, and then, one by one, those that could take the others down. Only those
 * that failed are delivered again.
 */
export async function consume(
  runtime: Runtime,
  queue: QueueName,
  event: SQSEvent,
  deadline: number,
): Promise<SQSBatchResponse> {
  const batch = { runtime, queue, deadline, limit: new ServerLimit(runtime) };
  const halfTime = (Date.now() + deadline) / 2;
  const bodies = [...new Set(event.Records.map(({ body }) => body))];
  const failed = new Set<string>();
  const attempt = (body: string, isAlone: boolean) =>
    withDeadline(
      () => deadline,
      () => handle(batch, body, isAlone),
    ).catch((error) => {
      log.error('a message failed', { body: body.slice(0, 400), error });
      failed.add(body);
    });

  const outcomes = await Promise.all(
    bodies.map(async (body) => ({ body, postponed: await attempt(body, bodies.length === 1) })),
  );
  const line = outcomes.flatMap(({ body, postponed }) => (postponed ? { body, ...postponed } : []));
  // Whichever is the cause of the kills has had the most, and goes last.
  for (const { body } of line.sort((a, b) => a.kills - b.kills)) if (Date.now() < halfTime) await attempt(body, true);

  const failures = event.Records.filter(({ body }) => failed.has(body));
  return { batchItemFailures: failures.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}

async function handle(batch: Batch, body: string, isAlone: boolean): Promise<Postponed | undefined> {
  const message = messageSchema.parse(JSON.parse(body));
  const item = itemMessageSchema.safeParse(message).data;
  if (item) return withLogFields({ item: `${item.pk}/${item.sk}` }, () => serve(batch, item, isAlone));
  await runJob(batch.runtime, message);
  return undefined;
}

async function runJob(runtime: Runtime, message: Message): Promise<void> {
  const [[name, value] = []] = Object.entries(message);
  const job = JOBS.in(runtime).find((one) => one.name === name);
  if (!job) throw new Error(`no job is called ${name}`);
  await job.run(runtime, String(value));
}

async function serve(
  batch: Batch,
  { early, ...message }: ItemMessage,
  isAlone: boolean,
): Promise<Postponed | undefined> {
  const { runtime, queue, deadline } = batch;
  const { table, queues } = runtime;
  const lease = await Lease.acquire(table, message, queue, deadline, skewOf(runtime));
  if (!lease) return undefined;
  if (lease instanceof Lease) return run(batch, message, { lease }, isAlone);
  // Without this, spare messages would live for as long as their item has a step every few seconds.
  if (lease.isEarly && early) return undefined;
  // The holder runs another step if it lives. This message is for the case that it doesn't.
  return void (await queues.send(queue, [{ message: { ...message, early: lease.isEarly }, at: lease.retryAt + 1 }]));
}

async function run(
  batch: Batch,
  message: ItemMessage,
  { lease, step: given }: Pick<Follower, 'lease'> & Partial<Follower>,
  isAlone: boolean,
): Promise<Postponed | undefined> {
  const { runtime, queue, limit, deadline } = batch;
  const { queues } = runtime;
  /** What goes on beside the step, and must have ended before the function is frozen. */
  const beside: Promise<unknown>[] = [];
  const begin = (work: Promise<unknown> | undefined) => beside.push(Promise.allSettled([work]));
  try {
    // A probe asks only whether messages get here.
    if (message.pk === PARTITIONS.probes) return void (await lease.removeItem());
    const work = WORK.in(runtime).find((one) => one.queue === queue && one.partitions.includes(message.pk));
    if (!work) throw new Error(`${message.pk} has no work in ${queue}`);
    if (!isAlone && runsAlone(lease)) {
      await lease.giveBack();
      // For the case that its turn here is slow to come, or never comes.
      await queues.send(queue, [{ message, at: Date.now() + ELSEWHERE_MS }]);
      return { kills: lease.kills };
    }
    const step = async () => {
      const fault = repeatedKills(lease);
      if (fault) log.error('steps keep being killed', { reason: fault.message });
      const dueAt = message.waitingSince ?? lease.item[queueAttributes(queue).dueAt] ?? Infinity;
      measure('QueueAge', Math.max(0, Date.now() - dueAt) / 1000, { lane: queue });
      const ending = await (given?.() ?? work.step(runtime, lease as Lease<never>, deadline, fault));
      const { followers = [] } = ending;
      for (const follower of followers) {
        const key = keyOfItem(follower.lease.item);
        const follow = () => run(batch, key, follower, isAlone && followers.length === 1);
        begin(withLogFields({ item: `${key.pk}/${key.sk}` }, follow));
      }
      await endStep(runtime, lease, ending);
    };
    if (!given) begin(work.load?.(runtime, lease.item as never));
    const server = await work.serverOf?.(runtime, lease.item as never);
    if (!server) return void (await step());
    const refused = await limit.take(server, step);
    if (refused) await putOff(runtime, lease, message, refused);
  } catch (error) {
    // A fault gets one quick retry. After that the message heads for the dead-letter queue, and `tick` sets the pace.
    const giveUp = message.retry && !(error instanceof LeaseLost);
    const at = Date.now() + (giveUp ? SLOW_RETRY_MS : QUICK_RETRY_MS);
    await lease.release({}, at).catch((cause) => log.debug('lease not released', { error: cause }));
    if (giveUp) throw error;
    log.warn('a step failed and will run again', { error });
    await queues.send(queue, [{ message: { ...message, retry: true }, at }]);
  } finally {
    lease.abandon();
    await Promise.all(beside);
  }
  return undefined;
}

/** The item waits in the queue, where it keeps no invocation from other servers' work. */
async function putOff({ queues }: Runtime, lease: Lease<WorkItem>, message: ItemMessage, { notBefore = 0 }: Refused) {
  const waitingSince = message.waitingSince ?? lease.item[queueAttributes(lease.queue).dueAt] ?? Date.now();
  const at = Math.max(notBefore, backoff(waitingSince, MAX_SLOT_WAIT_MS));
  await lease.giveBack(at);
  await queues.send(lease.queue, [{ message: { ...message, waitingSince }, at }]);
}

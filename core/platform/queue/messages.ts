import { SendMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { z } from 'zod';
import { gathered } from '../../base/gather.ts';
import { log } from '../../base/log.ts';
import type { QueueName } from '../store/layout.ts';

/** Work may be due on this item. */
export const itemMessageSchema = z.object({
  pk: z.string(),
  sk: z.string(),
  retry: z.boolean().optional(),
  /** It has come early once, perhaps only by its receiver's clock, and was sent again. */
  early: z.literal(true).optional(),
  waitingSince: z.number().optional(),
});

export const messageSchema = z.union([
  itemMessageSchema,
  /** A job, by its name. */
  z.record(z.string(), z.union([z.string(), z.boolean()])),
]);

export type Message = z.infer<typeof messageSchema>;

/** Work due later than this gets no message: `tick` sends one when its time comes near. */
const HORIZON_MS = 65_000;
const BATCH = 10;

type Entry = { MessageBody: string; DelaySeconds: number };

/** Sends messages. The table is the truth and `tick` sends again, so a failure here costs only latency. */
export class Queues {
  readonly #client: SQSClient;
  readonly #urls: Record<QueueName, string>;
  // Messages that are sent together tend to arrive together, and so share an invocation as well.
  readonly #sendTogether = gathered((sends: Entry[][], queue: QueueName) => this.#sendNow(queue, sends.flat()));

  constructor(client: SQSClient, urls: Record<QueueName, string>) {
    this.#client = client;
    this.#urls = urls;
  }

  async send(queue: QueueName, messages: { message: Message; at?: number }[]): Promise<void> {
    const now = Date.now();
    const entries = messages
      .filter(({ at = now }) => at - now <= HORIZON_MS)
      .map(({ message, at = now }) => ({
        MessageBody: JSON.stringify(messageSchema.parse(message)),
        DelaySeconds: Math.max(0, Math.ceil((at - now) / 1000)),
      }));
    if (entries.length > 0) await this.#sendTogether(queue, entries);
  }

  async #sendNow(queue: QueueName, entries: Entry[]): Promise<void> {
    const batches = Array.from({ length: Math.ceil(entries.length / BATCH) }, (_, index) =>
      entries.slice(index * BATCH, (index + 1) * BATCH).map((entry, place) => ({ Id: String(place), ...entry })),
    );
    await pLimit(8).map(batches, async (Entries) => {
      try {
        const { Failed } = await this.#client.send(
          new SendMessageBatchCommand({ QueueUrl: this.#urls[queue], Entries }),
        );
        if (Failed?.length) log.warn('some messages were not queued', { queue, codes: Failed.map(({ Code }) => Code) });
      } catch (error) {
        log.warn('messages were not queued', { queue, error });
      }
    });
  }
}

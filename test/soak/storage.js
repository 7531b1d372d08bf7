// What the table and the queues hold.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { BLOB_PARTITIONS, collectBlobs } from '../../core/platform/store/collect.ts';
import { EXPIRES, PARTITIONS, QUEUE_NAMES } from '../../core/platform/store/layout.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { REGION } from '../../infra/local/aws-error.ts';
import { startStandIns, withDataFolder } from '../../infra/local/stand-ins.ts';
import { deadLetterVariable, queueVariable } from '../../infra/wiring.ts';

/** Past the audit log's 90 days, which is the longest that anything is kept by default. */
const LONG_AFTER_MS = 91 * 86_400_000;
const DEPTHS = ['', 'NotVisible', 'Delayed'].map((state) => `ApproximateNumberOfMessages${state}`);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** An item lasts, unless it has an expiry or is part of a blob that its owner no longer names. */
export function sortItems(items) {
  const byKey = new Map(items.map((item) => [`${item.pk} ${item.sk}`, item]));
  const isNamed = ({ owner, digest }) =>
    Object.values(byKey.get(`${owner.pk} ${owner.sk}`) ?? {}).some((value) => value?.digest === digest);
  const heads = new Set(items.filter((item) => item.pk.startsWith(PARTITIONS.blobs) && !isNamed(item)));
  const chunks = new Set([...heads].map((head) => `${PARTITIONS.chunks}${head.class}#${head.digest}`));
  const sortOf = (item) => {
    if (EXPIRES in item) return 'expiring';
    return heads.has(item) || chunks.has(item.pk) ? 'replaced' : 'lasting';
  };
  return { lasting: [], expiring: [], replaced: [], ...Object.groupBy(items, sortOf) };
}

const clientOptions = ({ DRIFTLESS_AWS_ENDPOINT: endpoint, DRIFTLESS_AWS_ACCESS_KEY: accessKeyId }) => ({
  endpoint,
  region: REGION,
  credentials: { accessKeyId, secretAccessKey: 'unused' },
});

const asBase64 = (_, value) => (value instanceof Uint8Array ? Buffer.from(value).toString('base64') : value);

/** Bytes are those of an item's JSON, which is how one machine stores it. */
async function measureTable(variables) {
  const client = new DynamoDBClient(clientOptions(variables));
  const bytes = new Map();
  for await (const { Items } of paginateScan({ client }, { TableName: variables.DRIFTLESS_TABLE }))
    for (const item of Items) bytes.set(unmarshall(item), JSON.stringify(item, asBase64).length);
  client.destroy();
  const totalOf = (items) => ({ items: items.length, bytes: sum(items.map((item) => bytes.get(item))) });
  const byPartition = (items) => Object.entries(Object.groupBy(items, ({ pk }) => pk.split('#')[0]));
  return Object.fromEntries(
    Object.entries(sortItems([...bytes.keys()])).map(([sort, items]) => [
      sort,
      { ...totalOf(items), by: Object.fromEntries(byPartition(items).map(([name, some]) => [name, totalOf(some)])) },
    ]),
  );
}

async function measureQueues(variables) {
  const client = new SQSClient(clientOptions(variables));
  async function depthOf(variable) {
    const input = { QueueUrl: variables[variable], AttributeNames: DEPTHS };
    return sum(Object.values((await client.send(new GetQueueAttributesCommand(input))).Attributes).map(Number));
  }
  const queues = {};
  for (const name of QUEUE_NAMES)
    queues[name] = { messages: await depthOf(queueVariable(name)), dead: await depthOf(deadLetterVariable(name)) };
  client.destroy();
  return queues;
}

const measureFiles = (dataDir) =>
  Object.fromEntries(
    readdirSync(dataDir)
      .filter((name) => /\.db(-wal)?$/.test(name))
      .map((name) => [name, statSync(join(dataDir, name)).size]),
  );

export const measureStorage = (dataDir) =>
  withDataFolder(dataDir, async (variables) => ({
    table: await measureTable(variables),
    queues: await measureQueues(variables),
    files: measureFiles(dataDir),
  }));

/** Runs the product's expiry and its collection of blobs on a stopped installation, as they would run months later. */
export async function measureLongAfter(dataDir) {
  const now = Date.now() + LONG_AFTER_MS;
  const standIns = await startStandIns({ dataDir });
  try {
    const runtime = createRuntime(standIns.variablesFor('tick'));
    for (const partition of BLOB_PARTITIONS) await collectBlobs(runtime, partition, { now, deadline: Infinity });
    standIns.table.expire(now);
  } finally {
    await standIns.stop();
  }
  return measureStorage(dataDir);
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { KMS } from '@aws-sdk/client-kms';
import { SQS } from '@aws-sdk/client-sqs';
import { QUEUE_NAMES } from '../../core/platform/store/layout.ts';
import { freePorts, LOOPBACK } from '../../infra/local/loopback.ts';
import { startDaemon, untilReady } from '../../infra/local/sandbox/daemon.ts';
import { tableDefinition } from '../../infra/table.ts';
import { queueVariable } from '../../infra/wiring.ts';
import { program } from './programs.js';

/** A second opinion on DynamoDB and SQS, and the only one on KMS: a fresh table, queues and key in moto. */
export async function startMoto() {
  const dir = mkdtempSync(join(tmpdir(), 'driftless-moto-'));
  const [port] = await freePorts([0]);
  const endpoint = `http://${LOOPBACK}:${port}`;
  const moto = startDaemon(
    program('python'),
    [join(import.meta.dirname, 'serve-moto.py'), LOOPBACK, String(port)],
    dir,
  );
  await untilReady(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok, moto);

  const config = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'moto', secretAccessKey: 'moto' } };
  await new DynamoDB(config).createTable(tableDefinition('driftless'));
  const variables = {
    DRIFTLESS_TABLE: 'driftless',
    DRIFTLESS_KMS_KEY: (await new KMS(config).createKey({})).KeyMetadata.Arn,
    DRIFTLESS_AWS_ENDPOINT: endpoint,
    DRIFTLESS_AWS_ACCESS_KEY: 'moto',
    DRIFTLESS_CLOCK_SKEW_MS: '0',
  };
  for (const queue of QUEUE_NAMES) {
    variables[queueVariable(queue)] = (await new SQS(config).createQueue({ QueueName: queue })).QueueUrl;
  }

  return {
    endpoint,
    variables,
    async stop() {
      await moto.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

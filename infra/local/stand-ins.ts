import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { hasCode, UserError } from '../../core/base/errors.ts';
import { log } from '../../core/base/log.ts';
import type { Variables } from '../../core/platform/environment.ts';
import { ENDPOINTS_IN_PROCESS } from '../../core/platform/runtime/endpoint.ts';
import { DATA_CLASSES, QUEUE_NAMES } from '../../core/platform/store/layout.ts';
import { FUNCTIONS } from '../description.ts';
import { deadLetterVariable, FUNCTION_NAMES, functionVariable, queueVariable } from '../wiring.ts';
import { ensureKeyFile, makePrivateFolder, writePrivateFile } from './data-folder.ts';
import { awsEndpoint, overHttp, type Principal, type Services } from './endpoint.ts';
import { MAX_CONCURRENCY } from './lambda.ts';
import { close, LOOPBACK, listen } from './loopback.ts';
import { deadLetterName, openQueues, queueUrl } from './queues.ts';
import { openTable, TABLE_NAME } from './table.ts';

export interface StandInOptions {
  dataDir: string;
  /** Runs what Lambda's Invoke names. Without it, no function exists. */
  invoke?: Services['invoke'];
  observe?: Services['observe'];
  /** What the account's quota is said to be. */
  concurrency?: number;
  /** Replaces the description's wait before an unacknowledged message is delivered again. */
  visibilitySeconds?: number;
}

const EXPIRY_INTERVAL_MS = 3_600_000;
const operatorFile = (dataDir: string) => join(dataDir, 'operator.json');

/** DynamoDB, SQS and Lambda's Invoke behind one loopback listener, which holds each function to its role. */
export async function startStandIns(options: StandInOptions) {
  const dataDir = resolve(options.dataDir);
  makePrivateFolder(dataDir);
  await using opened = new AsyncDisposableStack();
  const table = opened.adopt(openTable(dataDir), (it) => it.close());
  const keyFile = ensureKeyFile(dataDir, { hasData: table.hasItems() });
  const queues = opened.adopt(openQueues(dataDir, options.visibilitySeconds), (it) => it.close());

  const everyone: Principal[] = [...FUNCTION_NAMES, 'operator'];
  const keys = new Map(everyone.map((name) => [name, randomBytes(24).toString('hex')]));
  const principals = new Map(keys.entries().map(([name, key]) => [key, name]));
  const { invoke, observe, concurrency = MAX_CONCURRENCY } = options;
  const services = awsEndpoint({ principals, table, queues, invoke, observe, concurrency });
  const server = opened.adopt(createServer({ keepAliveTimeout: 30_000 }, overHttp(services.answer)), close);
  const endpoint = `http://${LOOPBACK}:${await listen(server)}`;
  ENDPOINTS_IN_PROCESS.set(endpoint, services);
  opened.defer(() => void ENDPOINTS_IN_PROCESS.delete(endpoint));

  function variablesFor(name: Principal): Variables {
    const { decrypts, invokes } =
      name === 'operator' ? { decrypts: DATA_CLASSES, invokes: FUNCTION_NAMES } : FUNCTIONS[name];
    return {
      DRIFTLESS_TABLE: TABLE_NAME,
      ...Object.fromEntries(QUEUE_NAMES.map((queue) => [queueVariable(queue), queueUrl(endpoint, queue)])),
      ...Object.fromEntries(
        QUEUE_NAMES.map((queue) => [deadLetterVariable(queue), queueUrl(endpoint, deadLetterName(queue))]),
      ),
      ...Object.fromEntries(invokes.map((target) => [functionVariable(target), target])),
      DRIFTLESS_KMS_KEY: undefined,
      DRIFTLESS_KEY_FILE: keyFile,
      DRIFTLESS_KEY_CLASSES: decrypts.join(','),
      DRIFTLESS_CLOCK_SKEW_MS: '0',
      DRIFTLESS_AWS_ENDPOINT: endpoint,
      DRIFTLESS_AWS_ACCESS_KEY: keys.get(name),
    };
  }

  writePrivateFile(operatorFile(dataDir), JSON.stringify(variablesFor('operator')));
  opened.defer(() => rmSync(operatorFile(dataDir), { force: true }));

  const expire = () => Promise.try(table.expire).catch((error) => log.error('Expiring items failed', { error }));
  // Or nothing would ever expire on a machine that runs Driftless for less than an hour at a time.
  if (invoke) await expire();
  opened.adopt(setInterval(expire, EXPIRY_INTERVAL_MS).unref(), clearInterval);

  const running = opened.move();
  return { endpoint, variablesFor, table, queues, stop: () => running.disposeAsync() };
}

/** Runs `work` with full access to an installation's data, through the instance that has it open if there is one. */
export async function withDataFolder<T>(dataDir: string, work: (variables: Variables) => Promise<T>): Promise<T> {
  if (!existsSync(join(dataDir, 'table.db'))) {
    throw new UserError('NotFound', `${resolve(dataDir)} holds no Driftless data; name the folder with --data`);
  }
  const standIns = await startStandIns({ dataDir }).catch((error) => {
    if (!hasCode(error, 'Aborted') || !existsSync(operatorFile(dataDir))) throw error;
  });
  if (!standIns) return work(JSON.parse(readFileSync(operatorFile(dataDir), 'utf8')));
  return work(standIns.variablesFor('operator')).finally(standIns.stop);
}

// The stand-ins as a function reaches them: after a delay, with KMS beside them, and with every call on record.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { ENDPOINTS_IN_PROCESS } from '../../core/platform/runtime/endpoint.ts';
import { CLASS_CONTEXT_KEY } from '../../core/platform/store/layout.ts';
import { onTheWire, overHttp } from '../../infra/local/endpoint.ts';
import { startStandIns } from '../../infra/local/stand-ins.ts';
import { billed } from '../bench/units.js';
import { callKms, KEY_ARN } from './kms.js';
import { now } from './trace.js';

/** Assumed, not measured. */
const DELAY_MS = { dynamodb: 5, sqs: 15, kms: 15, lambda: 15 };
const SERVICES = { DynamoDB_20120810: 'dynamodb', AmazonSQS: 'sqs', TrentService: 'kms' };

function subjectOf({ service, input, queue, target }) {
  if (service !== 'dynamodb') return { queue, target };
  const { pk, sk } = input.Key ?? input.Item ?? {};
  // A query names its partition in its first value.
  return { pk: (pk ?? Object.values(input.ExpressionAttributeValues ?? {})[0])?.S, sk: sk?.S, index: input.IndexName };
}

export async function startServices({ dataDir, visibilitySeconds, concurrency, functions, record }) {
  /** The trace's entry for the call in hand. */
  const calls = new AsyncLocalStorage();
  const note = (fields) => Object.assign(calls.getStore() ?? {}, fields);

  const standIns = await startStandIns({
    dataDir,
    visibilitySeconds,
    concurrency,
    invoke(name, event) {
      const { isAsync, tenant } = calls.getStore() ?? {};
      return isAsync ? functions.enqueue(name, event) : functions.invoke(name, event, undefined, tenant);
    },
    observe: (_, call, denied) => note({ ...subjectOf(call), denied }),
  });
  const { answer } = ENDPOINTS_IN_PROCESS.get(standIns.endpoint);
  const keyFile = standIns.variablesFor('operator').DRIFTLESS_KEY_FILE;
  const { call } = standIns.table;
  standIns.table.call = (action, input) => (calls.getStore() ? billed(call, action, input, note) : call(action, input));

  async function kms({ function: name, action }, request) {
    const input = JSON.parse(request.body);
    note({ dataClass: input.EncryptionContext?.[CLASS_CONTEXT_KEY] });
    return onTheWire({ status: 200, body: await callKms(keyFile, name, action, input) });
  }

  async function serve(caller, request) {
    const [api, action = 'Invoke'] = request.headers['x-amz-target']?.split('.') ?? [];
    const isAsync = request.headers['x-amz-invocation-type'] === 'Event' || undefined;
    const tenant = request.headers['x-amz-tenant-id'];
    const entry = { ...caller, type: SERVICES[api] ?? 'lambda', at: now(), action, isAsync, tenant };
    const delay = sleep(DELAY_MS[entry.type]);
    // The table's stand-in is slow enough for its own time to count. A message or an invocation must not arrive early.
    if (entry.type !== 'dynamodb') await delay;
    try {
      const reply = await calls.run(entry, () => (entry.type === 'kms' ? kms(entry, request) : answer(request)));
      entry.error = reply.headers['x-amzn-errortype'];
      if (action.startsWith('SendMessage') && !entry.error) {
        const sent = JSON.parse(reply.body);
        entry.messages = (sent.Successful ?? [sent]).map(({ MessageId }) => MessageId);
      }
      return reply;
    } catch (error) {
      entry.error = error.name;
      throw error;
    } finally {
      await delay;
      record({ ...entry, ms: now() - entry.at });
    }
  }

  return {
    standIns,
    serveAws: (caller) => overHttp((request) => serve(caller, request)),
    /** A function finds AWS as it does on Lambda, with nothing of what one machine sets in its place. */
    variablesFor(name) {
      const { DRIFTLESS_AWS_ACCESS_KEY: accessKey, ...variables } = standIns.variablesFor(name);
      return {
        ...variables,
        DRIFTLESS_AWS_ENDPOINT: undefined,
        DRIFTLESS_KEY_FILE: undefined,
        DRIFTLESS_KEY_CLASSES: undefined,
        DRIFTLESS_CLOCK_SKEW_MS: undefined,
        DRIFTLESS_KMS_KEY: KEY_ARN,
        AWS_ACCESS_KEY_ID: accessKey,
        AWS_SECRET_ACCESS_KEY: 'local',
      };
    },
  };
}

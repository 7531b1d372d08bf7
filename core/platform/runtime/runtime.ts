import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SQSClient } from '@aws-sdk/client-sqs';
import { invalid } from '../../base/errors.ts';
import { parseList } from '../../base/settings/parsers.ts';
import { type Environment, readEnvironment, type Variables } from '../environment.ts';
import { DeadLetters } from '../queue/dead-letters.ts';
import { Queues } from '../queue/messages.ts';
import { Blobs } from '../store/blobs.ts';
import { Encryption } from '../store/encryption.ts';
import { Keyring } from '../store/keyring.ts';
import { fileRootKey, kmsRootKey, type RootKey } from '../store/root-key.ts';
import { Table } from '../store/table.ts';
import { localEndpoint, skipHttpInProcess } from './endpoint.ts';
import { Invoker } from './invoke.ts';
import type { Plug } from './seam.ts';

/** A function's connections to AWS. It lives as long as the function stays warm, and holds nothing but caches. */
export interface Runtime {
  env: Environment;
  table: Table;
  keyring: Keyring;
  blobs: Blobs;
  encryption: Encryption;
  queues: Queues;
  deadLetters: DeadLetters;
  invoker: Invoker;
  plugs: readonly Plug[];
}

/** `attemptMs` is how long a call to the table, a queue or KMS may take before it is made again. */
export function runtimeWith(plugs: readonly Plug[], variables: Variables, attemptMs = 10_000): Runtime {
  const env = readEnvironment(variables);
  const aws = env.DRIFTLESS_AWS_ENDPOINT
    ? localEndpoint(env.DRIFTLESS_AWS_ENDPOINT, env)
    : { region: variables.AWS_REGION };
  const quick = {
    maxAttempts: 6,
    cacheMiddleware: true,
    // A socket can go stale while a function is frozen. Without a timeout, a call on it would wait for ever.
    requestHandler: {
      connectionTimeout: attemptMs / 2,
      requestTimeout: attemptMs,
      socketTimeout: attemptMs,
      throwOnRequestTimeout: true,
    },
    ...aws,
  };
  const table = new Table(skipHttpInProcess(new DynamoDBClient(quick), env), env.DRIFTLESS_TABLE);
  const keyring = new Keyring(table, rootKey(env, quick));
  const blobs = new Blobs(table);
  const sqs = new SQSClient({ ...quick, useQueueUrlAsEndpoint: false });
  const urls = {
    render: env.DRIFTLESS_RENDER_QUEUE,
    reconcile: env.DRIFTLESS_RECONCILE_QUEUE,
    notify: env.DRIFTLESS_NOTIFY_QUEUE,
  };
  return {
    env,
    plugs,
    table,
    keyring,
    blobs,
    encryption: new Encryption(keyring, blobs),
    queues: new Queues(sqs, urls),
    deadLetters: new DeadLetters(sqs, {
      render: env.DRIFTLESS_RENDER_DEAD_LETTERS,
      reconcile: env.DRIFTLESS_RECONCILE_DEAD_LETTERS,
      notify: env.DRIFTLESS_NOTIFY_DEAD_LETTERS,
    }),
    invoker: new Invoker(aws),
  };
}

function rootKey(env: Environment, aws: Parameters<typeof kmsRootKey>[1]): RootKey {
  if (env.DRIFTLESS_KMS_KEY) return kmsRootKey(env.DRIFTLESS_KMS_KEY, aws);
  if (!env.DRIFTLESS_KEY_FILE) throw invalid('set DRIFTLESS_KMS_KEY or DRIFTLESS_KEY_FILE');
  const classes = env.DRIFTLESS_KEY_CLASSES;
  return fileRootKey(env.DRIFTLESS_KEY_FILE, classes === undefined ? undefined : parseList(classes));
}

/** A cache, or any other value that is made once for each runtime. */
export function perRuntime<T>(create: (runtime: Runtime) => T): (runtime: Runtime) => T {
  const values = new WeakMap<Runtime, T>();
  return (runtime) => {
    const value = values.get(runtime) ?? create(runtime);
    values.set(runtime, value);
    return value;
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { KMSClient } from '@aws-sdk/client-kms';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SQSClient } from '@aws-sdk/client-sqs';
import { CLUSTER_INDEX, PARTITIONS, QUEUE_NAMES } from '../../core/platform/store/layout.ts';
import { QUEUES } from '../../infra/description.ts';
import { AwsError } from '../../infra/local/aws-error.ts';
import { asInTheSdk, asOnTheWire } from '../../infra/local/binaries.ts';
import { queueNameOf } from '../../infra/local/queues.ts';
import { deniedTo } from '../../infra/local/roles.ts';
import { READ_ACTIONS } from '../../infra/table.ts';
import { queueTrigger } from '../../infra/wiring.ts';
import { workers } from './ambient.js';
import { Kms } from './kms.js';

const THROTTLED = 'ProvisionedThroughputExceededException';

const isThrottling = ({ name }) => name === THROTTLED || name === 'ThrottlingException';
/** The SDK's standard rules. It retries an expired token only if it can get another, which in Lambda it can't. */
const isRetried = (error) => isThrottling(error) || error.name === 'TimeoutError' || error.status >= 500;
const WRITE_TO_CLUSTERS = [PARTITIONS.apps, PARTITIONS.agents];

const lost = () => new AwsError('TimeoutError', 'socket hang up');
const takesLease = ({ ReturnValues, ExpressionAttributeNames: names = {} }) =>
  ReturnValues === 'ALL_NEW' && Object.values(names).includes('reconcileFence');
const actionOf = (command) => command.constructor.name.replace(/Command$/, '');

/** As the SDK does. A write whose answer was lost is sent again, and may then fail its own condition. */
async function withRetries(client, attempt) {
  const attempts = await client.config.maxAttempts();
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (count === attempts || !isRetried(error)) throw error;
      await sleep(Math.random() * (isThrottling(error) ? 500 : 100) * 2 ** (count - 1));
    }
  }
}

/** Takes the SDK's calls before they are signed and sent, which would cost more than all the rest. */
export function divertAws(table) {
  for (const [Client, service] of [
    [DynamoDBClient, 'dynamodb'],
    [KMSClient, 'kms'],
    [SQSClient, 'sqs'],
    [LambdaClient, 'lambda'],
  ]) {
    Client.prototype.send = function send(command) {
      const [worker, action] = [workers.getStore(), actionOf(command)];
      if (!worker) return table.call(action, asOnTheWire(command.input)).then(asInTheSdk);
      // A command's own middleware checks the sender's lease, before each attempt.
      const isGuarded = command.middlewareStack.identify().length > 0;
      const call = ({ input }) => worker.world.aws[service](worker, action, input, isGuarded);
      return withRetries(this, () => (isGuarded ? command.middlewareStack.resolve(call, {}) : call)(command));
    };
  }
}

/** One schedule's DynamoDB, KMS, SQS and Lambda, each held to the caller's role. */
export class Aws {
  #world;
  #kms;
  #reads = new Map();
  /** A new installation has no work due but its managed clusters' polls, so only these partitions can have any. */
  #written = new Set([PARTITIONS.agents]);
  #indexAnswers = new Map();
  #ready = Object.fromEntries(QUEUE_NAMES.map((queue) => [queue, []]));
  #sent = 0;

  constructor(world) {
    this.#world = world;
    this.#kms = new Kms(world);
  }

  #authorize({ role }, call) {
    const denied = deniedTo(role, call);
    if (denied) this.#world.referee.broken('rig', `${role} may not perform ${denied}`);
  }

  /** Once an environment's credentials have expired, AWS refuses all its calls until Lambda replaces it. */
  #call(worker, { effect, ...call }) {
    const { weather } = this.#world;
    const signed = async (where) => {
      if (!worker.isExpired && weather.strikes('expired role', where)) worker.isExpired = true;
      if (!worker.isExpired) return effect(where);
      const refusal = new AwsError('ExpiredTokenException', 'The security token included in the request is expired');
      throw Object.assign(refusal, { $metadata: { httpStatusCode: refusal.status } });
    };
    return weather.call(worker, { ...call, effect: signed, lost });
  }

  kms(worker, action, input) {
    const label = `${action} ${Object.values(input.EncryptionContext)}`;
    return this.#call(worker, { label, effect: (where) => this.#kms.answer(worker, action, input, where) });
  }

  dynamodb(worker, action, given, unfenced) {
    const { weather, referee, rig } = this.#world;
    const input = asOnTheWire(given);
    const { pk, sk } = input.Key ?? input.Item ?? {};
    const writes = !READ_ACTIONS.includes(action);
    this.#authorize(worker, { service: 'dynamodb', action, input });
    const effect = async (where) => {
      if (weather.isAway('table') || weather.strikes('throttle', where)) throw new AwsError(THROTTLED, 'Rate exceeded');
      if (!writes) return this.#read(action, input, where);
      referee.storing(input);
      const output = await rig.table.call(action, input);
      if (takesLease(input) && WRITE_TO_CLUSTERS.some((name) => pk.S.startsWith(name))) referee.leased(sk.S, worker);
      this.#written.add(pk.S);
      for (const partition of [pk.S, CLUSTER_INDEX]) this.#reads.delete(partition);
      if (action === 'DeleteItem' || Object.values(input.ExpressionAttributeValues ?? {}).some(({ M }) => M))
        await referee.stored({ pk: pk.S, sk: sk.S });
      return asInTheSdk(output);
    };
    // A blob's address follows from its content, which has uids that the API server makes anew in each run.
    const partition = pk?.S.replace(/^((?:blob|chunk)#\w+)#.*/, '$1');
    const label = `${action} ${partition ?? input.IndexName ?? ''}`;
    return this.#call(worker, { label, writes, unfenced, effect });
  }

  /** Most reads are of partitions in which nothing has changed, and the table is asked those only once. */
  async #read(action, input, where) {
    const hashKey = (input.Key?.pk ?? Object.values(input.ExpressionAttributeValues ?? {})[0])?.S;
    const partition = input.IndexName === CLUSTER_INDEX ? CLUSTER_INDEX : hashKey;
    if (input.IndexName && partition === hashKey && !this.#written.has(partition)) return { Items: [] };
    const known = this.#reads.get(partition) ?? new Map();
    const question = JSON.stringify(input);
    const answer = known.get(question) ?? (await this.#world.rig.table.call(action, input));
    this.#reads.set(partition, known.set(question, answer));
    return asInTheSdk(input.IndexName ? this.#perhapsStale(`${input.IndexName} ${hashKey}`, answer, where) : answer);
  }

  /** An index may go on giving what it last gave. */
  #perhapsStale(key, fresh, where) {
    const last = this.#indexAnswers.get(key) ?? { Items: [] };
    const differs = JSON.stringify(last.Items) !== JSON.stringify(fresh.Items);
    const answer = differs && this.#world.weather.strikes('stale index', where) ? last : fresh;
    this.#indexAnswers.set(key, answer);
    return answer;
  }

  sqs(worker, action, input) {
    const queue = queueNameOf(input);
    this.#authorize(worker, { service: 'sqs', action, queue: queue });
    const effect = async () => {
      for (const { MessageBody, DelaySeconds = 0 } of input.Entries ?? [input])
        this.#post(queue, MessageBody, DelaySeconds * 1000);
      return {};
    };
    return this.#call(worker, { label: `${action} ${queue}`, writes: true, effect });
  }

  /** Messages overtake each other even in fair weather. */
  #post(queue, body, delay) {
    const { weather, random, referee } = this.#world;
    referee.shown('a message', body);
    if (weather.strikes('drop message', body)) return;
    const late = weather.strikes('delay message', body) ? random.between(100, 45_000) : random.between(5, 60);
    this.#show(queue, body, delay + late);
    if (weather.strikes('repeat message', body))
      this.#show(queue, body, delay + random.between(5, random.pick([60, 45_000])));
  }

  #show(queue, body, delay) {
    const { timeline } = this.#world;
    timeline.after(delay, () => {
      if (this.#ready[queue].push({ messageId: String(++this.#sent), body }) === 1)
        timeline.after(10, () => void this.#deliver(queue));
    });
  }

  async #deliver(queue) {
    const Records = this.#ready[queue].splice(0, queueTrigger(queue).batchSize);
    if (this.#ready[queue].length) void this.#deliver(queue);
    const { result, failed } = await this.#world.lambda.invoke(queue, { Records });
    const reported = result?.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
    for (const { messageId, body } of Records)
      if (failed || reported.includes(messageId)) this.#show(queue, body, QUEUES[queue].visibilitySeconds * 1000);
  }

  async lambda(worker, _, { FunctionName, InvocationType, Payload }) {
    const { lambda } = this.#world;
    this.#authorize(worker, { service: 'lambda', target: FunctionName });
    const effect = async () => ({ running: lambda.invoke(FunctionName, JSON.parse(Payload)) });
    const { running } = await this.#call(worker, { label: `Invoke ${FunctionName}`, effect });
    if (InvocationType === 'Event') return {};
    worker.waiting++;
    const { result, failed } = await running;
    worker.waiting--;
    await sleep(1);
    return failed ? { FunctionError: 'Unhandled' } : { Payload: Buffer.from(JSON.stringify(result)) };
  }
}

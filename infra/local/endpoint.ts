import type { RequestListener } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../core/base/errors.ts';
import type { Endpoint, WireReply, WireRequest } from '../../core/platform/runtime/endpoint.ts';
import { FUNCTIONS, type FunctionName } from '../description.ts';
import { FUNCTION_NAMES } from '../wiring.ts';
import { AwsError, type AwsInput } from './aws-error.ts';
import { asInTheSdk, asOnTheWire } from './binaries.ts';
import { type Invoke, MAX_EVENT_BYTES, MAX_PAYLOAD_BYTES } from './lambda.ts';
import { readBody } from './loopback.ts';
import { type Queues, queueNameOf } from './queues.ts';
import { type Call, deniedTo } from './roles.ts';
import type { Table } from './table.ts';

/** A function, held to its role, or the owner of the data folder, who may do anything. */
export type Principal = FunctionName | 'operator';

export interface Services {
  principals: Map<string, Principal>;
  table: Table;
  queues: Queues;
  invoke: Invoke | undefined;
  concurrency: number;
  /** Told of every call before it runs, with what the caller's role denies in it. */
  observe: ((principal: Principal, call: Call, denied: string | undefined) => void) | undefined;
}

interface Reply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

const INVOKE_PATH = /^\/2015-03-31\/functions\/([^/]+)\/invocations(?:\?|$)/;
const QUOTA_PATH = '/2016-08-19/account-settings';

const tooLarge = (limit: number) =>
  new AwsError('RequestTooLargeException', `Request must be smaller than ${limit} bytes`, 413);

function readJson({ body = '' }: WireRequest, limit: number): AwsInput {
  if (Buffer.byteLength(body) > limit) throw tooLarge(limit);
  try {
    return JSON.parse((typeof body === 'string' ? body : new TextDecoder().decode(body)) || '{}') ?? {};
  } catch {
    throw new AwsError('SerializationException', 'The request is not JSON');
  }
}

async function invokeFunction({ invoke }: Services, request: WireRequest, target: string): Promise<Reply> {
  const name = FUNCTION_NAMES.find((known) => known === target);
  if (!name || !invoke) throw new AwsError('ResourceNotFoundException', `Function not found: ${target}`, 404);
  if (FUNCTIONS[name].untrusted && !request.headers['x-amz-tenant-id'])
    throw new AwsError('InvalidParameterValueException', `${name} isolates tenants, and needs a tenant id`);
  if (request.headers['x-amz-invocation-type'] === 'Event') {
    // The host has logged a failure, and an asynchronous caller never hears of it.
    invoke(name, readJson(request, MAX_EVENT_BYTES)).catch(() => {});
    return { status: 202, body: undefined };
  }
  return invoke(name, readJson(request, MAX_PAYLOAD_BYTES)).then(
    (body) => ({ status: 200, body: body ?? null }),
    (error) => {
      if (error instanceof AwsError) throw error;
      const body = { errorType: error instanceof Error ? error.name : 'Error', errorMessage: messageOf(error) };
      return { status: 200, body, headers: { 'x-amz-function-error': 'Unhandled' } };
    },
  );
}

/** An access key here is random and never leaves loopback, so it is the whole secret and the signature adds nothing. */
function authorizerFor(services: Services, accessKey: string): (call: Call) => void {
  const principal = services.principals.get(accessKey);
  if (!principal) throw new AwsError('UnrecognizedClientException', 'The access key is not valid here', 403);
  return (call) => {
    const denied = principal === 'operator' ? undefined : deniedTo(principal, call);
    services.observe?.(principal, call, denied);
    if (denied) throw new AwsError('AccessDeniedException', `${principal} is not authorized to perform ${denied}`, 403);
  };
}

function callTable(services: Services, accessKey: string, action: string, input: AwsInput): Promise<object> {
  authorizerFor(services, accessKey)({ service: 'dynamodb', action, input });
  return services.table.call(action, input);
}

async function answer(services: Services, request: WireRequest): Promise<Reply> {
  const accessKey = /Credential=(\w+)\//.exec(String(request.headers.authorization))?.[1] ?? '';
  const authorize = authorizerFor(services, accessKey);
  const target = INVOKE_PATH.exec(request.path)?.[1];
  if (target) {
    authorize({ service: 'lambda', target });
    return invokeFunction(services, request, target);
  }
  if (request.path.startsWith(QUOTA_PATH)) {
    authorize({ service: 'lambda' });
    return { status: 200, body: { AccountLimit: { UnreservedConcurrentExecutions: services.concurrency } } };
  }
  const [api, action = ''] = String(request.headers['x-amz-target']).split('.');
  const input = readJson(request, MAX_PAYLOAD_BYTES);
  if (api === 'DynamoDB_20120810') return { status: 200, body: await callTable(services, accessKey, action, input) };
  if (api === 'AmazonSQS') {
    authorize({ service: 'sqs', action, queue: queueNameOf(input) });
    return { status: 200, body: await services.queues.call(action, input) };
  }
  throw new AwsError('UnknownOperationException', 'Only DynamoDB, SQS and Lambda answer here', 404);
}

function refusal(error: unknown): Reply {
  const { name, message, status } =
    error instanceof AwsError ? error : new AwsError('InternalServerError', messageOf(error), 500);
  return { status, body: { __type: name, message }, headers: { 'x-amzn-errortype': name } };
}

export function onTheWire({ status, body, headers }: Reply): WireReply {
  const bytes = Buffer.from(JSON.stringify(body) ?? '');
  const described = { 'content-type': 'application/x-amz-json-1.0', 'content-length': String(bytes.length) };
  return { statusCode: status, headers: { ...described, ...headers }, body: bytes };
}

/** DynamoDB, SQS and Lambda's Invoke, with IAM in front of them. As over a socket, others get their turn first. */
export const awsEndpoint = (services: Services): Endpoint => ({
  async answer(request) {
    await nextTurn();
    return onTheWire(await answer(services, request).catch(refusal));
  },
  async callTable(accessKey, action, input) {
    const sent = asOnTheWire(input);
    await nextTurn();
    return asInTheSdk(await callTable(services, accessKey, action, sent));
  },
});

/** Serves an endpoint to other processes. */
export const overHttp =
  (endpoint: Endpoint['answer']): RequestListener =>
  async (request, response) => {
    const { url: path = '', headers } = request;
    const reply = await readBody(request, MAX_PAYLOAD_BYTES)
      .then((body) => (body ? endpoint({ path, headers, body }) : Promise.reject(tooLarge(MAX_PAYLOAD_BYTES))))
      .catch((error) => onTheWire(refusal(error)));
    response.writeHead(reply.statusCode, reply.headers).end(reply.body);
  };

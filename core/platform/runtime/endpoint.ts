import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Environment } from '../environment.ts';

/** A call of an AWS service, as the SDK has serialised it, and its reply. */
export interface WireRequest {
  path: string;
  headers: Record<string, string | string[] | undefined>;
  body?: string | Uint8Array;
}

export interface WireReply {
  statusCode: number;
  headers: Record<string, string>;
  body: Uint8Array;
}

export interface Endpoint {
  answer(request: WireRequest): Promise<WireReply>;
  /** Takes the input of one of DynamoDB's commands, and gives its output. */
  callTable(accessKey: string, action: string, input: object): Promise<object>;
}

/** Stand-ins that run in this very process, by their address. Calls to them need no socket. */
export const ENDPOINTS_IN_PROCESS = new Map<string, Endpoint>();

function running(endpoint: string): Endpoint {
  const standIns = ENDPOINTS_IN_PROCESS.get(endpoint);
  if (!standIns) throw new Error(`the stand-ins at ${endpoint} have stopped`);
  return standIns;
}

/** Hands commands straight to a table in this process. Turning them into HTTP and back was a fifth of all its work. */
export function skipHttpInProcess(client: DynamoDBClient, env: Environment): DynamoDBClient {
  const { DRIFTLESS_AWS_ENDPOINT: endpoint, DRIFTLESS_AWS_ACCESS_KEY: accessKey = '' } = env;
  if (!endpoint || !ENDPOINTS_IN_PROCESS.has(endpoint)) return client;
  client.middlewareStack.add(
    (_, { commandName = '' }) =>
      async ({ input }) => {
        const output = await running(endpoint).callTable(accessKey, commandName.replace(/Command$/, ''), input);
        return { output: { ...output, $metadata: {} }, response: undefined };
      },
    { step: 'initialize', priority: 'high' },
  );
  return client;
}

/** What an SDK client needs to reach the stand-ins of one machine. */
export function localEndpoint(endpoint: string, { DRIFTLESS_AWS_ACCESS_KEY: accessKeyId = 'local' }: Environment) {
  const settings = { endpoint, region: 'us-east-1', credentials: { accessKeyId, secretAccessKey: 'local' } };
  if (!ENDPOINTS_IN_PROCESS.has(endpoint)) return settings;
  return {
    ...settings,
    // The stand-ins read only the access key, and a signature would be a fifth of each call's cost.
    signer: {
      sign: async <Request extends WireRequest>(request: Request) => {
        request.headers.authorization = `Credential=${accessKeyId}/`;
        return request;
      },
    },
    requestHandler: { handle: async (request: WireRequest) => ({ response: await running(endpoint).answer(request) }) },
  };
}

import type { Context as LambdaContext } from 'aws-lambda';
import { hasCode, UserError } from '../../core/base/errors.ts';
import { dig, type JsonObject } from '../../core/base/json.ts';
import { withLogFields } from '../../core/base/log.ts';
import { maskUrls } from '../../core/base/model/url-secrets.ts';
import type { Runtime } from '../../core/platform/runtime/runtime.ts';
import { checkedInput, mediaType, notTooDeep, readBytes } from '../http/input.ts';
import { Listing } from '../http/listing.ts';
import type { Call, Operation } from '../http/operation.ts';
import { bearerOf, perform } from '../http/perform.ts';
import { Stream } from '../http/stream.ts';
import { decode } from './decode.ts';
import { encode } from './encode.ts';
import { failureReply, GRPC_WEB, listReply, messageReply, messagesIn, messagesReply, unframed } from './frames.ts';
import type { Method, Rewritten } from './method.ts';
import { METHODS } from './methods.ts';
import { messageNamed } from './schema/messages.ts';
import { restored } from './unseen-fields.ts';

/** Answers a gRPC-web request by the operation that its method stands for. */
export function serveGrpc(
  runtime: Runtime,
  operations: Operation[],
  request: Request,
  context: LambdaContext,
): Promise<Response> {
  const { pathname: name } = new URL(request.url);
  const method = METHODS.get(name);
  const answer = async () => {
    if (![GRPC_WEB, `${GRPC_WEB}+proto`].includes(mediaType(request)))
      throw new UserError('Unimplemented', `only ${GRPC_WEB}+proto is supported`);
    if (!method) throw new UserError('Unimplemented', `${name} is not implemented by Driftless`);
    const operation = operationAt(operations, method.route);
    const parameters: JsonObject = {};
    return perform(runtime, operation, {
      request,
      context,
      token: request.headers.get('token') || bearerOf(request),
      parameters,
      async read(call) {
        const body = await readBytes(request);
        const decoded = (bytes: Buffer) => decode(messageNamed(method.takes), bytes);
        const message: JsonObject = operation.streamed
          ? { [operation.body ?? '']: messagesIn(body).map(decoded) }
          : decoded(unframed(body));
        const input = notTooDeep(method.input?.(message) ?? message);
        for (const [, key = ''] of operation.path.matchAll(/\{(\w+)/g)) parameters[key] = input[key];
        if (method.rewrites) await restoreUnseen(call, operations, method.rewrites, input);
        return checkedInput(operation, input);
      },
      reply: (result, call) => replyOf(method, result, call),
    });
  };
  return withLogFields({ route: method?.route }, () => answer().catch(failureReply));
}

export function operationAt(operations: Operation[], route: string): Operation {
  const operation = operations.find(({ method, path }) => `${method} ${path}` === route);
  if (!operation) throw new Error(`no operation is ${route}`);
  return operation;
}

async function replyOf(
  { gives, blank, output = (result) => result }: Method,
  result: unknown,
  call: Call,
): Promise<Response> {
  const encoded = (value: unknown) => encode(messageNamed(gives), output(value));
  if (result instanceof Listing) {
    // Protobuf merges messages that follow each other, so each entry can be encoded as a list of one.
    const spooled = await result.spool(call, (value) => encoded({ [result.field]: [value] }));
    return listReply(encoded(result.rest()), spooled);
  }
  if (!(result instanceof Stream)) return messageReply(encoded(result));
  async function* messages(stream: Stream) {
    for await (const { results } of stream) yield results.map(encoded);
  }
  return messagesReply(messages(result), blank && encoded(blank));
}

/** Puts back into a written spec the stored fields that the schema lacks. It reads as the caller, who may be refused. */
async function restoreUnseen(
  call: Call,
  operations: Operation[],
  rewrites: Rewritten,
  input: JsonObject,
): Promise<void> {
  const written = dig(input, ...rewrites.at);
  const getter = operationAt(operations, rewrites.route);
  const get = async () => {
    const query = checkedInput(getter, rewrites.input(input));
    return maskUrls(dig(await getter.handle(call, query, await getter.guard.check(call, query)), 'spec'));
  };
  const stored = await get().catch((error) => {
    if (!hasCode(error, 'NotFound', 'PermissionDenied', 'InvalidArgument')) throw error;
  });
  if (!stored || !written) return;
  const type = messageNamed(rewrites.type);
  const holder = dig(input, ...rewrites.at.slice(0, -1)) as JsonObject;
  holder.spec = restored(stored, decode(type, encode(type, stored)), written);
}

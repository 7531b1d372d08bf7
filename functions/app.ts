import type { Context as LambdaContext } from 'aws-lambda';
import { type Context, Hono } from 'hono';
import { UserError } from '../core/base/errors.ts';
import { withLogFields } from '../core/base/log.ts';
import type { Runtime } from '../core/platform/runtime/runtime.ts';
import { jsonListReply, jsonReply } from './http/conditional.ts';
import { failure } from './http/failure.ts';
import { mediaType, readInput } from './http/input.ts';
import { Listing } from './http/listing.ts';
import type { Operation } from './http/operation.ts';
import { bearerOf, perform } from './http/perform.ts';
import { Stream } from './http/stream.ts';
import { relayTo } from './http/webhook-relay.ts';
import { streamReply } from './rest/stream.ts';
import { PAGES } from './ui/pages.ts';

type Env = { Bindings: { context: LambdaContext } };

/** Serves a table of operations, as REST and as gRPC-web. */
export function createApp(runtime: Runtime, operations: Operation[]): Hono<Env> {
  const app = new Hono<Env>({ strict: false });
  // First, as the UI's assets may be cached and nothing below may.
  app.route('/', PAGES);
  app.use(async (context, next) => {
    await next();
    context.header('x-content-type-options', 'nosniff');
    context.header('cache-control', 'no-store');
  });
  const webhookUrl = runtime.env.DRIFTLESS_WEBHOOK_URL;
  if (webhookUrl) app.all(new URL(webhookUrl).pathname, relayTo(webhookUrl));
  app.post('*', async ({ req, env }, next) => {
    if (!mediaType(req.raw).startsWith('application/grpc-web')) return next();
    return (await import('./grpc/serve.ts')).serveGrpc(runtime, operations, req.raw, env.context);
  });
  for (const operation of operations) {
    const fields = { route: `${operation.method} ${operation.path}` };
    const route = operation.path.replaceAll(/\{(\w+)\}/g, ':$1').replace(/\{(\w+)\+\}/, ':$1{.+}');
    app.on(operation.method, route, (context) =>
      withLogFields(fields, () =>
        serve(runtime, operation, context).catch((error) => failure(error, context.req.path)),
      ),
    );
  }
  app.notFound(({ req }) => failure(new UserError('NotFound', `no route for ${req.method} ${req.path}`), req.path));
  return app;
}

function serve(runtime: Runtime, operation: Operation, context: Context<Env>): Promise<Response> {
  const request = context.req.raw;
  return perform(runtime, operation, {
    request,
    context: context.env.context,
    token: bearerOf(request),
    parameters: context.req.param(),
    read: () => readInput(context, operation),
    reply(result, call) {
      if (result instanceof Stream) return streamReply(request, result);
      if (result instanceof Listing) return jsonListReply(call, result);
      return result instanceof Response ? result : jsonReply(call, result);
    },
  });
}

import type { Context as LambdaContext } from 'aws-lambda';
import { dig, type JsonObject } from '../../core/base/json.ts';
import { maskUrls } from '../../core/base/model/url-secrets.ts';
import { authenticate } from '../../core/control/access/authenticate.ts';
import { type Caller, callerFor } from '../../core/control/access/caller.ts';
import { renewSession } from '../../core/control/access/sessions.ts';
import { installedConfig } from '../../core/control/administration/install.ts';
import { pauseOf } from '../../core/control/pause/reason.ts';
import { withDeadline } from '../../core/platform/runtime/deadline.ts';
import type { Runtime } from '../../core/platform/runtime/runtime.ts';
import { deadlineOf } from '../lambda.ts';
import { readCookie, TOKEN_COOKIE, writeSession } from './cookies.ts';
import { refuseCrossSite } from './cross-site.ts';
import { asUserError } from './failure.ts';
import { Listing } from './listing.ts';
import type { Call, Operation } from './operation.ts';
import { Stream } from './stream.ts';
import { Trail } from './trail.ts';
import { warn } from './warnings.ts';

const MAX_WARNING_LENGTH = 300;
/** Two minutes, less time to reply. */
const REQUEST_MS = 117_000;

/** What a protocol makes of one request. */
export interface Exchange {
  request: Request;
  context: LambdaContext;
  /** A token that the client sent on purpose, unlike a cookie. */
  token: string | undefined;
  /** The values of the operation's path parameters, as far as they are known yet. */
  parameters: JsonObject;
  /** Gives the validated input. It is called once the caller is known. */
  read(call: Call): Promise<unknown>;
  reply(result: unknown, call: Call): Response | Promise<Response>;
}

export const bearerOf = (request: Request): string | undefined =>
  /^bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];

function masked(result: unknown): unknown {
  if (result instanceof Response) return result;
  return result instanceof Stream || result instanceof Listing ? result.map(maskUrls) : maskUrls(result);
}

/** Runs an operation for any protocol. Nothing runs before its guard has passed, and no write or refusal goes unrecorded. */
export async function perform(runtime: Runtime, operation: Operation, exchange: Exchange): Promise<Response> {
  const config = await installedConfig(runtime);
  const { request, token } = exchange;
  const trail = new Trail(operation, exchange.parameters);
  const shown = token ?? readCookie(request, TOKEN_COOKIE);
  const endsAt = Date.now() + REQUEST_MS;
  const identify = async () => {
    trail.identity = await authenticate(runtime, config, shown);
    return callerFor(config, trail.identity, trail.observe);
  };
  let caller: Promise<Caller> | undefined;
  const call: Call = {
    runtime,
    config,
    request,
    headers: new Headers(),
    get deadline() {
      return Math.min(endsAt, call.lastDeadline);
    },
    get lastDeadline() {
      return deadlineOf(exchange.context);
    },
    async afresh() {
      const latest = await installedConfig(runtime);
      const known = await callerFor(latest, await authenticate(runtime, latest, shown));
      return { ...call, config: latest, caller: async () => known };
    },
    audit: {},
    caller() {
      caller ??= identify();
      return caller;
    },
  };

  let result: unknown;
  // Only a stream goes on once there is a result.
  const deadline = () => (result === undefined ? call.deadline : call.lastDeadline);
  try {
    if (!token) await refuseCrossSite(call, operation);
    if (operation.guard.permission !== 'public') {
      const identity = await call.caller();
      // So that a page hears of a pause from whatever it polls.
      call.headers.set('driftless-paused', String((await pauseOf(config)) !== undefined));
      // Only a browser would take up the new token.
      const renewed = !token && (await renewSession(runtime, config, identity));
      if (renewed) writeSession(call, renewed);
    }
    const input = await exchange.read(call);
    if ([dig(input, 'dryRun')].flat().some(Boolean)) call.audit.reason = 'dry run';
    result = await withDeadline(deadline, async () =>
      operation.handle(call, input, await operation.guard.check(call, input)),
    );
  } catch (thrown) {
    const error = asUserError(thrown);
    await trail.record(call, error);
    throw error;
  }
  await trail.record(call);
  warn(call.headers, call.warnings ?? [], MAX_WARNING_LENGTH);
  const response = await exchange.reply(operation.verbatim ? result : masked(result), call);
  for (const [name, value] of call.headers) response.headers.append(name, value);
  return response;
}

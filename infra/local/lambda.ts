import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type LogSink, log, standardOutput, withLogFields, withLogSink } from '../../core/base/log.ts';
import type { Variables } from '../../core/platform/environment.ts';
import { FUNCTIONS, type FunctionName } from '../description.ts';
import { AwsError, arnOf } from './aws-error.ts';
import { catchingEscapes } from './escapes.ts';
import { collectMetrics } from './metrics.ts';

export const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024;
/** The limit of an asynchronous invocation. */
export const MAX_EVENT_BYTES = 1024 * 1024;
/** An account's usual quota, which all its functions share. */
export const MAX_CONCURRENCY = 1000;
const STOP_GRACE_MS = 3000;

export type CreateHandler = (variables: Variables) => (...args: never[]) => unknown;

interface Streaming {
  stream: Writable;
  /** Aborts when nobody reads the stream any more. */
  unread: AbortSignal;
}
export type Invoke = (name: FunctionName, event: unknown, streaming?: Streaming) => Promise<unknown>;

export interface LambdaOptions {
  load(name: FunctionName): Promise<CreateHandler>;
  variablesFor(name: FunctionName): Variables;
  /** Every invocation gets a new handler, and so empty caches. */
  cold?: boolean;
  logSink?: LogSink;
  /** Replaces timeouts of the description. */
  timeoutSeconds?: Partial<Record<FunctionName, number>>;
}

const failure = (name: string, message: string) => Object.assign(new Error(message), { name });

export const isTooLarge = (payload: unknown): boolean =>
  Buffer.byteLength(JSON.stringify(payload) ?? '') > MAX_PAYLOAD_BYTES;

/**
 * Runs handlers under Lambda's limits. One process can't kill an invocation: one that is late, or that lets an error
 * escape, is abandoned with no time remaining, and its lease is what stops it from writing.
 */
export function createLambda(options: LambdaOptions) {
  const warm = new Map<FunctionName, ReturnType<CreateHandler>>();
  const running = new Set<Promise<unknown>>();
  const metrics = collectMetrics();
  const { logSink = standardOutput } = options;
  const sink: LogSink = (level, line) => (level === 'metric' ? metrics.add(line) : logSink(level, line));
  let stopping = false;
  // An invocation would otherwise inherit the log fields, deadline and share of a server of whoever caused it.
  const afresh = AsyncLocalStorage.snapshot();

  async function handlerOf(name: FunctionName) {
    const create = await options.load(name);
    const handler = warm.get(name) ?? create(options.variablesFor(name));
    if (!options.cold) warm.set(name, handler);
    return handler as (...args: unknown[]) => unknown;
  }

  async function run(name: FunctionName, awsRequestId: string, event: unknown, streaming?: Streaming) {
    const seconds = options.timeoutSeconds?.[name] ?? FUNCTIONS[name].timeoutSeconds;
    const handler = await handlerOf(name);
    let deadline = Date.now() + seconds * 1000;
    const context = {
      awsRequestId,
      functionName: name,
      invokedFunctionArn: arnOf('lambda', `function:${name}`),
      memoryLimitInMB: String(FUNCTIONS[name].memoryMb),
      getRemainingTimeInMillis: () => (stopping || streaming?.unread.aborted ? 0 : Math.max(0, deadline - Date.now())),
    };
    const abandoned = Promise.withResolvers<never>();
    let isOpen = true;
    function abandon(error: unknown): boolean {
      if (!isOpen) return false;
      isOpen = false;
      deadline = 0;
      abandoned.reject(error);
      return true;
    }
    const expire = () => abandon(failure('Sandbox.Timedout', `Task timed out after ${seconds} seconds`));
    const timer = setTimeout(expire, seconds * 1000).unref();
    try {
      const work = catchingEscapes(abandon, () =>
        streaming ? handler(event, streaming.stream, context) : handler(event, context),
      );
      const result = await Promise.race([work, abandoned.promise]);
      if (!isTooLarge(result)) return result;
      throw failure('Function.ResponseSizeTooLarge', `The response is larger than ${MAX_PAYLOAD_BYTES} bytes`);
    } finally {
      isOpen = false;
      clearTimeout(timer);
    }
  }

  const invoke: Invoke = async (name, event, streaming) => {
    if (stopping) throw new AwsError('ResourceNotReadyException', 'Driftless is stopping', 409);
    if (running.size >= MAX_CONCURRENCY) throw new AwsError('TooManyRequestsException', 'Rate exceeded', 429);
    const requestId = randomUUID();
    const logged = () =>
      withLogFields({ function: name }, () =>
        run(name, requestId, event, streaming).catch((error) => {
          if (!stopping) log.error('The invocation failed', { requestId, error });
          throw error;
        }),
      );
    const invocation = afresh(() => withLogSink(sink, logged));
    running.add(invocation);
    return invocation.finally(() => running.delete(invocation));
  };

  return {
    invoke,
    metrics,
    /** Handlers watch their remaining time, so taking it away ends them. */
    async stop(): Promise<void> {
      stopping = true;
      const grace = new AbortController();
      await Promise.race([Promise.allSettled(running), sleep(STOP_GRACE_MS, undefined, { signal: grace.signal })]);
      grace.abort();
    },
  };
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Hono } from 'hono';
import { handle, streamHandle } from 'hono/aws-lambda';
import { streamText } from 'hono/streaming';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { log, withLogFields } from '../../core/base/log.ts';
import { currentDeadline, withDeadline } from '../../core/platform/runtime/deadline.ts';
import { FUNCTIONS, QUEUES } from '../../infra/description.ts';
import { startHost } from '../../infra/local/host.ts';
import { clientsOf } from './aws-clients.js';

const never = () => new Promise(() => {});
const failing = (records) => ({ batchItemFailures: records.map(({ messageId }) => ({ itemIdentifier: messageId })) });

/** The real host around the given handlers. Every other function does nothing. */
async function hostWith(handlers, options) {
  const dataDir = mkdtempSync(join(tmpdir(), 'driftless-host-'));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const logs = [];
  const idle = Object.fromEntries(Object.keys(FUNCTIONS).map((name) => [name, () => async () => {}]));
  const logSink = (_, line) => logs.push(JSON.parse(line));
  const host = await startHost({ dataDir, logSink, handlers: { ...idle, ...handlers }, ...options });
  onTestFinished(host.stop);
  const variables = host.variablesFor('api');
  const { sqs, lambda } = clientsOf(variables);
  const QueueUrl = variables.DRIFTLESS_RECONCILE_QUEUE;
  return {
    ...host,
    logs,
    lambda,
    send: (MessageBody, DelaySeconds) => sqs.sendMessage({ QueueUrl, MessageBody, DelaySeconds }),
    sendAll: (bodies) =>
      sqs.sendMessageBatch({
        QueueUrl,
        Entries: bodies.map((MessageBody, index) => ({ Id: `${index}`, MessageBody })),
      }),
  };
}

const serving = (api, webhook = api) => ({ api: () => streamHandle(api), webhook: () => handle(webhook) });

test('an invocation inherits neither the log fields nor the deadline of whoever caused it', async () => {
  const host = await hostWith({ render: () => async () => log.info('ran', { deadline: String(currentDeadline()) }) });
  await withLogFields({ app: 'another' }, () => withDeadline(Date.now, () => host.invoke('render', {})));
  expect(host.logs).toEqual([
    { time: expect.any(String), level: 'info', message: 'ran', function: 'render', deadline: 'Infinity' },
  ]);
});

describe('HTTP', () => {
  const echo = (name) =>
    new Hono().all('*', async (c) => {
      c.header('set-cookie', 'a=1', { append: true });
      c.header('set-cookie', 'b=2', { append: true });
      const bytes = [...new Uint8Array(await c.req.arrayBuffer())];
      return c.json({ name, query: c.req.query('q'), cookie: c.req.header('cookie'), bytes }, 201);
    });

  test.each([
    ['/api/webhook', 'webhook'],
    ['/api/v1/applications', 'api'],
  ])('%s reaches %s with its query, cookies and bytes intact', async (path, name) => {
    const { url } = await hostWith(serving(echo('api'), echo('webhook')));
    const headers = { cookie: 'x=1; y=2', 'content-type': 'application/json' };
    const response = await fetch(`${url}${path}?q=a%26b?`, { method: 'POST', headers, body: Uint8Array.of(0, 255) });
    expect([response.status, response.headers.getSetCookie()]).toEqual([201, ['a=1', 'b=2']]);
    expect(await response.json()).toEqual({ name, query: 'a&b?', cookie: 'x=1; y=2', bytes: [0, 255] });
  });

  test('a reply streams while its handler runs, and the handler runs out of time when its client leaves', async () => {
    let ended = false;
    const api = new Hono().get('/', (c) =>
      streamText(c, async (stream) => {
        await stream.write('first');
        while (c.env.context.getRemainingTimeInMillis() > 0) await sleep(10);
        ended = true;
      }),
    );
    const { url, logs } = await hostWith(serving(api));
    const reader = (await fetch(url)).body.getReader();
    expect([Buffer.from((await reader.read()).value).toString(), ended]).toEqual(['first', false]);
    await reader.cancel();
    await expect.poll(() => ended).toBe(true);
    expect(logs).toEqual([]);
  });

  test('6 MB bounds a request, after its encoding, and a buffered reply, but not a streamed one', async () => {
    const { url } = await hostWith(serving(new Hono().all('*', (c) => c.text('x'.repeat(7_000_000)))));
    const post = async (body) => (await fetch(url, { method: 'POST', body })).status;
    expect(await post('x'.repeat(7_000_000))).toBe(413);
    expect(await post(new Uint8Array(5_000_000))).toBe(413);
    expect(await post('x'.repeat(5_000_000))).toBe(200);
    expect(await (await fetch(url)).text()).toHaveLength(7_000_000);
    expect((await fetch(`${url}/api/webhook`)).status).toBe(502);
  });

  test('a request that outlasts its function gets a 502, and the log says why', async () => {
    const { url, logs } = await hostWith(serving(new Hono().get('/', never)), { timeoutSeconds: { api: 0.05 } });
    expect((await fetch(url)).status).toBe(502);
    expect(logs).toMatchObject([{ function: 'api', error: expect.stringContaining('timed out') }]);
  });

  test('a port in use is named', async () => {
    const port = Number(new URL((await hostWith({})).url).port);
    await expect(hostWith({}, { port })).rejects.toThrow(`port ${port} on 127.0.0.1 is already in use`);
  });
});

describe('queues', () => {
  test('of a batch, only the failed message comes again, and it ends as a dead letter', async () => {
    const batches = [];
    const reconcile = () => async (event) => {
      batches.push(event.Records.map(({ body }) => body).sort());
      return failing(event.Records.filter(({ body }) => body === 'bad'));
    };
    const host = await hostWith({ reconcile }, { visibilitySeconds: 1 });
    await host.sendAll(['bad', 'good']);
    await expect.poll(() => host.standIns.queues.deadLetters('reconcile')).toEqual(['bad']);
    expect(batches).toEqual([['bad', 'good'], ...Array(QUEUES.reconcile.maxReceives - 1).fill(['bad'])]);
  });

  test('the message of an invocation that timed out is delivered again', async () => {
    const counts = [];
    const reconcile = () => async (event) => {
      if (counts.push(event.Records[0].attributes.ApproximateReceiveCount) === 1) await never();
    };
    const host = await hostWith({ reconcile }, { visibilitySeconds: 1, timeoutSeconds: { reconcile: 0.05 } });
    await host.send('slow');
    await expect.poll(() => counts).toEqual(['1', '2']);
  });

  test('a delayed message is overtaken, and arrives with nothing else to wake the host', async () => {
    const seen = [];
    const host = await hostWith({ reconcile: () => async (event) => seen.push(...event.Records.map((it) => it.body)) });
    await host.send('later', 2);
    await host.send('now');
    await expect.poll(() => seen).toEqual(['now', 'later']);
  });

  test('batches that wait hold up no others, up to the concurrency of the description', async () => {
    const { maxConcurrency, batchSize } = FUNCTIONS.reconcile.trigger;
    const gate = Promise.withResolvers();
    let [open, most, finished] = [0, 0, 0];
    const reconcile = () => async (event) => {
      most = Math.max(most, ++open);
      await gate.promise;
      open--;
      finished += event.Records.length;
    };
    const host = await hostWith({ reconcile });
    const batches = maxConcurrency + 5;
    for (let sent = 0; sent < batches; sent++) await host.sendAll(Array(batchSize).fill('work'));
    await expect.poll(() => open).toBeGreaterThanOrEqual(maxConcurrency);
    gate.resolve();
    await expect.poll(() => finished).toBe(batches * batchSize);
    expect(most).toBe(maxConcurrency);
  });
});

describe('invocations', () => {
  const counting = () => {
    let calls = 0;
    return async () => ++calls;
  };

  test.each([
    [false, [1, 2]],
    [true, [1, 1]],
  ])('with cold set to %s, a handler counts its calls as %j', async (cold, expected) => {
    const { invoke } = await hostWith({ gateway: counting }, { cold });
    expect([await invoke('gateway', {}), await invoke('gateway', {})]).toEqual(expected);
  });

  test("one function's Invoke of another gives its result, its error or the payload limit", async () => {
    const gateway = () => async (event) => (event.fail ? Promise.reject(new RangeError('no')) : { echo: event });
    const { lambda } = await hostWith({ gateway });
    const call = async (event) => {
      const { FunctionError, Payload } = await lambda.invoke({
        FunctionName: 'gateway',
        Payload: JSON.stringify(event),
      });
      return [FunctionError, JSON.parse(Payload.transformToString())];
    };
    expect(await call({ n: 1 })).toEqual([undefined, { echo: { n: 1 } }]);
    expect(await call({ fail: true })).toEqual(['Unhandled', { errorType: 'RangeError', errorMessage: 'no' }]);
    await expect(call('x'.repeat(7_000_000))).rejects.toHaveProperty('name', 'RequestTooLargeException');
  });

  test('each shard is watched from the start, tick may start another, and stopping ends them all', async () => {
    const watching = new Set();
    const watch = () => async (event, context) => {
      watching.add(event.shard);
      while (context.getRemainingTimeInMillis() > 0) await sleep(10);
      watching.delete(event.shard);
    };
    const tick = (variables) => () =>
      clientsOf(variables).lambda.invoke({
        FunctionName: variables.DRIFTLESS_WATCH_FUNCTION,
        InvocationType: 'Event',
        Payload: '{"shard":7}',
      });
    const host = await hostWith({ watch, tick }, { variables: { DRIFTLESS_WATCH_SHARDS: '2' } });
    await expect.poll(() => watching).toEqual(new Set([0, 1, 7]));
    await host.stop();
    expect(watching).toEqual(new Set());
  });

  test("tick repeats with the process's settings, and polling for drift starts no watch", async () => {
    vi.stubEnv('DRIFTLESS_DRIFT', 'poll');
    onTestFinished(() => vi.unstubAllEnvs());
    const calls = [];
    const recording = (name) => (variables) => async () => calls.push(`${name} ${variables.DRIFTLESS_DRIFT}`);
    await hostWith({ tick: recording('tick'), watch: recording('watch') }, { tickSeconds: 0.02 });
    await expect.poll(() => calls.slice(0, 3)).toEqual(Array(3).fill('tick poll'));
  });
});

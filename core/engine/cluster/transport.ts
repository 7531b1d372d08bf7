import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dispatcher } from 'undici';
import { exponentialDelay } from '../../base/backoff.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import { checkLiteral, guardedLookup, hostOf, portOf } from '../../base/http/address.ts';
import { trusting } from '../../base/http/authorities.ts';
import { Pauses, parseRetryAfter, RateLimited } from '../../base/http/pauses.ts';
import { withinShare } from '../../base/http/share.ts';
import { measure } from '../../base/metrics.ts';
import type { ClusterRecord } from '../../base/model/cluster.ts';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
  /** Runs just before each attempt, and throws to stop it. */
  guard?(): void;
  /** Set where repeating a call whose answer was lost would do its work twice. */
  once?: boolean;
  signal?: AbortSignal;
}

export interface Answer {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

export const CONCURRENT_CALLS = 16;
const ATTEMPTS = 4;
const CONNECT_MS = 5000;
const ANSWER_MS = 40_000;
const RETRY = { firstMs: 100 };
const MAX_ANSWER_BYTES = 256 * 2 ** 20;
/** A longer Retry-After fails the call, since a sleeping function is billed, and holds back all others. */
const LONGEST_WAIT_MS = 2000;
/** After a failed connection, calls fail at once for this long, so that a queue of them doesn't time out one by one. */
const DOWN_MS = 1000;
/** What a kept-alive socket gives after the function has been frozen. */
const STALE_SOCKET = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** The name under which invocations share the limit on calls to a cluster, and learn that it has asked for a pause. */
export const serverKeyOf = (secretName: string): string => `cluster#${secretName}`;

/** Raw calls to one API server, on kept-alive connections. */
export class Transport {
  readonly label: string;
  /** When a connection last failed, or was closed from the other end. */
  lostAt = 0;
  /** How far the server's clock is ahead of ours, by its last answer. It may be up to a second more. */
  clockAheadMs = 0;
  readonly #name: string;
  readonly #serverKey: string;
  readonly #pauses = new Pauses();
  readonly #origin: string;
  readonly #prefix: string;
  readonly #openDispatcher: () => Promise<Dispatcher>;
  readonly #authenticator: Authenticator;
  readonly #limit = pLimit(CONCURRENT_CALLS);
  #dispatcher: Promise<Dispatcher> | undefined;
  #down: { until: number; error: UserError } | undefined;

  constructor(cluster: ClusterRecord, authenticator: Authenticator) {
    const { origin, pathname } = new URL(cluster.server);
    this.#name = cluster.name || cluster.server;
    this.#serverKey = serverKeyOf(cluster.secretName);
    this.label = `cluster ${this.#name}`;
    this.#origin = origin;
    this.#prefix = pathname.replace(/\/$/, '');
    this.#authenticator = authenticator;
    this.#openDispatcher = dispatcherFor(cluster);
  }

  /** Gives any answer that the server has settled on, after retrying throttling and passing faults. */
  call(call: Call): Promise<Answer> {
    const make = async () => {
      for (let attempt = 1; ; attempt++) {
        const { statusCode: status, headers, body } = await this.open(call, ANSWER_MS);
        const text = await body.text().catch((error) => Promise.reject(this.#unreachable(error)));
        const passing = status === 429 || (status >= 502 && status <= 504 && !call.once);
        if (status === 401) this.#authenticator.invalidate();
        const isLast = !(passing || (status === 401 && attempt === 1)) || attempt === ATTEMPTS;
        const wait = askedWait(status, headers) ?? (passing ? exponentialDelay(attempt - 1, RETRY) : 0);
        if (isLast || wait > LONGEST_WAIT_MS) return { status, headers, text };
        await sleep(wait, undefined, { signal: call.signal });
      }
    };
    return withinShare(this.#serverKey, () => this.#limit(make));
  }

  /** Starts a call and leaves its body to the caller, as a watch needs. */
  async open(call: Call, bodyTimeout: number): Promise<Dispatcher.ResponseData> {
    const query = Object.entries(call.query ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
    );
    const headers = {
      accept: 'application/json',
      'user-agent': 'driftless',
      ...(call.body !== undefined && { 'content-type': 'application/json' }),
      ...call.headers,
      ...(await this.#authenticator.headers(call.signal)),
    };
    this.#dispatcher ??= this.#openDispatcher().then((opened) =>
      opened.on('disconnect', (_origin, _targets, error) => {
        if (isLostSocket(error)) this.lostAt = Date.now();
      }),
    );
    const dispatcher = await this.#dispatcher;
    for (let attempt = 1; ; attempt++) {
      if (this.#down && Date.now() < this.#down.until) throw this.#down.error;
      const retryAt = this.#pauses.until(this.#serverKey);
      if (Date.now() < retryAt) throw new RateLimited(this.label, retryAt);
      call.guard?.();
      try {
        const response = await dispatcher.request({
          origin: this.#origin,
          path: `${this.#prefix}${call.path}${query.length ? `?${query.join('&')}` : ''}`,
          method: call.method,
          headers,
          body: call.body === undefined ? undefined : JSON.stringify(call.body),
          signal: call.signal,
          headersTimeout: ANSWER_MS,
          bodyTimeout,
          // undici would otherwise close the connection after a DELETE that has a body.
          reset: false,
        });
        this.#note(response);
        return response;
      } catch (error) {
        if (call.signal?.aborted) throw new UserError('DeadlineExceeded', `${this.label} did not answer in time`);
        this.lostAt = Date.now();
        if (isLostSocket(error) && !call.once && attempt < ATTEMPTS) continue;
        this.#down = { until: Date.now() + DOWN_MS, error: this.#unreachable(error) };
        throw this.#down.error;
      }
    }
  }

  #note({ statusCode: status, headers }: Dispatcher.ResponseData): void {
    this.clockAheadMs = Date.parse(String(headers.date)) - Date.now() || 0;
    // A 500 is left out: it is also how the server refuses an unknown field.
    if (status === 401 || status === 429 || status > 500) this.#countError();
    const wait = status === 429 ? (askedWait(status, headers) ?? 0) : 0;
    if (wait > LONGEST_WAIT_MS) this.#pauses.begin(this.#serverKey, wait);
  }

  #countError(): void {
    measure('ClusterErrors', 1, { cluster: this.#name });
  }

  #unreachable(error: unknown): UserError {
    this.#countError();
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return new UserError('Unavailable', `can't reach ${this.label}: ${messageOf(cause)}`);
  }
}

const isLostSocket = (error: unknown): boolean =>
  error instanceof Error && 'code' in error && STALE_SOCKET.includes(String(error.code));

const askedWait = (status: number, headers: Answer['headers']): number | undefined =>
  status >= 429 ? parseRetryAfter(headers['retry-after']?.toString(), Date.now()) : undefined;

function dispatcherFor({
  server,
  config: { tlsClientConfig: tls = {}, proxyUrl },
}: ClusterRecord): () => Promise<Dispatcher> {
  // Tenants can register clusters, so the address that is dialled is held to the same rule as a repository's.
  const dialled = new URL(proxyUrl || server);
  const port = portOf(dialled);
  checkLiteral(hostOf(dialled), port);
  const socket = { lookup: guardedLookup(port), timeout: CONNECT_MS };
  const pem = (base64: string | undefined) => (base64 ? Buffer.from(base64, 'base64') : undefined);
  const connect = {
    ...trusting(pem(tls.caData)),
    cert: pem(tls.certData),
    key: pem(tls.keyData),
    servername: tls.serverName || undefined,
    rejectUnauthorized: !tls.insecure,
  };
  const options = { keepAliveTimeout: 30_000, maxResponseSize: MAX_ANSWER_BYTES, allowH2: false };
  // undici is a third of a bundle, and many invocations call no cluster.
  return async () => {
    const { Agent, ProxyAgent } = await import('undici');
    return proxyUrl
      ? new ProxyAgent({ ...options, uri: proxyUrl, proxyTls: socket, requestTls: connect })
      : new Agent({ ...options, connect: { ...connect, ...socket } });
  };
}

export interface Authenticator {
  headers(signal?: AbortSignal): Promise<Record<string, string>>;
  /** Forgets the cached token, as after a 401. */
  invalidate(): void;
}

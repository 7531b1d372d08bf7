import { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLogSink } from '../../core/base/log.ts';
import { FUNCTIONS } from '../../infra/description.ts';
import { workers } from './ambient.js';
import { KMS_KEY } from './kms.js';
import { judgeError, judgeLine, judgeReply, unhandled } from './unhandled.js';

const HUNG_MS = 60_000;
/** In place of what one machine tells its functions. */
const AS_ON_AWS = { DRIFTLESS_KMS_KEY: KMS_KEY, DRIFTLESS_KEY_FILE: undefined, DRIFTLESS_CLOCK_SKEW_MS: undefined };

/** One execution environment: a warm handler that serves one invocation at a time, and can be killed or frozen. */
class Worker {
  dead = false;
  frozenUntil = 0;
  /** How many timers and answers it is waiting for. */
  waiting = 0;
  /** Ends the invocation that is under way, if there is one. */
  finish;
  /** Its role's credentials have lapsed. */
  isExpired = false;
  /** The invocation that is under way began when no fault could reach it any more. */
  isInFairWeather = false;

  constructor(world, role, number) {
    this.world = world;
    this.role = role;
    this.name = `${role}-${number}`;
    this.clockOffset = world.weather.clockOffset(this.name);
  }

  wait(ms, run) {
    let open = 1;
    const close = () => {
      this.waiting -= open;
      open = 0;
    };
    const fire = () => {
      close();
      run();
    };
    const cancel = this.world.timeline.after(ms, fire, this);
    this.waiting++;
    return () => {
      close();
      cancel();
    };
  }

  /** No line of its code runs again: no `catch`, no `finally`, no timer. What it has sent still arrives. */
  kill() {
    this.dead = true;
    this.finish?.({ failed: true });
  }

  /** It serves no other invocation. */
  retire() {
    this.isRetired = true;
    if (!this.finish) this.dead = true;
  }

  freeze(ms) {
    this.frozenUntil = Math.max(this.frozenUntil, this.world.timeline.now + ms);
  }
}

/** What Lambda's runtime gives a streaming handler. */
export function provideStreaming() {
  globalThis.awslambda = {
    streamifyResponse: (handler) => handler,
    HttpResponseStream: { from: (stream, { statusCode }) => Object.assign(stream, { statusCode }) },
  };
}

async function streamed(handler, event, context) {
  const chunks = [];
  const write = (chunk, _, done) => {
    chunks.push(chunk);
    done();
  };
  const stream = new Writable({ write });
  await handler(event, stream, context);
  return { statusCode: stream.statusCode, body: Buffer.concat(chunks).toString() };
}

/** Runs the real handlers in simulated time, each in as many environments as are needed at once. */
export class Lambda {
  #world;
  #workers = [];
  #started = 0;
  #offThread = [];

  constructor(world) {
    this.#world = world;
  }

  get anyFrozen() {
    return this.#workers.some(({ dead, frozenUntil }) => !dead && frozenUntil > this.#world.timeline.now);
  }

  /** Resolves to `{ result }`, or to `{ failed }` if the handler threw, was killed or ran out of time. */
  invoke(role, event, create = this.#world.rig.handlers[role]) {
    return this.#serve(this.#workerFor(role), event, create);
  }

  /** Runs the test's own call of the product in an environment of its own. `work` gets the function's variables. */
  runOnce(role, work) {
    const worker = this.#start(role);
    return this.#serve(worker, {}, (variables) => () => work(variables).finally(() => worker.retire()));
  }

  #serve(worker, event, create) {
    const { timeline, referee, weather, variablesFor } = this.#world;
    const { role } = worker;
    worker.isInFairWeather = weather.isOver;
    const limit = FUNCTIONS[role].timeoutSeconds * 1000;
    const deadline = timeline.now + limit;
    const context = { awsRequestId: worker.name, getRemainingTimeInMillis: () => deadline - timeline.now };
    const run = async () => {
      worker.handler ??= create({ ...variablesFor(role), ...AS_ON_AWS });
      return event.rawPath && role === 'api'
        ? streamed(worker.handler, event, context)
        : worker.handler(event, context);
    };
    return new Promise((resolve) => {
      const cancel = timeline.after(limit, () => worker.kill());
      worker.finish = (outcome) => {
        cancel();
        worker.finish = undefined;
        if (worker.isExpired || worker.isRetired) worker.dead = true;
        resolve(outcome);
      };
      const log = (level, line) => {
        referee.logged(worker, line);
        judgeLine(worker, level, line);
      };
      workers.run(worker, withLogSink, log, run).then(
        (result) => {
          judgeReply(worker, result);
          worker.finish?.({ result });
        },
        (error) => {
          referee.logged(worker, String(error.stack));
          judgeError(worker, String(error.stack));
          if (worker.isInFairWeather) unhandled(worker, `threw in fair weather: ${error.stack}`);
          worker.finish?.({ failed: true });
        },
      );
    });
  }

  /** Lambda may replace an environment between any two invocations. Only a cold one asks KMS, and it has a clock of its own. */
  recycle() {
    for (const worker of this.#workers) worker.retire();
  }

  #workerFor(role) {
    const { timeline } = this.#world;
    this.#workers = this.#workers.filter(({ dead }) => !dead);
    const idle = this.#workers.find((it) => it.role === role && !it.finish && it.frozenUntil <= timeline.now);
    return idle ?? this.#start(role);
  }

  #start(role) {
    this.#workers.push(new Worker(this.#world, role, ++this.#started));
    return this.#workers.at(-1);
  }

  offThread(work) {
    this.#offThread.push(work.catch(() => {}));
  }

  /** A promise while some worker needs real time, as to load a module. One that waits for nothing must be doing that. */
  busy = () => {
    if (this.#offThread.length) return Promise.all(this.#offThread.splice(0));
    const worker = this.#workers.find(({ dead, finish, waiting }) => !dead && finish && !waiting);
    return worker && this.#untilItWaits(worker);
  };

  async #untilItWaits(worker) {
    for (const started = Date.now(); worker.finish && !worker.waiting; await sleep(1))
      if (Date.now() - started > HUNG_MS) throw new Error(`${worker.name} waits for something that isn't simulated`);
  }

  stop() {
    for (const worker of this.#workers) worker.dead = true;
  }
}

// The invariant `unhandled`: what a worker may do with an error.
import { workers } from './ambient.js';

/** What the weather throws, and what the product makes of a failure that it expects. Any other error is a mistake. */
const EXPECTED = new Set([
  ...['UserError', 'LeaseLost', 'TimeoutError', 'AbortError'],
  ...['ProvisionedThroughputExceededException', 'ExpiredTokenException', 'ExpiredToken'],
  ...['ThrottlingException', 'DisabledException'],
  ...['KMSInternalException', 'KeyUnavailableException', 'DependencyTimeoutException'],
]);
/** A mistake whose stack has been dropped, as when it is shown in a condition. */
const MISTAKE = /\b(Type|Reference|Range|Syntax)Error\b|Cannot read properties|is not (a function|iterable|defined)/;

export function unhandled(worker, what) {
  worker.world.referee.broken('unhandled', `${worker.name} ${what}`);
}

/** Judges the stack of an error that a handler has thrown or logged. */
export function judgeError(worker, stack) {
  const [name] = /^\w*/.exec(stack);
  if (!EXPECTED.has(name)) unhandled(worker, `met an error that no fault explains: ${stack}`);
}

export function judgeLine(worker, level, line) {
  if (level === 'metric') return;
  const { error, message } = JSON.parse(line);
  if (typeof error === 'string' && error.includes('\n    at ')) judgeError(worker, error);
  else if (MISTAKE.test(line)) unhandled(worker, `logged a mistake: ${line}`);
  // The handler turns any error that it doesn't know into this line and a 500, or into a failed message.
  if (worker.isInFairWeather && /^a (request|message) failed$/.test(message))
    unhandled(worker, `failed in fair weather: ${line}`);
}

export function judgeReply(worker, { statusCode, body = '' } = {}) {
  if (statusCode === undefined) return;
  if (MISTAKE.test(body)) unhandled(worker, `showed a mistake: ${body.slice(0, 600)}`);
  if (statusCode === 500 && worker.isInFairWeather) unhandled(worker, `answered 500 in fair weather: ${body}`);
}

/**
 * On Lambda each of these ends the process, and all the steps of its batch. An 'error' event with no listener is
 * thrown, and so becomes one of them. Gives a function that stops listening.
 */
export function catchEscapes(world) {
  const listeners = ['unhandledRejection', 'uncaughtException'].map((event) => {
    const listener = (error) => {
      const [worker, what] = [workers.getStore(), `${event}: ${error?.stack ?? error}`];
      if (worker) unhandled(worker, `left an ${what}`);
      else world.referee.broken('rig', what);
    };
    process.on(event, listener);
    return () => process.off(event, listener);
  });
  return () => {
    for (const stop of listeners) stop();
  };
}

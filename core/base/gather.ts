import { setImmediate as nextTurn } from 'node:timers/promises';

/**
 * Has one call of `serve` do for all callers that name the same key in one turn of the event loop, as the steps of a
 * batch often do. It begins only after they have all asked, so none gets an answer from before its question.
 */
export function gathered<Key extends string, Request, Result>(
  serve: (requests: [Request, ...Request[]], key: Key) => Promise<Result>,
) {
  const open = new Map<Key, { requests: Request[]; result: Promise<Result> }>();
  return (key: Key, request: Request): Promise<Result> => {
    const joined = open.get(key);
    joined?.requests.push(request);
    if (joined) return joined.result;
    const requests: [Request, ...Request[]] = [request];
    const result = nextTurn().then(() => {
      open.delete(key);
      return serve(requests, key);
    });
    open.set(key, { requests, result });
    return result;
  };
}

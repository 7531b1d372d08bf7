import { setImmediate as nextTurn } from 'node:timers/promises';

/**
 * Has one call of `serve` do for all callers that name the same key in one turn of the event loop, as the steps of a
 * batch often do. It begins only after they have all asked, so none gets an answer from before its question.
 */
export function gathered<Request, Result>(serve: (requests: [Request, ...Request[]]) => Promise<Result>) {
  const open = new Map<string, { requests: Request[]; result: Promise<Result> }>();
  return (key: string, request: Request): Promise<Result> => {
    const joined = open.get(key);
    joined?.requests.push(request);
    if (joined) return joined.result;
    const requests: [Request, ...Request[]] = [request];
    const result = nextTurn().then(() => {
      open.delete(key);
      return serve(requests);
    });
    open.set(key, { requests, result });
    return result;
  };
}

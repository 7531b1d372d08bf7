import type { z } from 'zod';
import type { Caller, Protected } from '../../core/control/access/caller.ts';
import { requireAdministration } from '../../core/control/access/objects.ts';
import type { ApiCall } from '../../core/control/administration/call.ts';

/** One request, whatever protocol it came by. */
export interface Call extends ApiCall {
  request: Request;
  /** Headers of the reply. */
  headers: Headers;
  /** Like `deadline`, for a stream that its client can't resume, and which is given the whole invocation. */
  lastDeadline: number;
  /** The call as it would be if it came now: with the configuration, and its token checked, afresh. */
  afresh(): Promise<Call>;
}

/** `public` needs no token. `signed-in` needs one, or anonymous access, and shows or changes only what is the caller's. */
export type Permission = 'public' | 'signed-in' | { resource: string; action: string };

/** The check that runs before an operation, and what it hands on, such as the app that it had to load. */
export interface Guard<Input, Granted> {
  permission: Permission;
  check(call: Call, input: Input): Promise<Granted>;
}

export interface Operation<Input = unknown, Granted = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With parameters as `{name}`. A last one written `{name+}` takes slashes too. */
  path: string;
  summary: string;
  /** Path parameters, query parameters and the body, as one object. */
  input: z.ZodType<Input>;
  /** The field of the input that takes the whole body. Without it, the body's fields are the input's. */
  body?: string;
  /** The body is a run of messages, which `body` takes as a list. */
  streamed?: true;
  /** Media types that the body may have, where it isn't only JSON. */
  accepts?: string[];
  guard: Guard<NoInfer<Input>, Granted>;
  /** What to record it as, where its permission doesn't say. It is then recorded even if it is a GET. */
  audited?: {
    resource: string;
    action: string;
    /** It acts on a selection of objects, so a refusal is recorded for each, in its own project. */
    selects?: true;
  };
  /** It is no GET only because it needs a body, and is recorded like one. */
  readOnly?: true;
  /** Its reply is users' own text, or is masked by rules of its own. Any other loses the logins in its URLs. */
  verbatim?: true;
  /** Gives a value to send as JSON, a Listing, a Stream, or a whole Response. */
  handle(call: Call, input: Input, granted: Granted): Promise<unknown>;
}

export const operation = <Input, Granted>(definition: Operation<Input, Granted>): Operation => definition as Operation;

export const anyone: Guard<unknown, undefined> = { permission: 'public', check: async () => undefined };

export const signedIn: Guard<unknown, Caller> = { permission: 'signed-in', check: (call) => call.caller() };

/** For an operation whose input alone says what it is about. */
export const requiring = <Input>(
  resource: string,
  action: string,
  targetOf: (input: Input) => Protected,
): Guard<Input, Caller> => ({
  permission: { resource, action },
  async check(call, input) {
    const caller = await call.caller();
    caller.require(resource, action, targetOf(input));
    return caller;
  },
});

/** For a list, which shows only the items that the caller may get. */
export const filtered = (resource: string): Guard<unknown, Caller> => ({
  ...signedIn,
  permission: { resource, action: 'get' },
});

/** `deed` completes "only an administrator may". */
export const administering = (deed: string): Guard<unknown, Caller> => ({
  permission: { resource: 'accounts', action: 'update' },
  async check(call) {
    const caller = await call.caller();
    requireAdministration(caller, deed);
    return caller;
  },
});

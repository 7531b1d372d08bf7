import { z } from 'zod';
import { ChangeFeed, type Changes, isResumable, type ObjectChange } from '../../core/apps/requests/changes.ts';
import { UserError, validated } from '../../core/base/errors.ts';
import { dig } from '../../core/base/json.ts';
import type { ControlKind } from '../../core/control/objects/identity.ts';
import type { ControlObject } from '../../core/control/objects/item.ts';
import { takeStreamSlot } from '../../core/platform/runtime/quota.ts';
import { trimmed } from '../http/fields.ts';
import type { Call } from '../http/operation.ts';
import { flag, text, whole } from '../http/parameters.ts';
import { type Batch, Stream } from '../http/stream.ts';

/**
 * On Lambda a stream is billed until it ends, even after its client has left, and CloudFront cuts one that has been
 * silent for a minute. This is also how long a caller's permissions can outlast a change.
 */
const WINDOW_MS = 50_000;
const BOOKMARK_MS = 15_000;

export const givenPosition = z.string().regex(/^\d{1,15}$/, 'expected one that this server has given');
const position = text.pipe(givenPosition.optional());

/** The parameters that every watch takes beside its filters. */
export const watchInput = { resourceVersion: position, allowWatchBookmarks: flag, timeoutSeconds: whole, fields: text };

interface Watch {
  kind: ControlKind;
  /** What an event calls its object. */
  field: string;
  only: { namespace: string; name: string } | undefined;
  /** Whether the caller has asked for an object, and may see it. */
  shows(object: ControlObject): boolean;
}

export function requireResumable(since: number): void {
  if (!isResumable(since))
    throw new UserError('FailedPrecondition', 'the resourceVersion is too old; list again, and watch from there');
}

/** When a stream that begins now must end. That comes sooner if its client leaves. */
export function windowOf(call: Call, seconds = Infinity): () => number {
  const end = Date.now() + Math.min(WINDOW_MS, seconds * 1000);
  return () => Math.min(end, call.deadline);
}

/** A feed's changes until the end of a window. If the account has no invocation to spare, the window ends at once. */
export async function* changesIn(call: Call, feed: ChangeFeed, until: () => number): AsyncGenerator<Changes> {
  await using slot = await takeStreamSlot(call.runtime, until());
  for await (const part of feed.follow(slot.refusal ? () => 0 : until)) {
    // Pages are read as the client takes them, so a slow one could go on reading with permissions that it has lost.
    if (!part.isLast && Date.now() > call.deadline)
      throw new UserError('DeadlineExceeded', 'there is too much to tell; list again, and watch from there');
    yield part;
  }
}

/** One window of changes to the objects of a kind. */
export function watchObjects(
  call: Call,
  { resourceVersion, allowWatchBookmarks, timeoutSeconds, fields }: z.infer<z.ZodObject<typeof watchInput>>,
  { kind, field, only, shows }: Watch,
): Promise<Stream> {
  const resumed = validated(position, call.request.headers.get('last-event-id'), 'Last-Event-ID');
  const since = Number(resumed ?? resourceVersion) || undefined;
  if (allowWatchBookmarks && since && !only) requireResumable(since);
  const feed = new ChangeFeed(call.runtime, kind, { since, only, restate: true });
  const visible = visibleChanges(shows);
  const eventOf = ({ type, object }: ObjectChange) =>
    dig(trimmed({ result: { type, [field]: object } }, fields), 'result') ?? {};
  const bookmark = () => ({ type: 'BOOKMARK', resourceVersion: String(feed.position) });

  async function* batches(): AsyncGenerator<Batch> {
    let markedAt = 0;
    for await (const { changes, isLast } of changesIn(call, feed, windowOf(call, timeoutSeconds || undefined))) {
      const results = changes.flatMap(visible).map(eventOf);
      if (!isLast) {
        yield { results };
        continue;
      }
      if (results.length === 0 && Date.now() < markedAt + BOOKMARK_MS) continue;
      markedAt = Date.now();
      yield marked(results);
    }
    yield marked([]);
  }
  const marked = (results: unknown[]): Batch => ({
    results: allowWatchBookmarks ? [...results, bookmark()] : results,
    position: String(feed.position),
  });
  return Stream.open(batches());
}

/** An object that leaves the caller's view is deleted as far as the caller knows, and shown no more of. */
function visibleChanges(shows: Watch['shows']): (change: ObjectChange) => ObjectChange[] {
  const shown = new Map<string, ControlObject>();
  return (change) => {
    const { apiVersion, kind, metadata } = change.object;
    const last = shown.get(metadata.uid);
    shown.delete(metadata.uid);
    if (!shows(change.object)) return last ? [{ type: 'DELETED', object: last }] : [];
    if (change.type !== 'DELETED') shown.set(metadata.uid, { apiVersion, kind, metadata });
    return [change];
  };
}

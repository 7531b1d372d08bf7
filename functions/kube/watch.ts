import { z } from 'zod';
import { ChangeFeed, isResumable, type ObjectChange } from '../../core/apps/requests/changes.ts';
import { type Selection, selectedPages } from '../../core/apps/requests/objects.ts';
import { dig, sameJson } from '../../core/base/json.ts';
import type { KubeObject } from '../../core/base/model/resource.ts';
import { CONTROL_KINDS } from '../../core/control/objects/identity.ts';
import type { ControlObject } from '../../core/control/objects/item.ts';
import { failure } from '../http/failure.ts';
import { trimmed } from '../http/fields.ts';
import { flag, text, whole } from '../http/parameters.ts';
import { changesIn, windowOf } from '../rest/watch.ts';
import type { Access } from './access.ts';
import { selectionSchema } from './selection.ts';
import { inWantedForm } from './table.ts';

export const watchSchema = selectionSchema.extend({
  watch: flag,
  resourceVersion: text.pipe(
    z
      .string()
      .regex(/^\d{1,16}$/, 'must be one that a reply gave')
      .optional(),
  ),
  timeoutSeconds: whole.pipe(z.number().min(0).optional()),
  allowWatchBookmarks: flag,
  sendInitialEvents: flag,
});

type Input = z.infer<typeof watchSchema>;
type WatchEvent = { type: ObjectChange['type'] | 'BOOKMARK' | 'ERROR'; object: unknown };

/** Proxies drop a reply that stays silent. */
const KEEP_ALIVE_MS = 10_000;
const REVISION_POLL_MS = 2000;
const EXPIRED = {
  apiVersion: 'v1',
  kind: 'Status',
  status: 'Failure',
  reason: 'Expired',
  code: 410,
  message: 'too old resource version',
};

/** What a watch of many apps remembers of each. The rest of a status is most of an app's size. */
const REMEMBERED = 'apiVersion,kind,metadata,spec,status.sync.status,status.sync.revision,status.health';

const nameOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`;

/** One window of events. It ends with a bookmark, from which a client that asked for one carries on. */
async function* eventsOf(access: Access, selection: Selection, input: Input): AsyncGenerator<WatchEvent[]> {
  const { call, kind } = access;
  const since = (!input.sendInitialEvents && Number(input.resourceVersion)) || undefined;
  if (since && !isResumable(since)) return yield [{ type: 'ERROR', object: EXPIRED }];
  const end = Date.now() + (input.timeoutSeconds || Infinity) * 1000;
  // `kubectl get -w` asks for no bookmarks and doesn't come back, so it is given all the time that there is.
  const resumes = input.allowWatchBookmarks;
  const until = resumes ? windowOf(call, input.timeoutSeconds || undefined) : () => Math.min(call.deadline, end);
  const feed = new ChangeFeed(call.runtime, kind, { since, only: selection.only, restate: resumes });
  const bookmark = (annotations?: object): WatchEvent => {
    const metadata = { resourceVersion: String(feed.position), annotations };
    return { type: 'BOOKMARK', object: { apiVersion: CONTROL_KINDS[kind].apiVersion, kind, metadata } };
  };

  // An object that leaves the selection is reported as deleted, and as it last was: it may now be out of bounds.
  const held = new Map<string, KubeObject>();
  const isOfManyApps = kind === 'Application' && !selection.only;
  const hold = (object: KubeObject) =>
    held.set(nameOf(object), isOfManyApps ? (trimmed(object, REMEMBERED) as KubeObject) : object);
  if (since && (input.labelSelector || input.fieldSelector))
    for await (const page of selectedPages(access, selection)) page.forEach(hold);
  async function eventOf({ type, object }: ObjectChange): Promise<WatchEvent[]> {
    const last = held.get(nameOf(object));
    const shown = selection.includes(object) ? await access.shown(object) : undefined;
    if (shown && type !== 'DELETED') hold(shown);
    else held.delete(nameOf(object));
    const told = shown ?? last;
    return told ? [{ type: shown ? type : 'DELETED', object: inWantedForm(call.request, kind, told) }] : [];
  }

  // A commit that changes nothing of an app moves its revision without a write, and scripts wait for that revision.
  let revisedAt = Date.now();
  async function revisions(): Promise<ObjectChange[]> {
    if (kind !== 'Application' || !selection.only || Date.now() < revisedAt + REVISION_POLL_MS) return [];
    revisedAt = Date.now();
    const [object] = (await Array.fromAsync(selectedPages(access, selection))).flat() as ControlObject[];
    const last = object && held.get(nameOf(object));
    if (!object || last?.metadata.resourceVersion !== object.metadata.resourceVersion) return [];
    return sameJson(dig(last, 'status', 'sync'), dig(object, 'status', 'sync')) ? [] : [{ type: 'MODIFIED', object }];
  }

  let isInitial = input.sendInitialEvents;
  for await (const { changes, isLast } of changesIn(call, feed, until)) {
    const events: WatchEvent[] = [];
    for (const change of changes.length > 0 ? changes : await revisions()) events.push(...(await eventOf(change)));
    yield isInitial && isLast ? [...events, bookmark({ 'k8s.io/initial-events-end': 'true' })] : events;
    isInitial &&= !isLast;
  }
  if (resumes) yield [bookmark()];
}

export function watch(access: Access, selection: Selection, input: Input): Response {
  const line = (event: WatchEvent) => `${JSON.stringify(event)}\n`;
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let spokeAt = 0;
    try {
      for await (const events of eventsOf(access, selection, input)) {
        if (events.length === 0 && Date.now() - spokeAt < KEEP_ALIVE_MS) continue;
        spokeAt = Date.now();
        yield Buffer.from(events.map(line).join('') || ' ');
      }
    } catch (error) {
      yield Buffer.from(line({ type: 'ERROR', object: await failure(error, '/kube/').json() }));
    }
  }
  return new Response(ReadableStream.from(chunks()), { headers: { 'content-type': 'application/json' } });
}

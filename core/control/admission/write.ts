import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { exponentialDelay } from '../../base/backoff.ts';
import { invalid, UserError } from '../../base/errors.ts';
import { dig, sameJson } from '../../base/json.ts';
import { finalizersOfDeletedSet } from '../../base/model/application-set.ts';
import { DROPPED_AT } from '../../base/model/dropped.ts';
import { SECRET_TYPE } from '../../base/model/settings.ts';
import { ON_SECRET } from '../../base/settings/annotations.ts';
import { timestamp } from '../../base/time.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { type Change, combine, equals } from '../../platform/store/expression.ts';
import { type DataClass, FORMAT } from '../../platform/store/layout.ts';
import { due } from '../../platform/store/lease.ts';
import type { Key } from '../../platform/store/table.ts';
import { FEATURE_RULES } from '../access/feature-rules.ts';
import { announceConfigChange } from '../objects/config.ts';
import { CONTROL_KINDS, isConfiguration, itemKey, type ObjectId } from '../objects/identity.ts';
import type { ControlObject, ObjectItem, Stored } from '../objects/item.ts';
import { type Found, openItem, present } from '../objects/read.ts';
import { recordTombstone } from '../objects/tombstones.ts';
import { admit } from './admit.ts';
import { editedFields } from './edits.ts';
import { takenBack } from './take-back.ts';

export interface WriteOptions {
  dryRun?: boolean;
  /** The app or set that is writing the object, to be woken when it changes. */
  owner?: string;
  /** Set by a feature that writes objects which its own rules close to everybody else. */
  byFeature?: true;
  /** The writer is a parent or set that wants the object, which ends a deletion that automation began. */
  takesBack?: true;
  /** A step's check of its lease. Without it, a write that is sent again could bring back an object deleted since. */
  guard?(): void;
  /** Sees what is about to be stored, and throws to stop it. Like `edit`, it may be called again. */
  review?(found: Found | undefined, next: Stored): Promise<void>;
}

type Written = ObjectItem & { writeId?: string };

const ATTEMPTS = 8;
const RETRY = { firstMs: 10 };
const UNWATCHED = { cluster: undefined, watched: undefined, live: undefined };
const SECRET_CLASSES = new Map<string | undefined, DataClass>([
  ['cluster', 'cluster'],
  ['repository', 'repository'],
  ['repo-creds', 'repository'],
  ['repository-write', 'repository'],
  ['repo-write-creds', 'repository'],
]);

function classOf({ kind, metadata: { labels } }: ControlObject): DataClass {
  if (kind !== 'Secret') return 'control';
  return ON_SECRET.ownType.read(labels) === 'sops' ? 'sops' : (SECRET_CLASSES.get(labels?.[SECRET_TYPE]) ?? 'secrets');
}

export const notFound = ({ kind, name }: ObjectId): UserError =>
  new UserError('NotFound', `${CONTROL_KINDS[kind].plural} "${name}" not found`);

export const conflict = ({ kind, name }: ObjectId): UserError =>
  new UserError(
    'Aborted',
    `Operation cannot be fulfilled on ${CONTROL_KINDS[kind].plural} "${name}": the object has been modified; ` +
      'please apply your changes to the latest version and try again',
  );

/**
 * Creates or changes an object. `edit` gets the current one and gives the draft to store. It is called again if
 * another writer gets in between, so it must have no effects.
 */
export function putObject(
  runtime: Runtime,
  id: ObjectId,
  edit: (current: ControlObject | undefined) => unknown,
  options: WriteOptions = {},
): Promise<Found> {
  return changeStored(runtime, id, async (found) => admitDraft(id, found, await edit(found?.object)), options);
}

/** Like `putObject`, for an object that must exist. */
export const updateObject = (
  runtime: Runtime,
  id: ObjectId,
  edit: (current: ControlObject) => unknown,
  options?: WriteOptions,
): Promise<Found> =>
  putObject(
    runtime,
    id,
    (current) => {
      if (!current) throw notFound(id);
      return edit(current);
    },
    options,
  );

/** Marks an object as deleted. It goes at once if it has no finalizers, which `edit` may change first. */
export function deleteObject(
  runtime: Runtime,
  id: ObjectId,
  edit: (current: ControlObject) => unknown = (current) => current,
  { droppedAt, ...options }: WriteOptions & { droppedAt?: number } = {},
): Promise<Found> {
  const markDeleted = async (found: Found | undefined) => {
    if (!found) throw notFound(id);
    if (holdsPasswords(id)) throw invalid("argocd-secret holds the accounts' passwords and can't be deleted");
    const draft = await edit(found.object);
    const stored = draft === found.object ? found.stored : admitDraft(id, found, draft);
    const { metadata } = stored.object;
    const deletionTimestamp = metadata.deletionTimestamp ?? timestamp();
    // A set stays until it has dealt with its apps.
    const held = id.kind === 'ApplicationSet' &&
      !metadata.deletionTimestamp && { finalizers: finalizersOfDeletedSet(metadata.finalizers) };
    const isDropped = droppedAt && !metadata.deletionTimestamp && !isConfiguration(id.kind);
    const dropped = isDropped && {
      annotations: { ...metadata.annotations, [DROPPED_AT]: new Date(droppedAt).toISOString() },
    };
    return {
      ...stored,
      object: { ...stored.object, metadata: { ...metadata, ...held, ...dropped, deletionTimestamp } },
    };
  };
  return changeStored(runtime, id, markDeleted, options);
}

export const holdsPasswords = ({ kind, name }: ObjectId): boolean => kind === 'Secret' && name === 'argocd-secret';

/** Admits a draft, which must be of the uid and resourceVersion that it names, if it names any. */
export function admitDraft(id: ObjectId, found: Found | undefined, draft: unknown): Stored {
  for (const field of ['uid', 'resourceVersion'] as const) {
    const expected = dig(draft, 'metadata', field);
    if (found && expected && expected !== found.object.metadata[field]) throw conflict(id);
  }
  return admit(id, found?.stored, draft, Date.now());
}

/** The compare-and-swap under every write. `decide` must give what `admitDraft` gave, or the stored value changed. */
export async function changeStored(
  runtime: Runtime,
  id: ObjectId,
  decide: (found: Found | undefined) => Stored | Promise<Stored>,
  { dryRun, owner, byFeature, takesBack, guard, review }: WriteOptions = {},
): Promise<Found> {
  const controlNamespace = runtime.env.DRIFTLESS_CONTROL_NAMESPACE;
  if (id.kind !== 'Application' && id.kind !== 'ApplicationSet' && id.namespace !== controlNamespace) {
    throw invalid(`${id.kind} ${id.name} must be in the control namespace, ${controlNamespace}`);
  }
  if (id.name.length > 253 || id.namespace.length > 63) throw invalid(`the ${id.kind}'s name or namespace is too long`);
  const key = itemKey(id);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const item = await runtime.table.get<ObjectItem>(key);
    const found = item && (await openItem(runtime, item));
    const next = await decide(found && takesBack ? takenBack(found) : found);
    for (const rules of byFeature ? [] : FEATURE_RULES.in(runtime))
      await rules.admit?.(runtime, found?.object, next.object);
    await review?.(found, next);
    if (found && sameJson(next, found.stored) && (owner ?? item.owner) === item.owner) {
      // The writer that stored this may have died before it could announce it.
      if (isConfiguration(id.kind) && item.reconcileDueAt && !dryRun) await announceConfigChange(runtime);
      return found;
    }
    if (dryRun) return present(item ?? { ...key, version: 0, edits: 0 }, next, found?.record);

    const writeId = randomUUID();
    const isEdit = item && (!found || editedFields(found.object, next.object).length > 0);
    const former = id.kind === 'Application' && owner && item?.owner !== owner && item?.owner;
    const change = combine(await objectChange(runtime, key, item, next), due('reconcile'), {
      // The status may move the version between the read and this write, so the table works it out.
      derive: isEdit ? { editedVersion: { from: 'version', plus: 1 } } : undefined,
      set: { writeId, ...(owner && { owner }) },
      add: former ? { formerOwners: new Set([former]) } : {},
    });
    const answered = await runtime.table.updateAndRead<Written>(key, change, guard);
    // When an answer is lost the SDK sends the write again, which then conflicts with itself.
    const written = answered ?? (await runtime.table.get<Written>(key));
    if (written?.writeId === writeId) {
      if (isConfiguration(id.kind)) await announceConfigChange(runtime);
      await runtime.queues.send('reconcile', [{ message: key }]);
      return (!answered && (await openItem(runtime, written))) || present(written, next, found?.record);
    }
    await sleep(Math.random() * exponentialDelay(attempt, RETRY));
  }
  throw conflict(id);
}

export const isGone = ({ object: { metadata } }: Stored): boolean =>
  metadata.deletionTimestamp !== undefined && !metadata.finalizers?.length;

/** The change that puts `next` on an item, provided that nobody has edited it since it was read. */
export async function objectChange(
  runtime: Runtime,
  key: Key,
  item: ObjectItem | undefined,
  next: Stored,
): Promise<Change> {
  const { metadata } = next.object;
  // Starting from the clock keeps versions rising when a name is deleted and used again.
  const now = Date.now();
  const counters: Change = item
    ? { set: { edits: item.edits + 1 }, add: { version: 1 } }
    : { set: { edits: now, version: now, editedVersion: now } };
  if (item && isGone(next)) await recordTombstone(runtime, next.object, item.version + 1);
  const set = isGone(next)
    ? { object: undefined, uid: undefined, status: undefined, requestId: undefined, ...UNWATCHED }
    : { object: await runtime.encryption.encrypt(key, classOf(next.object), next), uid: metadata.uid };
  const former = item?.object?.class === 'sops' && { heldSopsKeys: true };
  return combine(counters, { set: { ...set, ...former, format: FORMAT }, when: [equals('edits', item?.edits)] });
}

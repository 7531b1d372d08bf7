import pLimit from 'p-limit';
import type { ApplicationStatus } from '../../base/model/status.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { type ControlKind, itemKey, type ObjectId, partitionsOf } from './identity.ts';
import type { ControlObject, ObjectItem, StatusRecord, Stored } from './item.ts';

export interface Found {
  item: ObjectItem;
  stored: Stored;
  record: StatusRecord | undefined;
  /** The object as clients see it, with its resourceVersion and status, but not yet masked. */
  object: ControlObject;
}

/** Longer than any name that could have been stored, and than DynamoDB allows a key to be. */
const MAX_KEY_BYTES = 512;
/** The attributes that hold an object without its status, and those that hold all that clients see of it. */
export const STORED = ['format', 'uid', 'version', 'edits', 'object'];
export const SHOWN = [...STORED, 'status', 'desired', 'renderDueAt'];

/** Lists are sorted by name, and then by namespace. */
export const listOrder = ({ name, namespace }: { name?: string; namespace?: string }): string => `${name} ${namespace}`;
export const byOrder = (a: { order: string }, b: { order: string }): number =>
  Number(a.order > b.order) - Number(a.order < b.order);

export async function findObject(runtime: Runtime, id: ObjectId): Promise<Found | undefined> {
  const key = itemKey(id);
  if (Buffer.byteLength(key.sk) > MAX_KEY_BYTES) return undefined;
  const item = await runtime.table.get<ObjectItem>(key);
  return item && openItem(runtime, item);
}

/** Every item of a kind, deleted ones included, with the given attributes. Apps are too many: see `pages.ts`. */
export async function listItems<Item extends ObjectItem>(
  { table }: Runtime,
  kind: Exclude<ControlKind, 'Application'>,
  attributes: string[],
): Promise<Item[]> {
  const pages = partitionsOf(kind).map((pk) => table.query<Item>({ where: [equals('pk', pk)], attributes }));
  return (await Promise.all(pages)).flat();
}

/** Sorted by name. `wanted` spares opening items, which the caller may not even be able to decrypt. */
export async function listObjects(
  runtime: Runtime,
  kind: Exclude<ControlKind, 'Application' | 'ApplicationSet'>,
  wanted: (item: ObjectItem) => boolean = () => true,
): Promise<Found[]> {
  const items = (await listItems(runtime, kind, SHOWN)).filter(wanted);
  const found = await pLimit(16).map(items, (item) => openItem(runtime, item));
  const order = ({ object }: Found) => listOrder(object.metadata);
  return found.filter((entry) => entry !== undefined).sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

export async function openItem({ encryption }: Runtime, item: ObjectItem): Promise<Found | undefined> {
  if (!item.object) return undefined;
  const [stored, record] = await Promise.all([
    encryption.decrypt(item, item.object),
    encryption.decrypt(item, item.status),
  ]);
  return present(item, stored, record);
}

export function present(item: ObjectItem, stored: Stored, record: StatusRecord | undefined): Found {
  const metadata = { ...stored.object.metadata, resourceVersion: String(item.version) };
  const status =
    stored.object.kind === 'Application' ? { status: statusOf(stored, record) } : record && { status: record.status };
  return { item, stored, record, object: { ...stored.object, metadata, ...status } };
}

/** Clients of Argo CD read these two without checking that they are there. */
const UNJUDGED = { sync: { status: '' }, health: {} } as unknown as ApplicationStatus;

function statusOf({ request }: Stored, record: StatusRecord | undefined): ApplicationStatus {
  const { operationState, ...status } = { ...UNJUDGED, ...record?.status };
  // A client that has just asked for a sync must not take the previous one's result for its own.
  if (!operationState || record?.requestId !== request?.id) return status;
  const terminating = request?.terminate && operationState.phase === 'Running';
  return { ...status, operationState: terminating ? { ...operationState, phase: 'Terminating' } : operationState };
}

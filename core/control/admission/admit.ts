import { randomUUID } from 'node:crypto';
import { invalid, UserError, validated } from '../../base/errors.ts';
import { dig, isObject, type JsonObject, mergePatch, nestsDeeper, sameJson, withoutNulls } from '../../base/json.ts';
import { DROPPED_AT } from '../../base/model/dropped.ts';
import { annotation, type KubeObject, LAST_APPLIED } from '../../base/model/resource.ts';
import { foldStringData, secretData } from '../../base/model/secret.ts';
import { maskUrls } from '../../base/model/url-secrets.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import { timestamp } from '../../base/time.ts';
import { isMask, maskSecret } from '../../engine/diff/mask.ts';
import { maskApplication } from '../../engine/diff/mask-operation.ts';
import { parseLastApplied } from '../../engine/diff/shape.ts';
import { CONTROL_KINDS, type ObjectId } from '../objects/identity.ts';
import type { ControlObject, Stored } from '../objects/item.ts';
import { withStoredUrls } from './stored-urls.ts';
import { metadataSchema, validateObject } from './validate.ts';

export const MAX_OBJECT_BYTES = 1024 * 1024;
const MAX_DEPTH = 100;

export const operationInProgress = (): UserError =>
  new UserError('FailedPrecondition', 'another operation is already in progress');

/** What a write of `draft` stores. Every way of writing a control object comes through here. */
export function admit(id: ObjectId, current: Stored | undefined, draft: unknown, now: number): Stored {
  const what = `${id.kind} ${id.name}`;
  if (!isObject(draft)) throw invalid(`${what} must be an object`);
  if (nestsDeeper(draft, MAX_DEPTH)) throw invalid(`${what} nests deeper than ${MAX_DEPTH} levels`);
  const { status, ...fields } = draft;
  if (Buffer.byteLength(JSON.stringify(fields)) > MAX_OBJECT_BYTES) {
    throw new UserError('TooLarge', `${what} is larger than 1 MiB`);
  }
  // In Helm values a null removes a default, so it must stay.
  const written = withStoredUrls(
    withoutNulls(fields, (key) => key === 'valuesObject'),
    current?.object,
  );
  const { apiVersion } = CONTROL_KINDS[id.kind];
  if ((written.kind || id.kind) !== id.kind || (written.apiVersion || apiVersion) !== apiVersion) {
    throw invalid(`${what} must have apiVersion ${apiVersion} and kind ${id.kind}`);
  }

  const metadata = admitMetadata(id, current?.object, written.metadata, now);
  let object: ControlObject = { ...written, apiVersion, kind: id.kind, metadata };
  if (id.kind === 'Secret') object = admitSecret(withStoredUnlisted(object, current?.object), current?.object);
  if (id.kind === 'Application') object = withoutAppliedManifests(object);
  object = validateObject(id.kind, object);
  if (object.spec) {
    const generation =
      (current?.object.metadata.generation ?? 0) + (sameJson(object.spec, current?.object.spec) ? 0 : 1);
    object.metadata = { ...object.metadata, generation };
  }
  const stored = { ...current, object };
  return id.kind === 'Application' ? admitRequests(stored, current, status, now) : stored;
}

function admitMetadata(id: ObjectId, current: ControlObject | undefined, written: unknown, now: number) {
  const what = `${id.kind} ${id.name}`;
  const given = isObject(written) ? written : {};
  const named = { ...given, name: given.name || id.name, namespace: given.namespace || id.namespace };
  const { resourceVersion, managedFields, generation, ...metadata } = validated(
    metadataSchema,
    named,
    `metadata of ${what}`,
  );
  if (metadata.name !== id.name || metadata.namespace !== id.namespace) {
    throw invalid(`the name and namespace of ${what} can't be changed`);
  }
  const before = current?.metadata;
  if (before?.deletionTimestamp && !new Set(metadata.finalizers).isSubsetOf(new Set(before.finalizers))) {
    throw invalid(`${what} is being deleted, so no finalizer can be added`);
  }
  // Like the time of deletion, this is no writer's to set or remove.
  const { [DROPPED_AT]: _, ...annotations } = metadata.annotations ?? {};
  const dropped = before?.annotations?.[DROPPED_AT];
  if (dropped) annotations[DROPPED_AT] = dropped;
  return {
    ...metadata,
    labels: isEmpty(metadata.labels) ? undefined : metadata.labels,
    annotations: isEmpty(annotations) ? undefined : annotations,
    finalizers: isEmpty(metadata.finalizers) ? undefined : metadata.finalizers,
    uid: before?.uid ?? randomUUID(),
    creationTimestamp: before?.creationTimestamp ?? timestamp(now),
    deletionTimestamp: before?.deletionTimestamp,
  };
}

const isEmpty = (value: object | undefined) => Object.keys(value ?? {}).length === 0;

/** A field that no Secret has is shown as one mask, which keeps it. A masked key had no value to keep. */
function withStoredUnlisted(written: ControlObject, current: KubeObject | undefined): ControlObject {
  const restored = (fields: object, stored: unknown) =>
    Object.fromEntries(
      Object.entries(fields)
        .filter(([key]) => !isMask(key))
        .map(([key, value]) => [key, isMask(value) ? (dig(stored, key) ?? value) : value]),
    );
  return {
    ...restored(written, current),
    ...(isObject(written.data) && { data: restored(written.data, undefined) }),
    metadata: restored(written.metadata, current?.metadata),
  } as ControlObject;
}

function admitSecret(written: ControlObject, current: KubeObject | undefined): ControlObject {
  const stored = secretData(current);
  const { stringData, data } = written;
  const masked = (values: unknown) =>
    Object.keys(isObject(values) ? values : {}).filter((key) => isMask(dig(values, key)));
  const kept = [...masked(data).filter((key) => dig(stringData, key) === undefined), ...masked(stringData)].map(
    (key) => {
      if (dig(stored, key) === undefined)
        throw invalid(`Secret ${written.metadata.name}: ${key} is masked, but has no stored value`);
      return [key, stored[key]];
    },
  );
  const secret = { ...foldStringData(written), metadata: written.metadata };
  const annotations = { ...written.metadata.annotations };
  for (const [key, value] of Object.entries(annotations)) {
    if (isMask(value)) annotations[key] = annotation(current, key) ?? value;
  }
  // kubectl needs only the keys from its annotation, so the values aren't kept a second time.
  const applied = annotation(maskSecret({ ...written, data: undefined, stringData: undefined }), LAST_APPLIED);
  if (applied) annotations[LAST_APPLIED] = applied;
  return {
    ...secret,
    ...(kept.length > 0 && { data: { ...secretData(secret), ...Object.fromEntries(kept) } }),
    metadata: { ...written.metadata, annotations: isEmpty(annotations) ? undefined : annotations },
  };
}

/** The manifests of an operation may hold Secrets, and kubectl's copy of them would be shown unmasked. */
function withoutAppliedManifests(app: ControlObject): ControlObject {
  const text = annotation(app, LAST_APPLIED);
  const applied = text?.includes('"manifests"') ? parseLastApplied(text) : undefined;
  if (!dig(applied, 'operation', 'sync', 'manifests')) return app;
  const copy = JSON.stringify(mergePatch(applied, { operation: { sync: { manifests: [] } } }));
  return { ...app, metadata: { ...app.metadata, annotations: { ...app.metadata.annotations, [LAST_APPLIED]: copy } } };
}

/** Turns what an Application's writer asks for (an operation, its end, a refresh) into requests for the reconciler. */
function admitRequests(next: Stored, current: Stored | undefined, status: unknown, now: number): Stored {
  const refresh = ON_APP.refresh.of(next.object);
  const isAsked = refresh !== undefined && refresh !== ON_APP.refresh.of(current?.object);
  // The last refresh may have been dated by a clock that is ahead.
  const refreshAt = isAsked ? Math.max(now, (current?.refreshAt ?? 0) + 1) : current?.refreshAt;
  const { operation } = next.object as JsonObject;
  const running = current?.object.operation;
  if (!running || !current?.request) {
    if (operation && next.object.metadata.deletionTimestamp) {
      throw new UserError('FailedPrecondition', 'application is deleting');
    }
    return { ...next, refreshAt, request: operation ? { id: randomUUID(), at: now } : current?.request };
  }
  // A client writes back what it was shown.
  const forms = [running, maskApplication(current.object).operation];
  if (operation && !forms.some((form) => sameJson(maskUrls(operation), maskUrls(form)))) throw operationInProgress();
  // Dropping the operation can't just make it vanish: its hooks must be cleaned up.
  const terminate = !operation || dig(status, 'operationState', 'phase') === 'Terminating';
  const request = terminate ? { ...current.request, terminate } : current.request;
  return { ...next, object: { ...next.object, operation: running }, refreshAt, request };
}

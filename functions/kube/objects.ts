import { z } from 'zod';
import { currentPosition } from '../../core/apps/requests/changes.ts';
import { removeObject } from '../../core/apps/requests/object-writes.ts';
import { getObject, selectedPages } from '../../core/apps/requests/objects.ts';
import { invalid, validated } from '../../core/base/errors.ts';
import { patched } from '../../core/control/admission/patch.ts';
import { serverSideApply } from '../../core/control/admission/server-side.ts';
import { strategicallyPatched } from '../../core/control/admission/strategic.ts';
import { CONTROL_KINDS, type ControlKind } from '../../core/control/objects/identity.ts';
import { mediaType } from '../http/input.ts';
import { byName, Listing } from '../http/listing.ts';
import { type Operation, operation } from '../http/operation.ts';
import { flag, text } from '../http/parameters.ts';
import { type Access, accessTo } from './access.ts';
import { DISCOVERY_OPERATIONS } from './discovery.ts';
import { isCore, KINDS, PATCH_TYPES, rootOf } from './kinds.ts';
import { decodedBody, PROTOBUF } from './protobuf.ts';
import { selectionOf } from './selection.ts';
import { inWantedForm, tableFor, wantsTable } from './table.ts';
import { watch, watchSchema } from './watch.ts';
import { write } from './write.ts';

const one = z.object({ namespace: z.string(), name: z.string() });
const writing = z.object({
  namespace: z.string(),
  dryRun: z.literal('All').optional(),
  fieldValidation: text.pipe(z.enum(['Strict', 'Warn', 'Ignore']).optional()),
});
const patching = writing.extend({
  name: z.string(),
  patch: z.unknown(),
  fieldManager: text.pipe(z.string().max(128).optional()),
  force: flag,
});
const deleting = one.extend({
  dryRun: z.union([z.literal('All'), z.array(z.literal('All'))]).optional(),
  preconditions: z.object({ uid: text, resourceVersion: text }).optional(),
  propagationPolicy: text,
  orphanDependents: flag,
});
const named = z.looseObject({ metadata: z.looseObject({ name: z.string().min(1) }) });

async function list(access: Access, input: z.infer<typeof watchSchema>) {
  const { kind, call } = access;
  const selection = selectionOf(access, input);
  if (input.watch) return watch(access, selection, input);
  const resourceVersion = String(currentPosition());
  const pages = selectedPages(access, selection);
  if (wantsTable(call.request)) {
    const { head, rowOf } = tableFor(call.request, kind, resourceVersion);
    return new Listing(byName(pages, rowOf), () => head, 'rows');
  }
  const head = { apiVersion: CONTROL_KINDS[kind].apiVersion, kind: `${kind}List`, metadata: { resourceVersion } };
  return new Listing(byName(pages), () => head);
}

function patch(access: Access, input: z.infer<typeof patching>) {
  const type = mediaType(access.call.request);
  if (type === PATCH_TYPES.apply) {
    const { fieldManager: manager, force } = input;
    if (!manager) throw invalid('fieldManager is required for an apply');
    const manifest = validated(z.looseObject({}), input.patch, 'the applied object');
    return write(access, 'apply', input, (live, managers) =>
      serverSideApply(live, managers, { manifest, manager, force }),
    );
  }
  return write(access, 'update', input, (current) => ({
    draft:
      type === PATCH_TYPES.strategic
        ? strategicallyPatched(current, input.patch, isCore(access.kind))
        : patched(current, type === PATCH_TYPES.json ? 'json' : 'merge', input.patch),
  }));
}

function remove(access: Access, input: z.infer<typeof deleting>) {
  const { namespace, name, dryRun, preconditions = {}, propagationPolicy, orphanDependents } = input;
  const orphans = propagationPolicy === 'Orphan' || Boolean(orphanDependents);
  return removeObject(access, { namespace, name, preconditions, orphans, dryRun: Boolean(dryRun?.length) });
}

/** The Kubernetes-style routes of one kind. */
function operationsOf(kind: ControlKind): Operation[] {
  const { apiVersion, plural } = CONTROL_KINDS[kind];
  const root = `/kube/${rootOf(apiVersion)}`;
  const collection = `${root}/namespaces/{namespace}/${plural}`;
  const item = `${collection}/{name}`;
  const documents = ['application/json', 'application/yaml', ...(isCore(kind) ? [PROTOBUF] : [])];

  return [
    ...[`${root}/${plural}`, collection].map((path) =>
      operation({
        method: 'GET',
        path,
        summary: `List or watch ${plural}`,
        input: watchSchema,
        guard: accessTo(kind, 'get'),
        handle: (_, input, access) => list(access, input),
      }),
    ),
    operation({
      method: 'POST',
      path: collection,
      summary: `Create a ${kind}`,
      input: writing.extend({ object: z.unknown() }),
      body: 'object',
      accepts: documents,
      guard: accessTo(kind, 'create'),
      async handle(_, { object, ...input }, access) {
        const draft = validated(named, await decodedBody(kind, object), `the ${kind}`);
        access.recordAs('create', draft.metadata.name);
        return write(access, 'create', { ...input, name: draft.metadata.name }, () => ({ draft }));
      },
    }),
    operation({
      method: 'GET',
      path: item,
      summary: `Get a ${kind}`,
      input: one,
      guard: accessTo(kind, 'get'),
      handle: async ({ request }, input, access) => inWantedForm(request, kind, await getObject(access, input)),
    }),
    operation({
      method: 'PUT',
      path: item,
      summary: `Replace a ${kind}`,
      input: writing.extend({ name: z.string(), object: z.unknown() }),
      body: 'object',
      accepts: documents,
      guard: accessTo(kind, 'update'),
      async handle(_, input, access) {
        const draft = await decodedBody(kind, input.object);
        return write(access, 'update', input, () => ({ draft }));
      },
    }),
    operation({
      method: 'PATCH',
      path: item,
      summary: `Patch or apply a ${kind}`,
      input: patching,
      body: 'patch',
      accepts: Object.values(PATCH_TYPES),
      guard: accessTo(kind, 'update'),
      handle: (_, input, access) => patch(access, input),
    }),
    operation({
      method: 'DELETE',
      path: item,
      summary: `Delete a ${kind}, once its finalizers are done`,
      input: deleting,
      guard: accessTo(kind, 'delete'),
      handle: (_, input, access) => remove(access, input),
    }),
  ];
}

export const KUBE_OPERATIONS = [...DISCOVERY_OPERATIONS, ...KINDS.flatMap(operationsOf)];

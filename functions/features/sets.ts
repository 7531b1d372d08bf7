import { z } from 'zod';
import { currentPosition } from '../../core/apps/requests/changes.ts';
import { type ApplicationSet, applicationSetSpecSchema, projectOfSet } from '../../core/base/model/application-set.ts';
import { parseLabelSelector } from '../../core/base/model/selector.ts';
import { type Caller, protectedSet } from '../../core/control/access/caller.ts';
import { metadataSchema } from '../../core/control/admission/validate.ts';
import type { ControlObject } from '../../core/control/objects/item.ts';
import { mapPages, objectPages } from '../../core/control/objects/pages.ts';
import { previewApps } from '../../core/features/sets/preview.ts';
import { removalsOfSet } from '../../core/features/sets/removals.ts';
import { checkedSet, createSet, deleteSet, dryRunSet, type WrittenSet } from '../../core/features/sets/requests.ts';
import { byName, Listing } from '../http/listing.ts';
import { type Call, filtered, type Guard, operation } from '../http/operation.ts';
import { flag, many, text } from '../http/parameters.ts';
import { may, oneSet, onSet, RESOURCE } from '../rest/set-guard.ts';
import { watchInput, watchObjects } from '../rest/watch.ts';

const SETS = '/api/v1/applicationsets';
const setSchema = z.looseObject({
  metadata: metadataSchema.extend({ namespace: text }),
  spec: applicationSetSpecSchema,
});
type Written = z.infer<typeof setSchema>;

/** Generators read with the project's credentials, so a preview needs the same permission as the set itself. */
const creating = <Input>(setOf: (input: Input) => Written): Guard<Input, WrittenSet> => ({
  permission: { resource: RESOURCE, action: 'create' },
  async check(call, input) {
    const [caller, { config }, written] = [await call.caller(), call, setOf(input)];
    const { uid, resourceVersion, namespace = config.controlNamespace, ...metadata } = written.metadata;
    const draft = { ...written, metadata: { ...metadata, namespace } };
    caller.require(RESOURCE, 'create', protectedSet(draft, config.controlNamespace));
    return checkedSet(call, draft);
  },
});

const filterSchema = z.object({ projects: many(z.string()), selector: text, appsetNamespace: text });

function showing(
  call: Call,
  caller: Caller,
  { projects, selector = '', appsetNamespace }: z.infer<typeof filterSchema>,
) {
  const selects = parseLabelSelector(selector);
  return (object: ControlObject) => {
    const set = object as ApplicationSet;
    return (
      (appsetNamespace ?? set.metadata.namespace) === set.metadata.namespace &&
      (projects.length === 0 || projects.includes(projectOfSet(set.spec) ?? '')) &&
      selects(set.metadata.labels) &&
      may(call, caller, 'get', set)
    );
  };
}

function treeOf({ metadata: { name, namespace, uid }, status }: ApplicationSet) {
  const parentRefs = [{ group: 'argoproj.io', version: 'v1alpha1', kind: 'ApplicationSet', namespace, name, uid }];
  return { nodes: (status?.resources ?? []).map(({ status: _, ...app }) => ({ ...app, parentRefs })) };
}

const creation = z.object({ applicationset: setSchema, upsert: flag, dryRun: flag });
const preview = z.object({ applicationSet: setSchema });

export const APPLICATION_SET_OPERATIONS = [
  operation({
    method: 'GET',
    path: SETS,
    summary: 'List ApplicationSets',
    input: filterSchema,
    guard: filtered(RESOURCE),
    async handle(call, filter, caller) {
      const shows = showing(call, caller, filter);
      const metadata = { resourceVersion: String(currentPosition()) };
      const sets = mapPages(objectPages(call.runtime, 'ApplicationSet'), (page) =>
        page.map(({ object }) => object).filter(shows),
      );
      return new Listing(byName(sets), () => ({ metadata }));
    },
  }),
  operation({
    method: 'GET',
    path: '/api/v1/stream/applicationsets',
    summary: 'Stream changes to ApplicationSets',
    input: filterSchema.extend({ ...watchInput, name: text, appSetNamespace: text }),
    guard: filtered(RESOURCE),
    // Argo CD spells the namespace's parameter differently on this one route.
    handle(call, { name, appSetNamespace, appsetNamespace = appSetNamespace, ...input }, caller) {
      const only = name ? { name, namespace: appsetNamespace ?? call.config.controlNamespace } : undefined;
      const shows = showing(call, caller, { ...input, appsetNamespace });
      return watchObjects(call, input, { kind: 'ApplicationSet', field: 'applicationSet', only, shows });
    },
  }),
  operation({
    method: 'POST',
    path: SETS,
    summary: 'Create an ApplicationSet or, in a dry run, list the applications that it would have',
    input: creation,
    body: 'applicationset',
    guard: creating(({ applicationset }: z.infer<typeof creation>) => applicationset),
    handle: (call, { applicationset, upsert, dryRun }, draft) =>
      dryRun ? dryRunSet(call, draft) : createSet(call, draft, { read: applicationset.metadata, upsert }),
  }),
  operation({
    method: 'POST',
    path: `${SETS}/generate`,
    summary: 'Show the applications that an ApplicationSet would generate',
    input: preview,
    guard: creating(({ applicationSet }: z.infer<typeof preview>) => applicationSet),
    async handle({ runtime, config, deadline, audit }, _, draft) {
      audit.reason = 'dry run';
      return { applications: await previewApps(runtime, config, draft, deadline) };
    },
  }),
  operation({
    method: 'GET',
    path: `${SETS}/{name}`,
    summary: 'Get an ApplicationSet',
    input: oneSet,
    guard: onSet('get'),
    handle: async (_call, _input, set) => set,
  }),
  operation({
    method: 'GET',
    path: `${SETS}/{name}/resource-tree`,
    summary: "List an ApplicationSet's applications as a tree",
    input: oneSet,
    guard: onSet('get'),
    handle: async (_call, _input, set) => treeOf(set),
  }),
  operation({
    method: 'GET',
    path: `${SETS}/{name}/removals`,
    summary: 'List what deleting or resuming an ApplicationSet would do to its applications',
    input: oneSet.extend({ action: z.enum(['delete', 'resume']).default('delete') }),
    guard: onSet('get'),
    handle: async ({ runtime, config }, { action }, set) => ({
      items: await removalsOfSet(runtime, config, set, action),
    }),
  }),
  operation({
    method: 'DELETE',
    path: `${SETS}/{name}`,
    summary: 'Delete an ApplicationSet and its applications',
    input: oneSet,
    guard: onSet('delete'),
    handle: ({ runtime }, _, set) => deleteSet(runtime, set).then(() => ({})),
  }),
];

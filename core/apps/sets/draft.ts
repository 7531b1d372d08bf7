import { dig, isObject, sameJson } from '../../base/json.ts';
import { type Application, ARGO_API, REFRESH } from '../../base/model/application.ts';
import type { ApplicationSet } from '../../base/model/application-set.ts';
import type { ObjectMeta, OwnerReference } from '../../base/model/resource.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import { BY_ANNOTATION, PAUSED_BY, pausesOf, withPauses } from '../../control/pause/pauses.ts';
import { hasPause, PAUSED } from '../../control/pause/reason.ts';
import { type Path, pointerPath, withoutPaths } from '../../engine/diff/fields.ts';
import type { PlannedApp } from './plan.ts';
import type { Rules } from './rules.ts';

type Owner = Pick<ApplicationSet, 'metadata'>;
type Texts = Record<string, string>;

/** Requests to the app, and notes that others keep on it. A template that set one would fight whoever removes it. */
const OTHERS_ANNOTATIONS = [
  REFRESH,
  'argocd.argoproj.io/hydrate',
  ON_APP.deletionApproved.key,
  'notified.notifications.argoproj.io',
];
const OTHERS_FINALIZER = /^((pre|post)-delete-finalizer\.argocd\.argoproj\.io|driftless\/)/;

/** Repeats the reason of a pause that the template gave, which tells it from a person's. */
const TEMPLATE_PAUSE = 'driftless/paused-by-template';

/** Stands for the owner reference in an export, since Kubernetes deletes an object whose owner's uid it doesn't know. */
export const OF_SET = 'driftless/application-set';

const namesSet = (set: Owner) => (reference: OwnerReference) =>
  reference.kind === 'ApplicationSet' && reference.name === set.metadata.name;

// The write path doesn't look into owner references, so a user may have stored anything there.
export const ownersOf = ({ ownerReferences }: ObjectMeta): OwnerReference[] =>
  Array.isArray(ownerReferences) ? ownerReferences : [];

export const isOwnedBy = (set: Owner, app: Application): boolean =>
  ownersOf(app.metadata).some((reference) => namesSet(set)(reference) && reference.uid === set.metadata.uid);

/** An app that was imported or restored names its set, but with a uid that the set no longer has. */
export const isAdoptable = (set: Owner, app: Application, planned: PlannedApp): boolean =>
  (ownersOf(app.metadata).some(namesSet(set)) || app.metadata.annotations?.[OF_SET] === set.metadata.name) &&
  app.spec.project === planned.spec.project;

export const released = (set: Owner, app: Application): Application => {
  const others = ownersOf(app.metadata).filter((reference) => !namesSet(set)(reference));
  return { ...app, metadata: { ...app.metadata, ownerReferences: others.length > 0 ? others : undefined } };
};

export const withoutSets = (app: Application): Application => ({
  ...app,
  metadata: {
    ...app.metadata,
    ownerReferences: ownersOf(app.metadata).filter(({ kind }) => kind !== 'ApplicationSet'),
  },
});

export function owned(set: Owner, app: Application): Application {
  const { name, uid } = set.metadata;
  const reference = {
    apiVersion: ARGO_API,
    kind: 'ApplicationSet',
    name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  const ownerReferences = [...ownersOf(released(set, app).metadata), reference];
  return { ...app, metadata: { ...app.metadata, ownerReferences } };
}

/** The app as the set wants it: the planned one, with all that the live one is allowed to keep. */
export async function draftOf(planned: PlannedApp, live: Application | undefined, rules: Rules): Promise<PlannedApp> {
  const { name, labels, annotations = {}, finalizers = [] } = planned.metadata;
  const before: ObjectMeta = live?.metadata ?? {};
  const own = Object.entries(annotations).filter(([key]) => !OTHERS_ANNOTATIONS.includes(key));
  const kept = [
    ...finalizers.filter((finalizer) => !OTHERS_FINALIZER.test(finalizer)),
    ...(before.finalizers ?? []).filter((finalizer) => OTHERS_FINALIZER.test(finalizer)),
  ];
  const wanted = {
    metadata: {
      name,
      labels: keeping(labels, before.labels, rules.preserved.labels),
      annotations: keeping(withPause(Object.fromEntries(own), before), before.annotations, [
        ...OTHERS_ANNOTATIONS,
        ...rules.preserved.annotations,
      ]),
      finalizers: sameJson(kept.toSorted(), before.finalizers?.toSorted()) ? before.finalizers : unlessEmpty(kept),
    },
    spec: planned.spec,
  };
  const { metadata, spec = planned.spec } = live ? await withIgnoredKept(wanted, managedPart(live), rules) : wanted;
  const { syncPolicy } = spec;
  // In a rollout only the set starts syncs.
  const held = rules.steps &&
    syncPolicy?.automated && { syncPolicy: { ...syncPolicy, automated: { ...syncPolicy.automated, enabled: false } } };
  return managedPart({ metadata: { ...metadata, name }, spec: { ...spec, ...held, project: planned.spec.project } });
}

/** A template may pause and resume its apps, but never ends a pause that somebody else began. */
function withPause(planned: Texts, live: ObjectMeta): Texts {
  const { [TEMPLATE_PAUSE]: _, [PAUSED_BY]: __, ...annotations } = planned;
  const marked = live.annotations?.[TEMPLATE_PAUSE];
  const others = pausesOf({ metadata: live }).filter(({ by, reason }) => by !== BY_ANNOTATION || reason !== marked);
  const reason = hasPause({ metadata: { annotations } }) ? annotations[PAUSED] : undefined;
  if (reason === undefined || others.some(({ by }) => by === BY_ANNOTATION))
    return others.length > 0 ? withPauses(annotations, others) : annotations;
  return { ...withPauses(annotations, [...others, { by: BY_ANNOTATION, reason }]), [TEMPLATE_PAUSE]: reason };
}

export const managedPart = ({ metadata: { name, labels, annotations, finalizers }, spec }: PlannedApp): PlannedApp => ({
  metadata: { name, labels, annotations, finalizers },
  spec,
});

const unlessEmpty = <T extends object>(value: T): T | undefined => (Object.keys(value).length > 0 ? value : undefined);

const keeping = (planned: Texts | undefined, live: Texts = {}, keys: string[]): Texts | undefined =>
  unlessEmpty({ ...planned, ...Object.fromEntries(Object.entries(live).filter(([key]) => keys.includes(key))) });

async function withIgnoredKept(wanted: PlannedApp, live: PlannedApp, { ignored }: Rules): Promise<PlannedApp> {
  const applying = ignored.filter(({ name }) => !name || name === wanted.metadata.name);
  if (applying.length === 0 || sameJson(wanted, live)) return wanted;
  const documents = [live, wanted];
  const pointers = applying.flatMap(({ jsonPointers = [] }) => jsonPointers);
  const paths = documents.map((document): Path[] =>
    pointers.map((pointer) => pointerPath(pointer, document)).filter((path) => path !== undefined),
  );
  for (const expression of applying.flatMap(({ jqPathExpressions = [] }) => jqPathExpressions)) {
    const { jqPaths } = await import('../../base/script/jq.ts');
    for (const [index, found] of (await jqPaths(expression, documents)).entries()) paths[index]?.push(...found);
  }
  const [from, to] = documents.map((document, index) => withoutPaths(document, paths[index] ?? []));
  return changed(live, from, to) as PlannedApp;
}

/** `live`, changed as `from` differs from `to`. A list that differs at all is replaced whole, as in Argo CD. */
function changed(live: unknown, from: unknown, to: unknown): unknown {
  if (sameJson(from, to)) return live;
  if (!isObject(live) || !isObject(from) || !(isObject(to) || to === undefined)) return to;
  const entries = Object.keys({ ...live, ...to })
    .map((key) => [key, changed(dig(live, key), dig(from, key), dig(to, key))])
    .filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : to;
}

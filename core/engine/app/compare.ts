import pLimit from 'p-limit';
import { hasCode } from '../../base/errors.ts';
import { droppedAt } from '../../base/model/dropped.ts';
import { isHook } from '../../base/model/hooks.ts';
import { describe, type KubeObject, keyOf, type ResourceRef } from '../../base/model/resource.ts';
import type { Condition, SyncStatus } from '../../base/model/status.ts';
import { redact } from '../../base/redact.ts';
import { type Difference, fingerprint } from '../diff/compare.ts';
import type { Resource } from '../diff/prepare.ts';
import { isPrunableBy, ownerOf } from '../diff/tracking.ts';
import { type Assessment, assessHealth } from '../health/assess.ts';
import type { SyncContext } from './context.ts';
import { mayTouch } from './context.ts';
import { applyCopy, readCopy } from './copies.ts';
import { findDifference } from './difference.ts';
import { namespacesInUse } from './namespaces.ts';
import type { Prepared } from './prepare.ts';
import { masking, secretsOf } from './secrets.ts';
import { ignoreRulesOf } from './write-options.ts';

/** One object that Git wants, or that the app has in its cluster, or both. */
export interface Compared {
  ref: ResourceRef;
  /** Absent for an object that Git doesn't want. */
  resource?: Resource;
  live?: KubeObject;
  hook: boolean;
  /** A hook has none. */
  status?: SyncStatus;
  forbidden?: true;
  difference?: Difference;
  /** Present for a stored object that has, or should have, a copy in the cluster. */
  copy?: { live: KubeObject | undefined };
  health?: Assessment;
}

export interface Comparison {
  entries: Compared[];
  conditions: Condition[];
  /** False if the manifests couldn't be had, so that nothing is known to be extra. */
  complete: boolean;
  /** Keys of the app's Namespaces that Git doesn't name, but that are in use and so aren't extra. */
  inUse: string[];
  /** What must be masked wherever these objects are shown. It is gone from the messages here already. */
  secrets: string[];
}

export const isBlocking = ({ type }: Condition): boolean => type === 'ComparisonError' || type === 'InvalidSpecError';

/** Compares the manifests, if there are any, and the inventory with what is live. It throws if it can't read. */
export const compare = (context: SyncContext, prepared: Prepared | undefined): Promise<Comparison> =>
  masking(secretsOf(context, prepared?.resources ?? []), () => compareAll(context, prepared));

async function compareAll(context: SyncContext, prepared: Prepared | undefined): Promise<Comparison> {
  const { app, inventory, live } = context;
  const named = (prepared?.resources ?? []).filter(({ ref, hook }) => ref.name || !hook);
  const wanted = new Set(named.map(({ ref }) => keyOf(ref)));
  const allowed = (ref: ResourceRef) => mayTouch(context, ref);
  const others = inventory.entries.map(({ ref }) => ref).filter((ref) => !wanted.has(keyOf(ref)) && allowed(ref));
  await live.load([...named.map(({ ref }) => ref).filter(allowed), ...others]);

  const conditions = [...(prepared?.conditions ?? [])];
  const desired = await pLimit(16).map(named, async (resource) =>
    withCopy(context, await compareResource(context, resource, conditions)),
  );
  const needed = namespacesInUse(app.spec, prepared?.resources ?? []);
  const inUse = others.filter((ref) => needed.has(keyOf(ref)) && live.get(ref)).map(keyOf);
  const extras = others.flatMap((ref): Compared[] => {
    const object = live.get(ref);
    if (!object || needed.has(keyOf(ref)) || !isPrunableBy(object, context.name, context.tracking)) return [];
    const hook = isHook(object);
    return [{ ref, live: object, hook, status: hook ? undefined : prepared ? 'OutOfSync' : 'Unknown' }];
  });
  const entries = [...desired.filter((entry) => entry.live || !entry.hook), ...extras];
  const secrets = secretsOf(
    context,
    prepared?.resources ?? [],
    entries.map((entry) => entry.live),
  );
  for (const entry of entries) {
    entry.health = entry.live && (await assessHealth(entry.live, context.settings));
    if (entry.health?.message) entry.health.message = redact(entry.health.message, secrets);
    if (entry.health?.scriptFailed && !entry.hook) {
      conditions.push({
        type: 'ComparisonError',
        message: `health check of ${describe(entry.ref)} failed: ${entry.health.message}`,
      });
    }
  }
  return { entries, conditions, complete: prepared !== undefined, inUse, secrets };
}

async function compareResource(context: SyncContext, resource: Resource, conditions: Condition[]): Promise<Compared> {
  const { ref, hook } = resource;
  if (context.rules.refuse(ref)) return { ref, resource, hook, status: 'Unknown', forbidden: true };
  const live = context.live.get(ref);
  if (hook) return { ref, resource, live, hook };
  const entry = { ref, resource, live, hook, status: 'OutOfSync' } as const;
  if (!live || !resource.served || (droppedAt(live) && context.rules.isStored(ref))) return entry;

  const owner = ownerOf(live, context.tracking);
  if (owner && owner !== context.name) {
    conditions.push({
      type: 'SharedResourceWarning',
      message: `${ref.kind}/${ref.name} is part of applications ${context.name} and ${owner}`,
    });
  }
  const rules = ignoreRulesOf(context, ref);
  if (context.synced.get(keyOf(ref)) === fingerprint(rules, resource, live)) return { ...entry, status: 'Synced' };

  const finding = await findDifference(context, resource, live, context.target.apply).catch(async (error) => {
    // The fallback writes the whole object, so even its dry run conflicts with a change that has just been made.
    if (!hasCode(error, 'Aborted')) throw error;
    context.live.forget([ref]);
    const moved = await context.live.fetch(ref);
    return moved && findDifference(context, resource, moved, context.target.apply);
  });
  const current = context.live.get(ref);
  if (!finding || !current) return { ...entry, live: current };
  const { difference, isSynced, refusal } = finding;
  if (!isSynced && refusal) {
    const message = `The dry run of ${describe(ref)} was refused: ${refusal.message}`;
    conditions.push({ type: 'DryRunWarning', message });
  }
  if (!isSynced) return { ...entry, live: current, difference };
  // What was found without the server's word is not remembered.
  if (!refusal) context.synced.set(keyOf(ref), fingerprint(rules, resource, current));
  return { ...entry, live: current, status: 'Synced' };
}

/** A stored object that the cluster needs too is Synced only if its copy is. The difference shown is then the copy's. */
async function withCopy(context: SyncContext, entry: Compared): Promise<Compared> {
  const { copies, inventory } = context;
  const { ref, resource, status } = entry;
  if (!copies || !resource || entry.forbidden || !(resource.copied || copies.isCopied(ref))) return entry;
  const live = await readCopy(copies, ref);
  if (live && copies.isOwn(live)) inventory.enter(ref, { copied: true });
  const copy = { live };
  if (status !== 'Synced') return { ...entry, copy };
  if (!live) return { ...entry, copy, status: 'OutOfSync' };
  const { difference, isSynced } = await findDifference(context, resource, live, (...write) =>
    applyCopy(copies, ...write),
  );
  return isSynced ? { ...entry, copy } : { ...entry, copy, difference, status: 'OutOfSync' };
}

import pLimit from 'p-limit';
import type { RenderFields } from '../../apps/repos/desired.ts';
import { repoPrefix } from '../../apps/repos/item.ts';
import { type Signals, TOPICS } from '../../apps/sets/topics.ts';
import { dig, isObject } from '../../base/json.ts';
import { type Application, appOfInstance, sourcesOf } from '../../base/model/application.ts';
import { type ApplicationSet, projectOfSet } from '../../base/model/application-set.ts';
import { replicatedFrom } from '../../base/model/replica.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import { type Protected, protectedApp, protectedSet } from '../../control/access/caller.ts';
import type { Config } from '../../control/objects/config.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import { objectPages } from '../../control/objects/pages.ts';
import { type Found, STORED } from '../../control/objects/read.ts';
import { ownerOf, type Tracking, trackingOf } from '../../engine/diff/tracking.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Input, Tracked } from '../../sources/render/contract.ts';
import { trackedOf } from '../../sources/render/origins.ts';
import { appsNear, claimedBy, relativesOf } from './candidates.ts';
import { isSameRepository } from './change.ts';
import { type Guarded, type Subject, subjectKey } from './state.ts';

/** A stored app or set, and what it reads from the previewed repository. */
export interface Reader {
  object: KubeObject;
  resource: Guarded;
  target: Protected;
  /** Absent for a set whose apps may be in any project. */
  project: string | undefined;
  follows: Tracked[];
  /** A set's generators may read the repository by a URL that is a template. */
  mayFollow?: boolean;
  /** What an app's render read, if that was of its present spec and succeeded. */
  inputs?: Input[];
}

/** A set's status lists its apps, so together they would be as large as the fleet. */
async function setsWithoutStatus(runtime: Runtime): Promise<Found[]> {
  const pages = objectPages(runtime, 'ApplicationSet', { attributes: [...STORED, 'follows'] });
  return (await Array.fromAsync(pages)).flat();
}

/** The apps and sets that read the repository, with their owners and all that they own. Others may be among them. */
export async function listReaders(
  runtime: Runtime,
  config: Config,
  repoURL: string,
  { tidy = false } = {},
): Promise<Reader[]> {
  const [apps, sets] = await Promise.all([appsNear(runtime, repoURL, tidy), setsWithoutStatus(runtime)]);
  const isHere = (tracked: Tracked) => tracked.type === 'git' && isSameRepository(tracked.repoURL, repoURL);

  async function ofApp({ object, item, record }: Found): Promise<Reader> {
    const app = object as Application;
    const desired = await runtime.encryption.decrypt(item, (item as RenderFields).desired);
    const isCurrent =
      record?.generation === app.metadata.generation && record?.rendered?.digest === item.desired?.digest;
    const read = (desired?.inputs ?? []).filter(({ tracked }) => isHere(tracked));
    return {
      object,
      resource: 'applications',
      target: protectedApp(app, config.controlNamespace),
      project: app.spec.project,
      follows: [...sourcesOf(app.spec).map(trackedOf).filter(isHere), ...read.map(({ tracked }) => tracked)],
      inputs: desired && !desired.error && isCurrent ? read : undefined,
    };
  }

  function ofSet({ object, item }: Found): Reader {
    const set = object as ApplicationSet;
    const generated = gitGenerators(set.spec.generators);
    const isWoken =
      (item as ObjectItem & Signals).follows?.some((topic) => [TOPICS.anyPush, repoPrefix(repoURL)].includes(topic)) ??
      true;
    return {
      object,
      resource: 'applicationsets',
      target: protectedSet(set, config.controlNamespace),
      project: projectOfSet(set.spec),
      follows: generated.filter(isHere),
      mayFollow: isWoken && generated.some(({ repoURL, targetRevision }) => (repoURL + targetRevision).includes('{{')),
    };
  }

  const read = (all: Found[]) =>
    pLimit(16).map(all, (one) => (one.object.kind === 'Application' ? ofApp(one) : ofSet(one)));
  const near = [...apps, ...sets].filter(isOwn);
  const readers = await read(near);
  const roots = near.filter((_, index) => readers[index]?.follows.length || readers[index]?.mayFollow);
  const tracking = trackingOf((await config.settings()).main);
  const owners = ({ object }: Found) => [ownerOfSubject(object, tracking, config.controlNamespace) ?? []].flat();
  const kin = await relativesOf(runtime, near, roots, [owners, (one) => claimedBy(runtime, one)]);
  const order = ({ object: { kind, metadata } }: Reader) => `${kind} ${metadata.name} ${metadata.namespace}`;
  return [...readers, ...(await read(kin.filter(isOwn)))].sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

/** An autonomous cluster's apps are only shown here. */
const isOwn = ({ object }: Found) => object.kind !== 'Application' || replicatedFrom(object) === undefined;

function gitGenerators(generators: unknown): Tracked[] {
  return (Array.isArray(generators) ? generators : []).flatMap((generator): Tracked[] => {
    const git = dig(generator, 'git');
    if (isObject(git)) return [{ type: 'git', repoURL: `${git.repoURL}`, targetRevision: `${git.revision ?? ''}` }];
    return ['matrix', 'merge'].flatMap((kind) => gitGenerators(dig(generator, kind, 'generators')));
  });
}

/** The set or the parent app that a stored object says it belongs to. */
function ownerOfSubject(object: KubeObject, tracking: Tracking, controlNamespace: string): Subject | undefined {
  const { ownerReferences, namespace = '' } = object.metadata;
  const set = Array.isArray(ownerReferences) && ownerReferences.find((owner) => owner?.kind === 'ApplicationSet');
  if (set) return { kind: 'ApplicationSet', namespace, name: set.name };
  const parent = ownerOf(object, tracking);
  return parent ? { kind: 'Application', ...appOfInstance(parent, controlNamespace) } : undefined;
}

export function ownerKey(object: KubeObject, tracking: Tracking, controlNamespace: string): string | undefined {
  const owner = ownerOfSubject(object, tracking, controlNamespace);
  return owner && subjectKey(owner);
}

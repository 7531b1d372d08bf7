import { digestOf, sameJson } from '../../base/json.ts';
import { type ApplicationSpec, instanceName, projectOf } from '../../base/model/application.ts';
import type { KubeObject, ResourceId } from '../../base/model/resource.ts';
import type { Source, SourceType } from '../../base/model/source.ts';
import { ON_APP } from '../../base/settings/annotations.ts';
import type { HeadRef } from '../../control/objects/item.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import type { Input, RenderRequest } from '../../sources/render/contract.ts';
import type { Decrypted } from '../../sources/sops/decrypted.ts';

/**
 * For each source, the revision to deploy in place of the one that it points at, or '' to leave it free. With no
 * entries at all, nothing is to be deployed.
 */
export type Held = string[];

export const NOTHING_PROMOTED = 'no revision has been promoted to this application yet';

/** What `reconcile` asks of `render`. */
export interface RenderOrder {
  request: RenderRequest;
  /** Revisions must have been resolved at or after this time. */
  notBefore: number;
  /** Recent times for which it has been placed. By clocks that disagree, a later request may have an earlier one. */
  askedAt?: number[];
  /** Render even if no input has changed, and use no cache. */
  hard?: boolean;
  /** The project's, one of which must have signed each source. */
  signatureKeys?: string[];
  held?: Held;
  /** Other sources or revisions, which an operation needs. */
  pinned?: { id: string; sources: Source[] };
}

/** The manifests of one render. */
export interface Snapshot {
  manifests: KubeObject[];
  /** Indexes of the manifests that hold vault placeholders. */
  vaulted: number[];
  decrypted?: Decrypted;
  /** Fingerprints of the keys that signed its revisions. Absent if they weren't verified. */
  signers?: string[];
}

/** The same manifests are the same release, whoever has signed them since and whichever key opened them. */
export const releaseDigest = ({ signers, decrypted, ...content }: Snapshot): string => digestOf(content);

/** When an app's manifests last changed, or its render began to fail. */
export interface ManifestChange {
  /** The commit is known to have existed by then. */
  at: number;
  /** The revisions that moved. There are none if the app's spec did. */
  revisions: string[];
}

/** What `render` says of its latest render. It is kept apart from the manifests, which change less often. */
export interface Desired {
  requestId: string;
  /** The order's `notBefore` that this satisfies. */
  served: number;
  resolvedAt: number;
  revisions: string[];
  inputs: Input[];
  /** For each source, where its latest checked revision is kept. */
  heads: HeadRef[];
  /** The repositories that the app is subscribed to. */
  repos: string[];
  /** A digest of the cluster's capabilities, if they may have mattered. */
  capabilities?: string;
  /** A digest of the project's SOPS keys, if they mattered. */
  sopsKeys?: string;
  sourceTypes: SourceType[];
  warnings: string[];
  /** If this is set, the item's manifests are those of an earlier render, and must not be synced. */
  error?: string;
  /** Since when a fault that may pass has lasted. */
  failingSince?: number;
  changed?: ManifestChange;
  /** The order's `held` that this satisfies, and the `releaseDigest` of its manifests. */
  held?: { revisions: Held; digest?: string; ahead: Ahead };
}

/** What a render found, apart from its manifests. */
export type Outcome = Omit<Desired, 'requestId' | 'served' | 'heads' | 'repos' | 'held'>;

/** The render of an app that is held, at the revisions that its sources point at. */
export interface Ahead extends Outcome {
  digest?: string;
  named?: ResourceId[];
}

/** The app is held, and has nothing to deploy yet. Its `error` is no fault. */
export const awaitsRevision = ({ held, error }: Desired): boolean => held !== undefined && error === NOTHING_PROMOTED;

/** Whether an app that is held at `revisions` would deploy something else if it weren't. */
export const differsAhead = ({ held, revisions: rendered }: Desired, revisions: Held = []): boolean =>
  held !== undefined &&
  sameJson(held.revisions, revisions) &&
  !sameJson(held.ahead.revisions, rendered) &&
  (held.ahead.digest !== held.digest || held.digest === undefined);

export type Fetched = { id: string } & ({ snapshot: Snapshot; revisions: string[] } | { error: string });

/** The attributes of an app's item that the two functions talk through. */
export interface RenderFields {
  /** A digest of the app's uid, its request and the settings that affect rendering. */
  requestId?: string;
  order?: Encrypted<RenderOrder>;
  desired?: Encrypted<Desired>;
  manifests?: Encrypted<Snapshot>;
  fetched?: Encrypted<Fetched>;
}

export function renderRequestFor(
  {
    metadata,
    spec,
  }: { metadata: { name: string; namespace: string; annotations?: Record<string, string> }; spec: ApplicationSpec },
  sources: Source[],
  controlNamespace: string,
): RenderRequest {
  const { name, namespace } = metadata;
  const app = {
    name,
    namespace,
    instanceName: instanceName({ name, namespace }, controlNamespace),
    project: projectOf(spec),
  };
  const generatePaths = ON_APP.generatePaths.of({ metadata });
  return { app, destinationNamespace: spec.destination.namespace ?? '', sources, generatePaths };
}

/** The sources at the given revisions. An empty revision leaves its source as it is. */
export const atRevisions = (sources: Source[], revisions: (string | undefined)[]): Source[] =>
  sources.map((source, index) => (revisions[index] ? { ...source, targetRevision: revisions[index] } : source));

/** Some of a snapshot's manifests, so that a fault in the others doesn't stand in their way. */
export function selected(
  { manifests, vaulted, decrypted, signers }: Snapshot,
  wanted: (manifest: KubeObject) => boolean,
): Snapshot {
  const kept = [...manifests.entries()].filter(([, manifest]) => wanted(manifest));
  const places = kept.flatMap(([index], at) => (decrypted?.places[index] ? [[at, decrypted.places[index]]] : []));
  return {
    decrypted: decrypted && places.length > 0 ? { ...decrypted, places: Object.fromEntries(places) } : undefined,
    manifests: kept.map(([, manifest]) => manifest),
    vaulted: kept.flatMap(([index], at) => (vaulted.includes(index) ? at : [])),
    signers,
  };
}

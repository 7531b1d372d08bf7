import type { ResourceRef } from '../../base/model/resource.ts';
import type { Source } from '../../base/model/source.ts';
import type { FailedSync, OperationState } from '../../base/model/status.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import type { Memory } from '../../engine/app/context.ts';
import type { LastSync } from '../../engine/sync/auto.ts';
import type { Outline } from '../../engine/sync/outline.ts';
import type { Progress } from '../../engine/sync/progress.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import type { ManifestChange, RenderFields, Snapshot } from '../repos/desired.ts';
import type { DeletionHold } from '../safety/brake.ts';
import type { RollbackState } from '../safety/rollback.ts';
import type { Awaited } from '../safety/waiters.ts';
import type { LiveEntry } from './live-snapshot.ts';
import type { Watched } from './watched.ts';

/** Enough to reach an app's objects without the app. */
export interface Place {
  /** The name of the cluster's Secret, and its address. */
  cluster?: string;
  server?: string;
  isAlias: boolean;
  namespace: string;
  impersonate?: string;
}

/** An operation that is under way. */
export interface Run {
  requestId: string;
  /** What it deploys. From when this is set, the manifests are in the item's `syncing`. */
  origin?: {
    sources: Source[];
    revisions: string[];
    /** The digest of the manifests, if they were the app's latest and not another revision's. */
    latest?: string;
  };
  /** A digest of the manifests, which unlike `origin.latest` outlasts a rotation of the keys. */
  manifests?: string;
  /** The app's own policy started it. */
  byPolicy?: true;
  /** Since when its prunes have waited for other apps to see the commit. */
  unknownSince?: number;
  /** What the last real sync set, which a dry run must go on showing. */
  namespaceMetadata?: NonNullable<OperationState['syncResult']>['managedNamespaceMetadata'];
  /** Absent until an attempt has been planned. */
  progress?: Progress;
  retryAt?: number;
  /** The digest of the manifests that failed, while a retry with `refresh` has no origin. */
  tried?: string;
  /** Time spent in this attempt. The clock stands still while `since` is absent. */
  clock: { spent: number; since?: number };
  /** Why the attempt is being ended, and what follows it. */
  stop?: { message: string; cause: 'terminated' | 'timed-out' | 'replaced' | 'invalid' | 'rolled-back' | 'declined' };
  /** It restores the last Healthy release, while Git's manifests have this digest. */
  restores?: { insteadOf?: string };
  /** The brake on deletion holds its prunes. */
  braked?: true;
  /** Why the attempt before failed. */
  failure?: string;
  /** What it last waited for. */
  waitingFor?: string;
  /** When something last moved. */
  movedAt: number;
}

/** A field that self-heal has reverted. */
export interface Conflict {
  ref: ResourceRef;
  pointer: string;
  manager: string;
  reverts: number;
  lastAt: number;
  /** The app's generation. A change of its spec may have ended the conflict. */
  generation: number | undefined;
}

/** Prunes that a sync had to leave for later. */
export interface Deferred {
  /** By the object's key. */
  reasons: Record<string, string>;
  since: number;
  /** The change that dropped the first of them. */
  change: ManifestChange;
  lookAt: number;
}

/** What the reconciler remembers of an app, and users don't see. */
export interface AppState extends Memory {
  uid: string;
  /** Where the inventory's objects are. */
  place?: Place;
  /** Hooks that may still hold the finalizer, where the app no longer deploys. */
  stranded?: { place: Place; refs: ResourceRef[] }[];
  /** How far a deletion has come. */
  deletion?: {
    searched?: true;
    skipsHooks?: true;
    /** It was handed an object after it had waited for the other apps. */
    hasInherited?: true;
    done: string[];
    failures?: number;
    retryAt?: number;
  };
  /** The sets that have been told that another has the app now. */
  toldSets?: string[];
  /** A digest of the kinds and namespaces that `watch` was last told of, on a cluster that is watched by namespace. */
  toldWatch?: string;
  /** How many deletions have been taken back. The delete hooks of each are its own. */
  takenBack?: number;
  run?: Run;
  /** What the timeline needs of the attempt that ended last. */
  outline?: Outline & { requestId: string };
  last?: LastSync;
  /** The latest failed syncs before the one in `status.operationState`. */
  failures?: FailedSync[];
  deferred?: Deferred;
  /** The time in the names of the latest hooks, in seconds. */
  hookSeconds?: number;
  fights?: Conflict[];
  rollback?: RollbackState;
  deletionHold?: DeletionHold;
  /** Since when a dependency has been at another commit, and when that is next looked into. */
  lag?: { since: number; lookAt: number };
  orphans?: { count: number; countedAt: number };
  /** Since when steps have been ending in a fault that may pass. */
  failingSince?: number;
  /** A digest of what the parent app was last woken for. */
  told?: string;
}

export interface AppItem extends ObjectItem, Awaited, Omit<RenderFields, 'desired'> {
  desired?: RenderFields['desired'];
  state?: Encrypted<AppState>;
  /** The manifests of the current or last operation. */
  syncing?: Encrypted<Snapshot>;
  /** The manifests of `state.rollback.good`. Being named here keeps their blob from collection. */
  good?: Encrypted<Snapshot>;
  /** What the app's gate remembers. */
  gate?: Encrypted<unknown>;
  /** The lists that the app is on. */
  projectRoster?: string;
  placeRoster?: string;
  sourceRosters?: string[];
  live?: Encrypted<LiveEntry[]>;
  /** Entries that replace those of `live`, which a few busy objects would otherwise have stored again and again. */
  liveChanges?: Encrypted<LiveEntry[]>;
  watched?: Encrypted<Watched>;
  /** The name of the destination cluster's Secret. */
  cluster?: string;
  project?: string;
  /** The app is invalid, and any change of the configuration may cure it. */
  blocked?: true;
  /** Objects, as JSON references, that `watch` has seen with this app's tracking id. */
  found?: Set<string>;
  /** The `watchedId` of each object that has been seen to differ from `watched`. */
  moved?: Set<string>;
}

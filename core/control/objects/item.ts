import type { StoredMeta } from '../../base/model/application.ts';
import type { KubeObject } from '../../base/model/resource.ts';
import type { ApplicationStatus, OperationPhase } from '../../base/model/status.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import type { WorkItem } from '../../platform/store/lease.ts';

export type ControlObject = KubeObject & { metadata: StoredMeta };

/** One app's part in settings that several may write. */
export interface Share {
  /** The shape of the manifest that it last applied. */
  shape: unknown;
  /** A merge patch of the metadata, which makes the object that app's. */
  marks: Record<'annotations' | 'labels', Record<string, string | null>>;
}

/** By the sort key of each app. */
export type Shares = Record<string, Share>;

/** A control object, without its status, and what the write path remembers about it. */
export interface Stored {
  object: ControlObject;
  /** The shape of the manifest that an app last applied, which says what its next apply may remove. */
  applied?: unknown;
  /** The same for each app that has applied shared settings. It counts only while `applied` is set. */
  shares?: Shares;
  /** The same for each field manager that has used server-side apply under `/kube`. */
  managers?: Record<string, unknown>;
  /** Identifies the latest operation. It outlives `object.operation`. */
  request?: { id: string; at: number; terminate?: true };
  /** When a refresh was last asked for. */
  refreshAt?: number;
}

/** Where a source's latest checked revision is kept. */
export interface HeadRef {
  repo: string;
  track: string;
}

/** How many of an app's syncs have ended in one way. */
export interface SyncCount {
  phase: OperationPhase;
  dryRun: boolean;
  count: number;
}

/** An app's status, and what it was computed from. */
export interface StatusRecord {
  status: ApplicationStatus;
  /** The request that `status.operationState` belongs to. */
  requestId?: string;
  generation?: number;
  syncs?: SyncCount[];
  /** The last `refreshAt` that has been served. */
  refreshedAt?: number;
  rendered?: { digest: string; resolvedAt: number; heads: HeadRef[] };
  /** A digest of what the app's gate has to tell the apps that wait for it. */
  gateNews?: string;
}

/** The item of a control object. One with no `object` has been deleted, and waits for its last step. */
export interface ObjectItem extends WorkItem {
  uid?: string;
  /** The resourceVersion, which the object and its status both move. */
  version: number;
  /** Counts changes of `object` alone, so that writers of the object and of the status don't get in each other's way. */
  edits: number;
  /** The version that the latest edit of the spec, labels, annotations or finalizers made. */
  editedVersion?: number;
  /** When `version` last moved. */
  versionedAt?: number;
  object?: Encrypted<Stored>;
  /** The app or set that wrote this object, to be woken when it changes. */
  owner?: string;
  /** Those that wrote an app before. One of them may still want it, or come to want it again. */
  formerOwners?: Set<string>;
  status?: Encrypted<StatusRecord>;
  desired?: { digest: string };
}

// What a stage has run, and for how long. The stage writes this itself, in one write with the status that it is about.
// It has one clock, which runs only while the stage is Synced and Healthy, and which moves only when the stage is looked
// at. So a proof never rests on time that nobody saw, and one ledger serves later stages with any soak.
import { sameJson } from '../../base/json.ts';

/** Why a soak was stopped. The first three are the revision's own doing, and it gets no second soak. */
export type Stop = 'degraded' | 'failed' | 'rolled-back' | 'replaced';

/** Revisions that the stage has been compared with. */
export interface Entry {
  revisions: string[];
  /** Stands for the manifests and where they go. Neighbours that have the same share one soak. */
  release: string;
  seenAt: number;
  /** A sync that ran this release's hooks has succeeded. */
  hooksPassed?: true;
  /** The clock when the stage was first Synced and Healthy with this release. */
  from?: number;
  stop?: { clock: number; cause: Stop };
}

export interface Ledger {
  /** Oldest first. */
  entries: Entry[];
  /** How many milliseconds the stage had been Synced and Healthy for in all, by `at`. */
  clock: number;
  at: number;
  /** Why the clock stands still, to follow the stage's name. */
  hindrance?: string;
}

/** One look at a stage. */
export interface Sighting {
  /** The cluster was read between these two times. */
  began: number;
  ended: number;
  /** How far ahead of this look's clock that of a later one may be. */
  skewMs?: number;
  /** Absent if the stage could not be compared. */
  target?: { revisions: string[]; release: string; hasHooks: boolean };
  /** Why it isn't Synced and Healthy. */
  hindrance?: string;
  isDegraded?: boolean;
  /** A sync that has ended since the last look. */
  synced?: { release: string | undefined; failed: boolean; ranHooks: boolean };
  /** The release that an automatic rollback has given up. */
  givenUp?: string;
}

export const EMPTY_LEDGER: Ledger = { entries: [], clock: 0, at: 0, hindrance: 'has not been compared yet' };

const MAX_ENTRIES = 100;
const ALWAYS_KEPT = 20;
const HOOKS_PENDING = 'has yet to pass its PostSync hooks, which takes a sync';

export function recorded(before: Ledger, sighting: Sighting): Ledger {
  const { began, ended, skewMs = 0, target, isDegraded, synced, givenUp } = sighting;
  const hasFailed = isDegraded || synced?.failed;
  // A failure began at some time since the last look, so none of that time counts.
  const counts = !before.hindrance && target && !hasFailed;
  const clock = before.clock + (counts ? Math.max(0, began - before.at) : 0);
  const entries = structuredClone(before.entries);
  const stop = (some: Entry[], cause: Stop) => {
    for (const entry of some) entry.stop ??= { clock, cause };
  };
  const begun = (some: Entry[]) => some.filter(({ from }) => from !== undefined);
  const after = (release: string) => entries.slice(entries.findLastIndex((entry) => entry.release === release) + 1);

  if (target) {
    const { revisions, release } = target;
    const [last, alike] = [entries.at(-1), entries.findLast((entry) => entry.release === release)];
    if (last?.release !== release) {
      // A successor's health says nothing of this release: it may be the very fix for what the soak would have shown.
      stop(begun(entries), 'replaced');
      entries.push({ revisions, release, seenAt: ended, hooksPassed: alike?.hooksPassed });
    } else if (!sameJson(last.revisions, revisions)) entries.push({ ...last, revisions, seenAt: ended });
  }
  const current = currentOf(entries);
  if (givenUp)
    stop(
      entries.filter(({ release }) => release === givenUp),
      'rolled-back',
    );
  if (synced?.release) {
    stop(begun(after(synced.release)), 'rolled-back');
    for (const entry of entries.filter(({ release }) => release === synced.release))
      entry.hooksPassed = synced.failed ? undefined : synced.ranHooks || entry.hooksPassed;
  }
  if (hasFailed) stop(begun(current), isDegraded ? 'degraded' : 'failed');

  const awaitsHooks = target?.hasHooks && !current[0]?.hooksPassed;
  const hindrance = target ? (sighting.hindrance ?? (awaitsHooks ? HOOKS_PENDING : undefined)) : "can't be compared";
  const starting = hindrance ? [] : current.filter((one) => !one.stop && one.from === undefined);
  for (const entry of starting) entry.from = clock;
  // A release may have been synced at any moment of this look, so its soak counts from the end.
  const runsOn = counts && !hindrance && starting.length === 0;
  const at = Math.max(before.at, runsOn ? began : ended + skewMs);
  return { entries: thinned(entries, ended), clock, at, hindrance };
}

/** The entries of the release that the stage has now. */
function currentOf(entries: Entry[]): Entry[] {
  const release = entries.at(-1)?.release;
  return entries.slice(entries.findLastIndex((entry) => entry.release !== release) + 1);
}

/** Dropping the oldest would soon lose every proof in a busy repository, so entries grow sparser with age instead. */
function thinned(entries: Entry[], now: number): Entry[] {
  if (entries.length <= MAX_ENTRIES) return entries;
  const worth = entries.slice(0, -ALWAYS_KEPT).map(({ from, seenAt }, index) => {
    const [older, newer] = [entries[index - 1]?.seenAt ?? 0, entries[index + 1]?.seenAt ?? now];
    return from === undefined ? 0 : (newer - older) / Math.max(1, now - seenAt);
  });
  return entries.toSpliced(worth.indexOf(Math.min(...worth)), 1);
}

export type Proof =
  | { is: 'proven' | 'unseen' | Stop }
  | { is: 'pending'; hindrance: string }
  /** `until` is when the soak will end, if the clock is running. */
  | { is: 'soaking'; until?: number; hindrance?: string };

const FINAL: Proof['is'][] = ['proven', 'degraded', 'failed', 'rolled-back'];

/** What the ledger says of the revisions that `matches` picks. A stage may have had them more than once. */
export function proofIn(ledger: Ledger, matches: (revisions: string[]) => boolean, soakMs: number): Proof {
  const { entries, clock, at, hindrance } = ledger;
  const current = currentOf(entries);
  const proofs = entries
    .filter(({ revisions }) => matches(revisions))
    .map((entry): Proof => {
      const { from, stop } = entry;
      const left = from === undefined ? Infinity : soakMs - ((stop?.clock ?? clock) - from);
      if (left <= 0) return { is: 'proven' };
      if (stop) return { is: stop.cause };
      if (from !== undefined) return hindrance ? { is: 'soaking', hindrance } : { is: 'soaking', until: at + left };
      return current.includes(entry) && hindrance ? { is: 'pending', hindrance } : { is: 'replaced' };
    });
  return (
    proofs.find(({ is }) => FINAL.includes(is)) ??
    proofs.find(({ is }) => is === 'soaking') ??
    proofs.at(-1) ?? { is: 'unseen' }
  );
}

import pLimit from 'p-limit';
import { droppedAt } from '../../../base/model/dropped.ts';
import { HOOK_MARK, isHook, waveOf } from '../../../base/model/hooks.ts';
import type { Propagation } from '../../../base/model/resource.ts';
import { annotation, describe, holdsData, isNamespace, type KubeObject, refOf } from '../../../base/model/resource.ts';
import { DELETION_APPROVED, isDeletionApproved } from '../../../base/model/sync-options.ts';
import { mayTouch } from '../../../engine/app/context.ts';
import { decideDeletion, goesLast, type Review } from '../../../engine/deletion/decide.ts';
import { ownerOf } from '../../../engine/diff/tracking.ts';
import { handOver } from '../../../engine/sync/hand-over.ts';
import { onLatest } from '../../../engine/sync/hooks.ts';
import { neighboursAtCommit } from '../../deletion/commit.ts';
import { Neighbours } from '../../deletion/neighbours.ts';
import { reviewDeletions } from '../../deletion/review.ts';
import type { Reviewer } from '../../deletion/reviewer.ts';
import { adoptUnlisted } from '../compare/adopt.ts';
import { isStale, type Step } from '../context.ts';
import type { DeletionProgress, Pending } from './progress.ts';
import { reviewerIn } from './reviewer.ts';

type Part = 'resources' | 'Namespaces' | 'configuration';

/** The deletion of an app's objects, for the length of one step. */
export class Cascade {
  readonly #step: Step;
  readonly #propagation: Propagation;
  readonly #reviewer: Reviewer;
  readonly #progress: DeletionProgress;
  #neighbours: Neighbours | undefined;
  #hasAdopted = false;

  constructor(step: Step, propagation: Propagation, progress: DeletionProgress) {
    this.#progress = progress;
    this.#step = step;
    this.#propagation = propagation;
    this.#reviewer = reviewerIn(step);
  }

  /** Gives other apps what they want, before any hook can wipe it, and settles whether the hooks are to run at all. */
  async handOver(): Promise<Pending | undefined> {
    const { record } = this.#step;
    const { status, state } = record;
    const { name, tracking } = this.#reviewer.deleter;
    const objects = (await this.#doomed()).filter((live) => !isHook(live));
    const neighbours = objects.length > 0 ? await this.#awaitOthers(objects) : undefined;
    if (neighbours && !(neighbours instanceof Neighbours)) return neighbours;
    this.#neighbours = neighbours;
    const review = neighbours && (await reviewDeletions(this.#reviewer, 'cascade', objects, neighbours));
    const inherited = objects.filter((live) => review && 'handOver' in review(live));

    // An heir that has synced first has taken its objects already.
    const taken = (await this.#objects()).filter((live) => !isHook(live) && (ownerOf(live, tracking) ?? name) !== name);
    const passedOn = [...inherited, ...taken];
    const livesOn = passedOn.length > 0 && (inherited.length === objects.length || passedOn.map(refOf).some(holdsData));
    const wasDeployed = objects.length > 0 || status.history?.length || (state.last && !state.last.failure);
    // Delete hooks undo a release, so they must run neither without one nor on one that goes on under another name.
    if (livesOn || !wasDeployed) this.#progress.deletion.skipsHooks = true;
    if (review) await this.#carryOut(inherited, review);
    return undefined;
  }

  /** Deletes the highest wave that is left of a part, and the next once that is gone. */
  async remove(part: Part): Promise<Pending | undefined> {
    const step = this.#step;
    const { deleter } = this.#reviewer;
    const partOf = (live: KubeObject): Part =>
      isNamespace(refOf(live)) ? 'Namespaces' : goesLast(refOf(live), deleter) ? 'configuration' : 'resources';
    const staying = new Set<string | undefined>();
    for (;;) {
      const doomed = (await this.#doomed()).filter(({ metadata }) => !staying.has(metadata.uid));
      const unconfirmed = this.#confirmation(doomed, (live) => decideDeletion('cascade', live, deleter));
      if (unconfirmed) return unconfirmed;
      const left = doomed.filter((live) => partOf(live) === part);
      const top = left.reduce((highest, live) => Math.max(highest, waveOf(live)), -Infinity);
      const wave = part === 'configuration' ? left : left.filter((live) => waveOf(live) === top);
      const fresh = wave.filter(({ metadata }) => !metadata.deletionTimestamp);
      // A project's own finalizer may be waiting for this very app.
      if (fresh.length === 0)
        return part === 'configuration'
          ? undefined
          : wave[0] && { waitingFor: `deletion of ${describe(refOf(wave[0]))}` };

      if (this.#progress.deletion.hasInherited) {
        const seen = await this.#awaitOthers(doomed);
        if (!(seen instanceof Neighbours)) return seen;
        this.#neighbours = seen;
        this.#progress.deletion.hasInherited = undefined;
      }
      // Who uses a Namespace or a project changes as the app's children go.
      if (!this.#neighbours || part !== 'resources') this.#neighbours = await Neighbours.read(step.runtime);
      const review = await reviewDeletions(this.#reviewer, 'cascade', fresh, this.#neighbours);
      const [awaited] = fresh.map((live) => review(live)).filter((decision) => 'wait' in decision);
      const pending = awaited ? { waitingFor: awaited.wait } : this.#confirmation(fresh, review);
      if (pending) return pending;
      if (Date.now() > step.deadline - 30_000 || (await isStale(step)))
        return { waitingFor: 'the remaining resources', until: Date.now() };
      if (part === 'configuration') return this.#removeConfiguration(fresh, review);
      for (const live of fresh) if ('keep' in review(live)) staying.add(live.metadata.uid);
      await this.#carryOut(fresh, review);
    }
  }

  /** In one go, as the app may be deleting the very project or cluster that its next step would need. */
  async #removeConfiguration(objects: KubeObject[], review: Review): Promise<undefined> {
    await this.#progress.save();
    const { projects = [], others = [] } = Object.groupBy(objects, ({ kind }) =>
      kind === 'AppProject' ? 'projects' : 'others',
    );
    for (const some of [others, projects]) await this.#carryOut(some, review);
  }

  /** The app's live objects that nothing on themselves keeps. Its delete hooks have policies of their own. */
  async #doomed(): Promise<KubeObject[]> {
    const { deleter } = this.#reviewer;
    return (await this.#objects())
      .filter((live) => !annotation(live, HOOK_MARK)?.startsWith(deleter.uid))
      .filter((live) => 'delete' in decideDeletion('cascade', live, deleter));
  }

  async #objects(): Promise<KubeObject[]> {
    const step = this.#step;
    const { inventory } = step.engine;
    const { deletion, updates } = this.#progress;
    // Another app may have handed something over since the last step.
    if (!this.#hasAdopted) updates.push(await adoptUnlisted(step, [], !deletion.searched));
    if (!this.#hasAdopted && step.record.item.found && deletion.done.length > 0) deletion.hasInherited = true;
    this.#hasAdopted = true;
    deletion.searched = true;
    const refs = inventory.entries.map(({ ref }) => ref).filter((ref) => mayTouch(step.engine, ref));
    await step.engine.live.load(refs);
    return refs.flatMap((ref) => step.engine.live.get(ref) ?? []);
  }

  #confirmation(objects: KubeObject[], review: Review): Pending | undefined {
    const unconfirmed = this.#isApproved() ? undefined : objects.find((live) => 'needsApproval' in review(live));
    return (
      unconfirmed && { waitingFor: `confirmation that ${describe(refOf(unconfirmed))} may be deleted`, forPerson: true }
    );
  }

  #isApproved(): boolean {
    const { app } = this.#step.record;
    return isDeletionApproved(app, app.metadata.deletionTimestamp ?? '');
  }

  async #carryOut(objects: KubeObject[], review: Review): Promise<void> {
    const step = this.#step;
    await pLimit(16).map(objects.map(refOf), (ref) =>
      onLatest(step.engine, ref, async (live) => {
        const decision = live && review(live);
        if (!live || !decision) return;
        if ('handOver' in decision) await handOver(step.engine, live, decision.handOver);
        if ('delete' in decision && (!decision.needsApproval || this.#isApproved()))
          await step.engine.target.remove(live, this.#propagation);
        step.engine.live.forget([ref]);
      }),
    );
  }

  /** An app that Git has dropped waits as a prune does. Further commits may have come since its owner decided. */
  async #awaitOthers(objects: KubeObject[]): Promise<Neighbours | Pending> {
    const at = droppedAt(this.#step.record.app);
    const change = at ? { at, revisions: [] } : undefined;
    const seen = await neighboursAtCommit(this.#reviewer, { doomed: objects.map(refOf), change });
    if (seen instanceof Neighbours) return seen;
    if (!seen.lasting) return { waitingFor: `the other applications: ${seen.reason}` };
    if (this.#isApproved()) return Neighbours.read(this.#step.runtime);
    const override = `The annotation ${DELETION_APPROVED}, with the present time, deletes it regardless`;
    return { waitingFor: `the other applications: ${seen.reason}. ${override}`, isFault: true };
  }
}

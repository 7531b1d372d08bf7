import { backoff } from '../../base/backoff.ts';
import type { UserError } from '../../base/errors.ts';
import { digestOf } from '../../base/json.ts';
import { withLogFields } from '../../base/log.ts';
import { configFor } from '../../control/objects/config.ts';
import { surelyAfter } from '../../platform/runtime/clock.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import { combine, equals } from '../../platform/store/expression.ts';
import { due, type Lease, type WorkItem } from '../../platform/store/lease.ts';
import type { Input, Tracked } from '../../sources/render/contract.ts';
import { trackedOf } from '../../sources/render/origins.ts';
import { accessFor, sourcesOfRuntime } from './access.ts';
import type { Desired, Fetched, Outcome, RenderFields } from './desired.ts';
import { renderHeld } from './held.ts';
import { headOf, type RepoItem, repoKey, type Track, trackId } from './item.ts';
import { type Checked, type Job, type Result, resultOf, revalidate } from './job.ts';
import { signaturePolicy, signersOf } from './signatures.ts';
import { withSopsKeys } from './sops.ts';
import { subscribe, unsubscribe } from './subscriptions.ts';

type Item = WorkItem & RenderFields;

const MAX_RETRY_MS = 3 * 60_000;

/** Serves an app's render order, and wakes the app if that gave anything new. */
export const renderApplication = (
  runtime: Runtime,
  lease: Lease<Item>,
  deadline: number,
  fault?: UserError,
): Promise<Ending> => serveOrder(runtime, lease, deadline, { fault });

export const renderAfterCheck = (
  runtime: Runtime,
  lease: Lease<Item>,
  deadline: number,
  checked: Checked,
): Promise<Ending> => serveOrder(runtime, lease, deadline, { checked });

async function serveOrder(
  runtime: Runtime,
  lease: Lease<Item>,
  deadline: number,
  given: Pick<Job, 'fault' | 'checked'>,
): Promise<Ending> {
  const { encryption } = runtime;
  const { item } = lease;
  const { requestId } = item;
  const [order, stored, config] = await Promise.all([
    encryption.decrypt(item, item.order),
    encryption.decrypt(item, item.desired),
    given.checked?.config ?? configFor(runtime, item),
  ]);
  if (!order || !requestId) return {};

  const access = withSopsKeys(config, await accessFor(config, order.request.app.project));
  const job = {
    runtime,
    config,
    order,
    access,
    verify: (await signaturePolicy(config, order.signatureKeys))?.verify,
    ...given,
    signal: AbortSignal.timeout(Math.max(1, deadline - Date.now() - 10_000)),
  };
  const previous = stored?.requestId === requestId ? stored : undefined;
  const { latest, snapshot, ...result } = await withLogFields({ app: item.sk }, () => renderOrdered(job, previous));

  // A source that didn't resolve is followed too, so that the app is rendered when its branch appears.
  const sources = order.request.sources.map(trackedOf);
  const unread = sources
    .map((tracked, index): Input => ({ tracked, revision: latest.revisions[index] ?? '' }))
    .filter(({ tracked }) => !latest.inputs.some((input) => trackId(input.tracked) === trackId(tracked)));
  const inputs = [...latest.inputs, ...unread];
  const byRepo = Map.groupBy(inputs, ({ tracked }) => headOf(tracked, access).repo);
  const subscriber = { app: item.sk, requestId, fence: item.renderFence ?? 0 };
  for (const [repo, read] of byRepo) {
    await subscribe(runtime, repo, subscriber, {
      project: access.project,
      inputs: read,
      failed: result.error || latest.error ? true : undefined,
    });
  }
  for (const repo of stored?.repos ?? []) if (!byRepo.has(repo)) await unsubscribe(runtime, repo, item.sk);

  const manifests = snapshot ? await encryption.encrypt(item, 'desired', snapshot, item.manifests) : item.manifests;
  const isChanged = manifests !== item.manifests || result.error !== stored?.error;
  const moved = result.revisions.filter((revision) => revision && !stored?.revisions.includes(revision));
  const desired: Desired = {
    ...result,
    changed: isChanged ? { at: Date.now(), revisions: moved } : stored?.changed,
    requestId,
    served: order.notBefore,
    heads: sources.map((tracked) => headOf(tracked, access)),
    repos: [...byRepo.keys()],
  };
  const encryptedValues = {
    desired: await encryption.encrypt(item, 'desired', desired, item.desired),
    manifests,
    fetched: await fetchPinned(job, item),
  };
  const set = Object.fromEntries(
    Object.entries(encryptedValues).filter(
      ([name, encrypted]) => encrypted !== item[name as keyof typeof encryptedValues],
    ),
  );
  const isNews = Object.keys(set).length > 0;
  const change = combine({ set, when: [equals('requestId', requestId)] }, isNews ? due('reconcile') : undefined);
  const failingSince = result.failingSince ?? latest.failingSince;
  const nextDueAt = failingSince && backoff(failingSince - 4000, MAX_RETRY_MS);
  return {
    change,
    nextDueAt,
    onSaved: () => runtime.queues.send('reconcile', isNews ? [{ message: item }] : []),
    // The app has changed or gone meanwhile.
    async onConflict() {
      for (const repo of byRepo.keys()) await unsubscribe(runtime, repo, item.sk, requestId);
      return { nextDueAt: Date.now() };
    },
  };
}

/** What the app is to deploy, and with `latest` what it is to be subscribed to. They differ only for an app that is held. */
async function renderOrdered(
  job: Job,
  previous: Desired | undefined,
): Promise<Result & Pick<Desired, 'held'> & { latest: Outcome }> {
  const { held } = job.order;
  if (!held) {
    const latest = await renderLatest(job, previous?.held ? undefined : previous);
    return { ...latest, latest };
  }
  const ahead = await renderLatest(job, previous?.held && { ...previous.held.ahead, served: previous.served });
  return renderHeld(job, held, ahead, previous);
}

async function renderLatest(job: Job, previous: (Outcome & Pick<Desired, 'served'>) | undefined): Promise<Result> {
  const { runtime, order, access, signal, verify } = job;
  const isAsked = !previous || previous.served < order.notBefore;
  // Never older than the last render's revisions, or an app could step back to a commit that it has left.
  const notBefore = surelyAfter(runtime, Math.max(order.notBefore, previous?.resolvedAt ?? 0));
  const capabilities = digestOf(order.request.capabilities);
  const failure = (error: string, transient: boolean) =>
    resultOf({ inputs: [], revisions: [], error, transient }, { resolvedAt: Date.now(), capabilities }, previous);
  // The project may have been narrowed since the order was placed.
  if (!order.request.sources.every(({ repoURL }) => access.permits(repoURL)))
    return failure(`the repository is not permitted in project '${access.project}'`, false);
  if (job.fault) return failure(job.fault.message, true);
  // Whatever the clocks say, the order was placed before this moment.
  const fresh = { notBefore: isAsked ? Math.min(notBefore, Date.now()) : Date.now(), signal };
  const resolve = (tracked: Tracked) => sourcesOfRuntime(runtime).resolve(tracked, access, fresh);
  const kept = previous && isAsked && !order.hard ? await revalidate(job, previous, resolve) : undefined;
  if (kept) return kept;

  const times: number[] = [];
  async function known(tracked: Tracked): Promise<string | undefined> {
    const { repo, track } = headOf(tracked, access);
    const { listed, failingSince } = (isAsked ? undefined : await tracksOf(job, repo))?.[track] ?? {};
    const usable = listed && listed.at >= notBefore && !failingSince ? listed : undefined;
    times.push(usable?.at ?? Infinity);
    return usable?.revision;
  }
  // Where the repository's item has no answer, one that this function has cached won't do either.
  const options = { ...fresh, known, hard: isAsked && order.hard };
  const rendered = await sourcesOfRuntime(runtime).render(order.request, access, { ...options, verify });
  const resolvedAt = Math.min(Date.now(), times.length ? Math.max(...times) : Infinity);
  return resultOf(rendered, { resolvedAt, capabilities }, previous);
}

async function tracksOf({ runtime, checked }: Job, repo: string): Promise<Record<string, Track> | undefined> {
  if (checked?.repo === repo) return checked.tracks;
  const item = await runtime.table.get<RepoItem>(repoKey(repo));
  return (await runtime.encryption.decrypt(repoKey(repo), item?.state))?.tracks;
}

async function fetchPinned(
  { runtime, order, access, signal, fault, verify }: Job,
  item: Item,
): Promise<Item['fetched']> {
  const { pinned, request } = order;
  if (!pinned) return undefined;
  if ((await runtime.encryption.decrypt(item, item.fetched))?.id === pinned.id) return item.fetched;
  if (fault) return runtime.encryption.encrypt<Fetched>(item, 'desired', { id: pinned.id, error: fault.message });
  const rendered = await sourcesOfRuntime(runtime).render({ ...request, sources: pinned.sources }, access, {
    notBefore: Date.now(),
    signal,
    verify,
  });
  const fetched: Fetched =
    'error' in rendered
      ? { id: pinned.id, error: rendered.error }
      : {
          id: pinned.id,
          revisions: rendered.revisions,
          snapshot: {
            manifests: rendered.manifests,
            vaulted: rendered.vaulted,
            decrypted: rendered.decrypted,
            signers: signersOf(rendered.inputs),
          },
        };
  return runtime.encryption.encrypt(item, 'desired', fetched);
}

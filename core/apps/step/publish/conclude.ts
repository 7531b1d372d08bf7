import { backoff } from '../../../base/backoff.ts';
import { digestOf } from '../../../base/json.ts';
import { REFRESH } from '../../../base/model/application.ts';
import { annotation } from '../../../base/model/resource.ts';
import { isDeployed } from '../../../base/model/status.ts';
import { timestamp } from '../../../base/time.ts';
import type { Config } from '../../../control/objects/config.ts';
import { isSetOwner } from '../../../control/objects/owner.ts';
import type { AppView, Update } from '../../item/record.ts';
import { datedConditions } from '../../item/status.ts';
import type { Verdict } from '../context.ts';

const MAX_RETRY_MS = 3 * 60_000;

/** Puts a verdict into the status. `before` is a digest of the status as the step found it. */
export function conclude(config: Config, record: AppView, { conditions, failing }: Verdict, before: string): Update[] {
  const { app, state, status } = record;
  const failingSince = failing || state.stranded ? (state.failingSince ?? Date.now()) : undefined;
  const refresh = conditions || app.metadata.deletionTimestamp ? servedRefresh(record) : undefined;
  const updates = [{ state: { failingSince } }, refresh ?? {}];
  if (!conditions) return updates;
  const next = {
    ...status,
    conditions: datedConditions(status, conditions),
    controllerNamespace: config.controlNamespace,
  };
  // Clients take a sync as finished only once this has passed its end.
  const lags = (status.reconciledAt ?? '') < (status.operationState?.finishedAt ?? '');
  return [
    ...updates,
    { status: refresh || lags || digestOf(next) !== before ? { ...next, reconciledAt: timestamp() } : next },
  ];
}

function servedRefresh({ stored: { refreshAt }, app, facts }: AppView): Update | undefined {
  if (annotation(app, REFRESH) === undefined && (refreshAt ?? 0) <= (facts.refreshedAt ?? 0)) return undefined;
  return {
    facts: { refreshedAt: refreshAt },
    edit(stored) {
      if (stored.refreshAt !== refreshAt) return stored;
      const { [REFRESH]: _, ...rest } = stored.object.metadata.annotations ?? {};
      const metadata = { ...stored.object.metadata, annotations: Object.keys(rest).length ? rest : undefined };
      return { ...stored, object: { ...stored.object, metadata } };
    },
  };
}

/** A digest of what the app's parent or set cares about, if that has changed since it was last woken. */
export function newsForOwner({ item, status, state, stored, facts }: AppView): string | undefined {
  if (!item.owner) return undefined;
  const { sync, health, operationState } = status;
  const forRollout = isSetOwner(item.owner) && [sync?.revision, sync?.revisions, facts.refreshedAt];
  const news = digestOf([
    stored.object,
    facts.generation,
    sync?.status,
    isDeployed(status),
    health?.status,
    operationState?.phase,
    // A sync may begin and end within a step, and the owner may have looked in between.
    stored.request?.id,
    forRollout,
  ]);
  return news === state.told ? undefined : news;
}

/** When the app next needs a step, if nothing wakes it before. */
export function nextStepAt({ state: { failingSince } }: AppView, dueTimes: Verdict['dueTimes']): number | undefined {
  const next = Math.min(
    ...[...dueTimes, failingSince && backoff(failingSince, MAX_RETRY_MS)].map((time) => time ?? Infinity),
  );
  return Number.isFinite(next) ? next : undefined;
}

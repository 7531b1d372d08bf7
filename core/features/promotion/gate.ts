import type { AppRecord, Update } from '../../apps/item/record.ts';
import type { Gate } from '../../apps/step/gate.ts';
import { digestOf, sameJson } from '../../base/json.ts';
import type { Condition, PromotionStatus } from '../../base/model/status.ts';
import { timestamp } from '../../base/time.ts';
import type { Config } from '../../control/objects/config.ts';
import { skewOf } from '../../platform/runtime/clock.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { arrivalOf } from './arrival.ts';
import { PROMOTION_SETTINGS } from './declarations.ts';
import { type GateState, gateStateOf, isPromoted, type StageItem } from './item.ts';
import { EMPTY_LEDGER, recorded } from './ledger.ts';
import { type Outcome, promote } from './promote.ts';
import { sightingOf } from './sighting.ts';
import { originsOf } from './survey.ts';

/** Promotion's part in the step of an app that is promoted to, promoted from, or both. */
export async function openGate(runtime: Runtime, config: Config, record: AppRecord): Promise<Gate> {
  const began = Date.now();
  const item: StageItem = record.item;
  let state = await gateStateOf(runtime, item);
  let outcome: Outcome | undefined;
  let lookAt: number | undefined;
  const saved = (): Update => ({
    values: { gate: state.stage || state.promoted || state.served ? state : undefined },
    facts: { gateNews: state.stage || state.promoted ? newsOf(record, state) : undefined },
  });

  return {
    async hold() {
      outcome = isPromoted(record.app) ? await promote(runtime, config, record, state) : undefined;
      state = outcome?.state ?? { ...state, promoted: undefined, places: undefined };
      return {
        held: outcome && (outcome.revisions ?? []),
        resolveAfter: item.resolveAfter,
        updates: [saved(), { status: { promotion: outcome && statusOf(record, outcome) }, events: outcome?.events }],
      };
    },
    observe(seen) {
      if (item.resolveAfter === undefined) return {};
      const origins = originsOf(record.app);
      const kept = sameJson(state.stage?.origins, origins) ? state.stage : undefined;
      const { sighting, dueAt } = sightingOf(record, seen, { began, noted: kept?.noted, skewMs: skewOf(runtime) });
      const ledger = recorded(kept?.ledger ?? EMPTY_LEDGER, sighting);
      // A sync is noted again until there is an entry to note it on.
      const noted = sighting.target ? (record.state.last?.finishedAt ?? 0) : kept?.noted;
      state = { ...state, stage: { origins, ledger, noted, answered: item.observeAfter } };
      lookAt = dueAt;
      return saved();
    },
    verdict: async () => ({
      updates: [{ status: { arrival: state.stage || state.promoted ? await arrivalOf(runtime, record) : undefined } }],
      conditions: outcome ? conditionsOf(outcome) : [],
      dueTimes: [...(outcome?.dueTimes ?? []), lookAt],
    }),
  };
}

/** All that a later stage waits to see changed. The clock is left out, or each look would wake those. */
function newsOf({ app }: AppRecord, { stage }: GateState): string {
  return digestOf([
    PROMOTION_SETTINGS.from.textOf(app),
    stage?.ledger.entries,
    stage?.ledger.hindrance,
    stage?.answered,
  ]);
}

function statusOf({ app }: AppRecord, { state: { promoted }, survey, revisions, waiting }: Outcome): PromotionStatus {
  return {
    from: PROMOTION_SETTINGS.from.of(app),
    mode: survey.isManual ? 'manual' : 'automatic',
    soakSeconds: survey.soakMs / 1000,
    revisions,
    promotedAt: revisions && promoted?.at ? timestamp(promoted.at) : undefined,
    promotedBy: promoted?.by,
    forced: promoted?.forced,
    waiting: waiting.length > 0 ? waiting : undefined,
  };
}

function conditionsOf({ revisions, waiting, fault }: Outcome): Condition[] {
  // The newest, and the one that is next in line.
  const told = new Set([waiting[0], waiting.find(({ reason }) => reason === 'Approval') ?? waiting.at(-1)]);
  const lines = [
    ...(revisions ? [] : ['Nothing is deployed until a revision has been promoted']),
    ...[...told].flatMap((one) => one?.message ?? []),
  ];
  return [
    ...(fault ? [{ type: 'PromotionError', message: fault } as const] : []),
    ...(lines.length > 0 ? [{ type: 'WaitingForPromotion', message: lines.join('. ') } as const] : []),
  ];
}

// The part of an app's step that decides which revisions it is held at.
import pLimit from 'p-limit';
import type { AppEvent } from '../../apps/item/audit.ts';
import type { AppView } from '../../apps/item/record.ts';
import { type Ahead, differsAhead } from '../../apps/repos/desired.ts';
import { awaitChange, RENEW_MS, standingOf } from '../../apps/safety/waiters.ts';
import { UserError } from '../../base/errors.ts';
import { digestOf, sameJson } from '../../base/json.ts';
import { type Application, projectOf, sourcesOf } from '../../base/model/application.ts';
import type { WaitingRevision } from '../../base/model/status.ts';
import type { Config } from '../../control/objects/config.ts';
import { present } from '../../control/objects/read.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { askAboutRevisions, type PlaceQuestion } from './ask.ts';
import { type Candidate, candidatesIn, unproven, waiting } from './candidates.ts';
import { floorsOf, obstacleTo, type Position, positionOf, provenAmong, questionsFor } from './choice.ts';
import { askStages } from './demands.ts';
import { pinned } from './direction.ts';
import type { GateState, Promoted, StageItem } from './item.ts';
import { lineOf, shortly } from './sources.ts';
import { type Survey, surveyStages } from './survey.ts';

const MAX_LEFT = 5;
const MAX_SHOWN = 10;
const RETRY_MS = 30_000;

export interface Outcome {
  state: GateState;
  survey: Survey;
  /** Absent while nothing may be deployed. */
  revisions: string[] | undefined;
  waiting: WaitingRevision[];
  fault?: string;
  dueTimes: (number | undefined)[];
  events: AppEvent[];
}

export async function promote(runtime: Runtime, config: Config, record: AppView, before: GateState): Promise<Outcome> {
  const { item } = record;
  const app = { ...record.app, status: record.status };
  const [survey, desired] = await Promise.all([
    surveyStages(runtime, config, present(item, record.stored, record.facts)),
    runtime.encryption.decrypt(item, item.desired),
  ]);
  const { stages, soakMs, isManual } = survey;
  const state = await withRequest(runtime, item, app, survey, before);
  const position = positionOf(app, survey, state.promoted);
  // What the app ran when it got the annotation is noted at once, before the status comes to say something else.
  const promoted = { ...state.promoted, pins: position.pins.filter((pin) => pin !== undefined) };
  const outcome = { state: { ...state, promoted }, survey, revisions: position.revisions, waiting: [], events: [] };

  const ahead = desired?.requestId === item.requestId ? desired?.held?.ahead : undefined;
  const candidates = candidatesIn(stages, position.revisions);
  const dueTimes = [
    await askStages(runtime, survey, candidates, ahead),
    await awaitStages(runtime, config, item, survey),
  ];
  if (survey.fault) return { ...outcome, fault: survey.fault, dueTimes };

  const floors = floorsOf(app, stages, position, promoted).slice(0, isManual ? 1 : undefined);
  const proven = provenAmong(stages, candidates, soakMs);
  const placed = await placesFor(runtime, app, questionsFor(app, survey, proven, floors), ahead, state.places);
  if (placed instanceof UserError) {
    const fault = `Can't tell whether revision ${shortly(proven[0]?.revisions ?? [])} is newer: ${placed.message}`;
    return { ...outcome, fault, dueTimes: [...dueTimes, Date.now() + RETRY_MS] };
  }
  const judging = { stages, soakMs, places: placed?.answer ?? [], floors };
  const next = isManual ? undefined : proven.find((candidate) => !obstacleTo(candidate, judging));
  const remaining = next ? candidates.slice(0, candidates.indexOf(next)) : candidates;
  const isDifferent = !next && desired !== undefined && differsAhead(desired, position.revisions);
  const known = remaining.map((candidate) => obstacleTo(candidate, judging) ?? approval(app, candidate));
  const forward = remaining.filter((_, index) => known[index]?.reason !== 'Behind');
  const waits = [...(isDifferent && ahead ? unseen(survey, position, forward, ahead) : []), ...known];
  // An older revision is worth a word only if the branch has gone back to it.
  const shown = waits
    .filter(({ reason }) => reason !== 'Behind' || isDifferent)
    .filter(({ reason }, index) => index === 0 || reason === 'Soak' || reason === 'Approval');
  const common = { survey, dueTimes, waiting: shown.slice(0, MAX_SHOWN) };
  if (!next) return { ...outcome, ...common, state: { ...outcome.state, places: placed } };

  const pins = pinned(sourcesOf(app.spec).map(lineOf), next.revisions, judging.places);
  const reason = `revision ${next.revisions.filter(Boolean).join(', ')}, proven by ${stages.map(({ name }) => name).join(', ')}`;
  return {
    ...common,
    state: { ...state, promoted: { pins, at: Date.now() }, places: undefined },
    revisions: next.revisions,
    events: [{ action: 'promote', outcome: 'allowed', reason }],
  };
}

/** The API has judged a person's request, and recorded it in the audit log. */
async function withRequest(
  { encryption }: Runtime,
  item: StageItem,
  app: Application,
  survey: Survey,
  state: GateState,
): Promise<GateState> {
  const request = await encryption.decrypt(item, item.promotionRequest);
  if (!request || request.uid !== state.uid || request.id === state.served) return state;
  const { id, pins, by, forced, at } = request;
  const position = positionOf(app, survey, state.promoted);
  const had = position.pins.flatMap((pin) => (pin?.revision ? pin : []));
  // Asking for what the app has already changes nothing, and must not hold automation back.
  if (
    sameJson(
      position.revisions,
      pins.map(({ revision }) => revision),
    )
  )
    return { ...state, served: id };
  const left = [...(state.promoted?.left ?? []), ...(had.length > 0 ? [had] : [])].slice(-MAX_LEFT);
  const promoted: Promoted = { pins, by, forced, left, at };
  return { ...state, promoted, served: id };
}

/** Has the app woken when a stage changes. Gives when it needs a step in any case. */
async function awaitStages(runtime: Runtime, config: Config, item: StageItem, { awaited }: Survey): Promise<number> {
  const unchanged = await pLimit(16).map(awaited, async ([id, found]) =>
    awaitChange(runtime, config, item, id, await standingOf(config, found)),
  );
  return Date.now() + (unchanged.every(Boolean) ? RENEW_MS : 0);
}

/** The hosts are asked again only when the question, or the app's branch, has moved. */
async function placesFor(
  runtime: Runtime,
  { spec }: Application,
  questions: PlaceQuestion[] | undefined,
  ahead: Ahead | undefined,
  known: GateState['places'],
): Promise<GateState['places'] | UserError> {
  if (!questions) return undefined;
  const asked = digestOf([questions, ahead?.revisions]);
  if (known?.asked === asked) return known;
  try {
    return { asked, answer: await askAboutRevisions(runtime, 'places', { project: projectOf(spec), questions }) };
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}

/** The end of the app's own branch, while the stages have yet to come to it. */
function unseen({ stages, soakMs }: Survey, { isGated }: Position, candidates: Candidate[], ahead: Ahead) {
  const revisions = isGated.map((gated, index) => (gated && ahead.revisions[index]) || '');
  const isOvertaken = candidates.some((one) => sameJson(one.revisions, revisions) || one.seenAt > ahead.resolvedAt);
  const wait = isOvertaken || !revisions.some(Boolean) ? undefined : unproven(stages, revisions, soakMs);
  return wait ? [wait] : [];
}

const approval = ({ metadata }: Application, { revisions }: Candidate) =>
  waiting(revisions, { reason: 'Approval', message: `is proven, and waits for driftless promote ${metadata.name}` });

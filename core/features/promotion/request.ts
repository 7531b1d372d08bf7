// A person's promotion.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { askSources } from '../../apps/repos/ask.ts';
import { atRevisions } from '../../apps/repos/desired.ts';
import { readApplication } from '../../apps/repos/heads.ts';
import { idOfApp } from '../../apps/requests/applications.ts';
import { chosenRevisions, type RevisionChoice } from '../../apps/requests/operations.ts';
import { exponentialDelay } from '../../base/backoff.ts';
import { hasCode, invalid, messageOf, UserError } from '../../base/errors.ts';
import { sameJson } from '../../base/json.ts';
import { type Application, hasMultipleSources, projectOf, sourcesOf } from '../../base/model/application.ts';
import { revisionsOf } from '../../base/model/status.ts';
import { conflict } from '../../control/admission/write.ts';
import type { Config } from '../../control/objects/config.ts';
import { type Found, findObject } from '../../control/objects/read.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { askAboutRevisions } from './ask.ts';
import { agree, type Candidate, candidatesIn, unproven } from './candidates.ts';
import { floorsOf, obstacleTo, type Position, positionOf, provenAmong, questionsFor } from './choice.ts';
import { PROMOTION_SETTINGS } from './declarations.ts';
import { type Floor, pinned, unfollowed } from './direction.ts';
import { gateStateOf, isPromoted, type PromotionRequest } from './item.ts';
import { lineOf, type Pin, shortly } from './sources.ts';
import { type FoundStage, type Survey, surveyStages } from './survey.ts';

/** How long a caller is kept for the app's step, so that the reply and a sync that follows have the new revision. */
const SERVE_MS = 10_000;

/** The revisions that a request stands for, and why it takes force to promote them, if it does. */
export interface Target {
  pins: Pin[];
  refusal?: string;
}

interface Situation {
  runtime: Runtime;
  app: Application;
  survey: Survey;
  position: Position;
  floors: Floor[];
}

/** Without a revision, that is the newest proven one, unless the app has it or a newer one already. */
export async function targetOf(
  runtime: Runtime,
  config: Config,
  found: Found,
  choice: RevisionChoice,
): Promise<Target> {
  const app = found.object as Application;
  if (!isPromoted(app))
    throw invalid(`application ${app.metadata.name} has no annotation ${PROMOTION_SETTINGS.from.key}`);
  if (app.metadata.deletionTimestamp) throw invalid(`application ${app.metadata.name} is being deleted`);
  const [survey, { promoted }] = await Promise.all([
    surveyStages(runtime, config, found),
    gateStateOf(runtime, found.item),
  ]);
  const position = positionOf(app, survey, promoted);
  const situation = {
    runtime,
    app,
    survey,
    position,
    floors: floorsOf(app, survey.stages, position, promoted).slice(0, 1),
  };
  const named = await namedRevisions(situation, choice);
  return named ? namedTarget(situation, named) : newestTarget(situation);
}

async function namedRevisions({ runtime, app, position: { isGated } }: Situation, choice: RevisionChoice) {
  const sources = sourcesOf(app.spec);
  // Passing over a revision would promote the newest in its place.
  if (choice.revisions?.length && (choice.revision || !hasMultipleSources(app.spec)))
    throw invalid('give either one revision or, for an application with spec.sources, revisions with their positions');
  const origins = new Set(sources.flatMap((source, index) => (isGated[index] ? lineOf(source).origin : [])));
  if (choice.revision && origins.size > 1)
    throw invalid('several sources are promoted, so name each revision with its source position');
  const chosen = choice.revision
    ? isGated.map((gated) => (gated ? choice.revision : ''))
    : chosenRevisions(app, choice);
  const free = chosen.findIndex((revision, index) => revision && !isGated[index]);
  if (free !== -1) throw invalid(`source ${free + 1} is not promoted, as no stage shares it`);
  if (!chosen.some(Boolean)) return undefined;
  const project = projectOf(app.spec);
  const resolving = atRevisions(sources, chosen).map(async (source, index) => {
    if (!chosen[index]) return '';
    const [revision = ''] = await askSources(runtime, 'resolve', { project, sources: [source] });
    // A full commit id or an exact version resolves to itself, whether or not it exists.
    await askSources(runtime, 'metadata', { project, source, revision });
    return revision;
  });
  return Promise.all(resolving).catch((error) => {
    if (!(error instanceof UserError) || hasCode(error, 'Unavailable', 'DeadlineExceeded')) throw error;
    throw invalid(`error resolving the revision: ${messageOf(error)}`);
  });
}

async function place({ runtime, app, survey, floors }: Situation, candidates: Candidate[]) {
  const questions = questionsFor(app, survey, candidates, floors);
  return questions ? askAboutRevisions(runtime, 'places', { project: projectOf(app.spec), questions }) : [];
}

async function newestTarget(situation: Situation): Promise<Target> {
  const { app, survey, position, floors } = situation;
  const { stages, soakMs, fault } = survey;
  if (fault) throw invalid(fault);
  const candidates = candidatesIn(stages, position.revisions);
  const proven = provenAmong(stages, candidates, soakMs);
  const judging = { stages, soakMs, floors, places: await place(situation, proven) };
  const next = proven.find((candidate) => !obstacleTo(candidate, judging));
  if (next) return { pins: pinned(sourcesOf(app.spec).map(lineOf), next.revisions, judging.places) };
  const newest = candidates[0] && obstacleTo(candidates[0], judging);
  if (!newest && position.revisions) return { pins: position.pins.filter((pin) => pin !== undefined) };
  const none = position.revisions ? `no revision newer than ${shortly(position.revisions)}` : 'no revision';
  throw invalid(`${none} is proven yet${newest ? `. ${newest.message}` : ''}`);
}

async function namedTarget(situation: Situation, named: string[]): Promise<Target> {
  const { runtime, app, survey, position } = situation;
  const stages = await Promise.all(survey.stages.map((stage) => withUntouched(runtime, stage)));
  const matching = candidatesIn(stages, undefined).filter(({ revisions }) => agree(revisions, named));
  const others = provenAmong(stages, matching, survey.soakMs)[0]?.revisions ?? position.revisions ?? [];
  const revisions = named.map((revision, index) => revision || (others[index] ?? ''));
  const missing = revisions.findIndex((revision, index) => !revision && position.isGated[index]);
  if (missing !== -1) throw invalid(`source ${missing + 1} needs a revision too`);
  const places = await place(situation, [{ revisions, seenAt: 0 }]);
  return {
    pins: pinned(sourcesOf(app.spec).map(lineOf), revisions, places),
    refusal: survey.fault ?? (unproven(stages, revisions, survey.soakMs) ?? unfollowed(places, revisions))?.message,
  };
}

/** A stage shows a commit that doesn't touch it without having had a step for it, and a person may name that one. */
async function withUntouched(runtime: Runtime, stage: FoundStage): Promise<FoundStage> {
  const { found, ledger } = stage;
  const [app, shown, last] = [
    found.object as Application,
    await readApplication(runtime, found),
    ledger.entries.at(-1),
  ];
  const isSame =
    shown.metadata.resourceVersion === app.metadata.resourceVersion &&
    sameJson(revisionsOf(app.status?.sync), last?.revisions);
  if (!last || !isSame) return stage;
  return {
    ...stage,
    ledger: { ...ledger, entries: [...ledger.entries, { ...last, revisions: revisionsOf(shown.status?.sync) }] },
  };
}

/** Leaves the promotion on the app's item, in the write that makes its step due, and waits a while for that. */
export async function requestPromotion(
  runtime: Runtime,
  { item, object }: Found,
  promotion: Pick<PromotionRequest, 'pins' | 'by' | 'forced'>,
): Promise<Application> {
  const id = idOfApp(object as Application);
  const request = { ...promotion, id: randomUUID(), uid: object.metadata.uid, at: Date.now() };
  const promotionRequest = await runtime.encryption.encrypt<PromotionRequest>(item, 'control', request);
  const missed = await wake(runtime, 'reconcile', [item], () => ({
    set: { promotionRequest },
    when: [equals('uid', request.uid)],
  }));
  if (missed.length > 0) throw conflict(id);
  const until = Date.now() + SERVE_MS;
  for (let waits = 0; ; waits++) {
    await sleep(exponentialDelay(waits, { firstMs: 20, factor: 1.4, maxMs: 1000 }));
    const found = await findObject(runtime, id);
    if (found?.object.metadata.uid !== request.uid) throw conflict(id);
    if (Date.now() > until || (await gateStateOf(runtime, found.item)).served === request.id)
      return readApplication(runtime, found);
  }
}

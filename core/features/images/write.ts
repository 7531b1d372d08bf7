import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { auditApp } from '../../apps/item/audit.ts';
import { backoff } from '../../base/backoff.ts';
import { hasCode, invalid, UserError } from '../../base/errors.ts';
import { digestOf, sameJson } from '../../base/json.ts';
import { type Application, hasMultipleSources, sourcesOf } from '../../base/model/application.ts';
import type { Source } from '../../base/model/source.ts';
import { withValue } from '../../base/yaml/edit.ts';
import { conflict, updateObject } from '../../control/admission/write.ts';
import { type Config, currentConfig } from '../../control/objects/config.ts';
import { appKey, idOfItem } from '../../control/objects/identity.ts';
import { findObject } from '../../control/objects/read.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Ending } from '../../platform/step/contract.ts';
import { type Change, equals } from '../../platform/store/expression.ts';
import type { Lease } from '../../platform/store/lease.ts';
import { type Destination, destinationOf } from './destination.ts';
import type { GitStep, GitUpdate } from './git.ts';
import { versionText } from './image.ts';
import {
  entriesOf,
  type FollowingItem,
  imageKey,
  listOf,
  type Pending,
  type Result,
  type ScanItem,
  type WriterItem,
} from './items.ts';
import { parameterEdits, versionIn } from './parameters.ts';
import { type Plan, planFor, problemOf } from './plan.ts';
import type { Choice } from './survey.ts';
import { describeUpdate, type ImageUpdate, updateOf } from './updates.ts';

/** A pending app, and what the step has found out about it. */
interface Subject {
  item: FollowingItem;
  app: Application;
  work: NonNullable<Plan['work']>;
  /** What its item holds. */
  before: Result;
  result: Required<Result>;
  /** Ends when the last write of its result has. */
  saving?: Promise<unknown>;
  mayPass?: boolean;
}

/** A commit waits this long for the other scans of the same poll. */
const GATHER_MS = 2000;
/** And any change waits this long for those of its apps' scans that are under way. */
const MAX_GATHER_MS = 20_000;
const MAX_RETRY_MS = 3 * 60_000;
/** Each try first looks for those before it, so only the last few can still be on their way. */
const MAX_TRIED = 5;

/** Brings the pending apps of one writer up to date. */
export async function stepWriter(runtime: Runtime, lease: Lease<WriterItem>, deadline: number): Promise<Ending> {
  const { table, encryption } = runtime;
  const { sk, gatheringSince = Date.now(), failingSince = Date.now() } = lease.item;
  const waited = Date.now() - gatheringSince;
  const gather = (ms: number) => ({ change: { set: { gatheringSince } }, nextDueAt: Date.now() + ms });
  if (sk.startsWith('git#') && !lease.item.gatheringSince) return gather(GATHER_MS);

  const [config, pending] = await Promise.all([currentConfig(runtime), entriesOf<Pending>(runtime, listOf(sk))]);
  const subjects = (await pLimit(8).map(pending, (one) => load(runtime, config, sk, one))).filter((one) => !!one);
  const names = new Set(subjects.flatMap(({ work }) => work.images.map(({ scan }) => scan)));
  const scans = (await pLimit(8).map(names, (name) => table.get<ScanItem>(imageKey(name)))).filter((one) => !!one);
  const isScanning = scans.some(({ reconcileDueAt = Infinity }) => reconcileDueAt <= Date.now());
  if (isScanning && waited < MAX_GATHER_MS) return gather(1000);

  const choices = new Map<string, Record<string, Choice> | undefined>();
  for (const scan of scans) choices.set(scan.sk, (await encryption.decrypt(scan, scan.state))?.choices);
  const signal = AbortSignal.timeout(Math.max(1, deadline - Date.now()));
  const step = { runtime, config, signal, guard: () => lease.assertHeld() };
  const toGit = new Map<GitUpdate, Subject>();
  for (const subject of subjects) {
    const updates = updatesOf(subject, choices);
    if (subject.work.rules.git) for (const one of await gitUpdatesOf(step, subject, updates)) toGit.set(one, subject);
    else if (updates.length > 0) await setParameters(step, subject, updates);
  }
  if (toGit.size > 0) await commit(step, toGit);

  await pLimit(8).map(subjects, (subject) => report(runtime, subject));
  const again = new Set(subjects.flatMap(({ item, mayPass }) => (mayPass ? item.sk : [])));
  await pLimit(8).map(pending, (one) => again.has(one.sk) || table.remove(one, [equals('id', one.id)]));
  if (again.size === 0)
    return { remove: true, change: { set: { gatheringSince: undefined, failingSince: undefined } } };
  return {
    change: { set: { gatheringSince: undefined, failingSince } },
    nextDueAt: backoff(failingSince, MAX_RETRY_MS),
  };
}

/** Undefined for an app that has nothing for this writer now. Its own step says when it has. */
async function load(runtime: Runtime, config: Config, writer: string, { sk }: Pending): Promise<Subject | undefined> {
  const found = await findObject(runtime, idOfItem(appKey(sk)));
  // Until a step has judged this spec, the status is about another, and the project may yet refuse the app.
  if (!found || found.record?.generation !== found.object.metadata.generation) return undefined;
  const [item, app]: [FollowingItem, Application] = [found.item, found.object as Application];
  const { work } = (await planFor(config, item, app)) ?? {};
  if (work?.writer !== writer) return undefined;
  const { uid } = app.metadata;
  const stored = await runtime.encryption.decrypt(item, item.imageResult);
  const before = stored?.uid === uid ? stored : { uid, problems: [], written: {}, tried: {} };
  const slots = new Set(work.rules.images.map((rule) => slotOf(work, rule)));
  const inUse = <T>(bySlot: Record<string, T> = {}) =>
    Object.fromEntries(Object.entries(bySlot).filter(([slot]) => slots.has(slot)));
  const result = { uid, problems: [], written: inUse(before.written), tried: inUse(before.tried) };
  return { item, app, work, before, result };
}

const slotOf = ({ rules }: Subject['work'], { name, helm, kustomizeName }: ImageUpdate['rule']) =>
  digestOf([rules.git, name, helm, kustomizeName]);

function updatesOf({ app, work, result }: Subject, choices: Map<string, Record<string, Choice> | undefined>) {
  return work.images.flatMap(({ rule, scan }): ImageUpdate[] => {
    const choice = choices.get(scan)?.[digestOf(rule.query)];
    try {
      if (!choice || rule.query.ignore.includes('*')) return [];
      if ('problem' in choice) throw invalid(choice.problem);
      if (!choice.tag) throw invalid('the registry has no tag that the rules admit');
      const update = updateOf(app, work.rules, rule, choice);
      return update ? [update] : [];
    } catch (error) {
      result.problems.push(`${rule.name}: ${problemOf(error)}`);
      return [];
    }
  });
}

/** Write-back `argocd`. */
async function setParameters({ runtime, config, guard }: GitStep, subject: Subject, updates: ImageUpdate[]) {
  const { app, item, result } = subject;
  const id = idOfItem(item);
  const sources = [...sourcesOf(app.spec)];
  for (const { index, tool, rule, to } of updates) {
    const source = sources[index] as Source;
    sources[index] = parameterEdits(source, tool, rule, to).reduce(withValue, source) as Source;
  }
  const spec = { ...app.spec, ...(hasMultipleSources(app.spec) ? { sources } : { source: sources[0] }) };
  const basis = ({ metadata, spec }: Application) => [metadata.uid, metadata.annotations, metadata.labels, spec];
  const edit = (current: unknown) => {
    if (!sameJson(basis(current as Application), basis(app))) throw conflict(id);
    return { ...(current as Application), spec };
  };
  try {
    await updateObject(runtime, id, edit, { guard });
  } catch (error) {
    if (hasCode(error, 'Aborted', 'NotFound')) subject.mayPass = true;
    else result.problems.push(problemOf(error));
    return;
  }
  for (const update of updates) await audit(runtime, config, app, describeUpdate(update));
}

/** An update's pushes, which are noted on the app's item before they leave. */
function triesOf(runtime: Runtime, subject: Subject, { rule, to }: ImageUpdate): Pick<GitUpdate, 'tried' | 'willTry'> {
  const { item, work, result } = subject;
  const [slot, version] = [slotOf(work, rule), versionText(to)];
  const tried = () => (result.tried[slot]?.version === version ? result.tried[slot].commits : []);
  async function save() {
    const noted = { ...subject.before, tried: structuredClone(result.tried) };
    if (sameJson(noted, subject.before)) return;
    const change = await replacing(runtime, subject, noted);
    if (!(await runtime.table.update(item, change)))
      throw new UserError('Aborted', `${item.sk} changed while the commit was being made`);
    Object.assign(subject, { before: noted, item: { ...item, ...change.set } });
  }
  return {
    tried,
    async willTry(commit) {
      result.tried[slot] = { version, commits: [...tried(), commit].slice(-MAX_TRIED) };
      // An app may have several images in one commit.
      subject.saving = Promise.allSettled([subject.saving]).then(save);
      await subject.saving;
    },
  };
}

async function gitUpdatesOf({ runtime, config }: GitStep, subject: Subject, updates: ImageUpdate[]) {
  const { app, work, result } = subject;
  const { git } = work.rules;
  const isRepeat = ({ rule, to }: ImageUpdate) => result.written[slotOf(work, rule)] === versionText(to);
  // What has gone to another branch is waiting for people.
  if (!git || ((git.head || git.pullRequest) && updates.every(isRepeat))) return [];
  for (const { index, tool, rule } of git.target.kind === 'parameters' ? [] : updates) {
    if (versionIn(sourcesOf(app.spec)[index] as Source, tool, rule)) {
      result.problems.push(`${rule.name}: the app's spec sets it too, which wins over the file`);
    }
  }
  const all: GitUpdate[] = [];
  for (const [index, own] of Map.groupBy(updates, (update) => update.index)) {
    try {
      const destination: Destination = await destinationOf(config, app, index, git);
      for (const update of own)
        all.push({ app, destination, update, isRepeat: isRepeat(update), ...triesOf(runtime, subject, update) });
    } catch (error) {
      result.problems.push(problemOf(error));
    }
  }
  return all;
}

async function commit(step: GitStep, subjects: Map<GitUpdate, Subject>): Promise<void> {
  const { writeToGit } = await import('./git.ts');
  const outcomes = await writeToGit(step, [...subjects.keys()]);
  for (const [one, subject] of subjects) {
    const { app, update } = one;
    const outcome = outcomes.get(one);
    if (outcome?.isIn || outcome?.wasIn) {
      const slot = slotOf(subject.work, update.rule);
      subject.result.written[slot] = versionText(update.to);
      delete subject.result.tried[slot];
    }
    if (outcome?.isIn) {
      if (outcome.where) await audit(step.runtime, step.config, app, `${describeUpdate(update)}, in ${outcome.where}`);
    } else if (outcome) {
      subject.result.problems.push(`${update.rule.name}: ${outcome.problem}`);
      subject.mayPass ||= outcome.mayPass;
    }
  }
}

const audit = (runtime: Runtime, config: Config, app: Application, reason: string) =>
  auditApp(runtime, config, app, { action: 'update-image', outcome: 'allowed', reason });

/** Puts a result in place of the one that the step has read. It holds again if the SDK repeats it. */
async function replacing({ encryption }: Runtime, { item }: Subject, result: Result): Promise<Change> {
  const imageResultId = randomUUID();
  return {
    set: { imageResult: await encryption.encrypt(item, 'control', result), imageResultId },
    when: [{ present: 'pk' }, { either: [item.imageResultId, imageResultId].map((id) => equals('imageResultId', id)) }],
  };
}

/** Leaves the result on the app's item, and has its step show the problems. */
async function report(runtime: Runtime, subject: Subject): Promise<void> {
  const { item, before, result } = subject;
  if (sameJson(before, result)) return;
  const change = await replacing(runtime, subject, result);
  const isSaved = sameJson(before.problems, result.problems)
    ? await runtime.table.update(item, change)
    : (await wake(runtime, 'reconcile', [appKey(item.sk)], () => change)).length === 0;
  if (!isSaved) subject.mayPass = true;
}

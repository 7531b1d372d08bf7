// Write-back `git`.
import pLimit from 'p-limit';
import { repoPrefix } from '../../apps/repos/item.ts';
import { invalid, UserError } from '../../base/errors.ts';
import { digestOf } from '../../base/json.ts';
import { type Application, instanceName, sourcesOf } from '../../base/model/application.ts';
import { credentialsFor } from '../../base/model/repository.ts';
import type { Source } from '../../base/model/source.ts';
import type { Config } from '../../control/objects/config.ts';
import { wake } from '../../platform/queue/wake.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import { commitFiles, fileAt } from '../../sources/git/commit.ts';
import { createGitHosts } from '../../sources/git/hosts.ts';
import type { Repository, Snapshot } from '../../sources/git/repository.ts';
import { http } from '../../sources/hosts/api.ts';
import { routeAsApp } from '../../sources/hosts/github/app.ts';
import { hasPullRequest, openPullRequest } from '../../sources/hosts/proposals.ts';
import { PROVIDERS } from '../../sources/hosts/spec.ts';
import { connectToHost } from '../../sources/hosts/stored.ts';
import type { Destination } from './destination.ts';
import { updatedFile } from './files.ts';
import { authorshipOf, branchFor } from './messages.ts';
import { problemOf } from './plan.ts';
import type { ImageUpdate } from './updates.ts';

export interface GitUpdate {
  app: Application;
  destination: Destination;
  update: ImageUpdate;
  /** It has been put in Git before. */
  isRepeat: boolean;
  /** Commits with it that may have been pushed, by a step that got no answer or did not live to hear it. */
  tried(): string[];
  /** Adds one to those, for good, before it is pushed. */
  willTry(commit: string): Promise<void>;
}

export type Outcome =
  /** `where` is the new commit or pull request. Without one, Git had the update already. */
  | { isIn: true; where?: string }
  /** A problem that `mayPass` is worth another try, even if nothing changes here. */
  | { isIn: false; problem: string; mayPass: boolean; wasIn?: true };

export interface GitStep {
  runtime: Runtime;
  config: Config;
  signal: AbortSignal;
  /** Throws once the step may no longer write. */
  guard(): void;
}

/** The updates that go into one commit. */
interface Batch {
  repository: Repository;
  destination: Destination;
  base: string;
  head: string;
  updates: GitUpdate[];
}

type Outcomes = Map<GitUpdate, Outcome>;

const ATTEMPTS = 5;
/** How far back on a branch a commit is looked for that may have been pushed. */
const HISTORY_DEPTH = 1000;

const failure = (error: unknown): Outcome => ({ isIn: false, problem: problemOf(error), mayPass: true });

/** Makes one commit for each repository, branch and login. One app's fault holds up no other. */
export async function writeToGit(step: GitStep, updates: GitUpdate[]): Promise<Outcomes> {
  const { config } = step;
  const settings = await config.settings();
  // What is fetched here is dropped with the step, since this function's memory is for comparing.
  const open = createGitHosts(http, routeAsApp);
  const startedAt = Date.now();
  const outcomes: Outcomes = new Map();
  const batches = new Map<string, Batch>();

  for (const alike of Map.groupBy(updates, ({ destination }) => destination).values()) {
    const { app, destination } = alike[0] as GitUpdate;
    const { url, access, pullRequest } = destination;
    try {
      const credentials = credentialsFor(url, access);
      const repository = open(url, credentials.data, settings);
      const refs = await repository.refs(startedAt);
      const base =
        (destination.base === 'HEAD' && refs.get('HEAD')?.target?.slice('refs/heads/'.length)) || destination.base;
      if (!refs.has(`refs/heads/${base}`)) throw invalid(`'${base}' is not a branch; name one with git-branch`);
      const instance = instanceName(app.metadata, config.controlNamespace).slice(0, 150);
      const template = pullRequest ? `image-updater-${instance}-{{ slice .SHA256 0 12 }}` : destination.head;
      const head = template
        ? branchFor(
            template,
            alike.map(({ update }) => update),
          )
        : base;
      const key = digestOf([credentials.secrets, url.replace(/(\.git)?\/?$/, ''), base, head]);
      const batch = batches.get(key) ?? { repository, destination, base, head, updates: [] };
      batch.updates.push(...alike);
      batches.set(key, batch);
    } catch (error) {
      for (const one of alike) outcomes.set(one, failure(error));
    }
  }

  for (const batch of batches.values()) {
    const writing = batch.destination.pullRequest
      ? propose(step, batch)
      : commit(step, batch).then((it) => it.outcomes);
    const made = await writing.catch(
      (error: unknown): Outcomes => new Map(batch.updates.map((one) => [one, failure(error)])),
    );
    for (const [one, outcome] of made) outcomes.set(one, outcome);
    if (batch.head === batch.base && made.values().some(({ isIn }) => isIn)) await checkSoon(step, batch.destination);
  }
  return outcomes;
}

/** The updates whose earlier push did arrive, each with its commit. The file can't tell: a person may have reverted it. */
async function arrivedIn(tip: string, { repository, updates }: Batch): Promise<Map<GitUpdate, string>> {
  const unsure = updates.filter((one) => one.tried().length > 0);
  const history = unsure.length > 0 ? await repository.history([tip], HISTORY_DEPTH) : new Map();
  return new Map(unsure.flatMap((one) => one.tried().flatMap((id) => (history.has(id) ? [[one, id] as const] : []))));
}

/** The files of a commit with the updates made in them. */
async function edit(snapshot: Snapshot, { updates, base, head }: Batch, arrived = new Map<GitUpdate, string>()) {
  const files = new Map<string, Buffer>();
  const outcomes: Outcomes = new Map();
  const changing: GitUpdate[] = [];
  const read = async (path: string) => files.get(path) ?? fileAt(snapshot, path);
  for (const one of updates) {
    const { app, destination, update } = one;
    const isRepeat = one.isRepeat || arrived.has(one);
    try {
      const file = await updatedFile(read, destination, sourcesOf(app.spec)[update.index] as Source, update);
      outcomes.set(one, { isIn: true, where: arrived.has(one) ? `commit ${arrived.get(one)} on ${head}` : undefined });
      if (!file) continue;
      // Writing it again would undo a person's rollback, or fight another app for the file without end.
      if (isRepeat && head === base) {
        const problem = `${file.path} was changed after ${update.to.tag} was written to it, and is left until there is another version`;
        outcomes.set(one, { isIn: false, problem, mayPass: false, wasIn: true });
      } else {
        files.set(file.path, file.content);
        changing.push(one);
      }
    } catch (error) {
      outcomes.set(one, failure(error));
    }
  }
  return { files, outcomes, changing };
}

async function authorship({ config }: GitStep, updates: GitUpdate[]) {
  const byApp = Map.groupBy(updates, ({ app }) => instanceName(app.metadata, config.controlNamespace));
  const changes = new Map([...byApp].map(([name, own]) => [name, own.map(({ update }) => update)]));
  return authorshipOf((await config.settings()).imageUpdater, changes);
}

/** Commits on top of whatever the branch has. Files that are up to date make no commit, so this can be repeated. */
async function commit(step: GitStep, batch: Batch): Promise<{ outcomes: Outcomes; differsFromBase: boolean }> {
  const { repository, base, head } = batch;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const refs = await repository.refs(attempt === 0 ? 0 : Date.now());
    const [onBase, from] = [base, head].map((branch) => refs.get(`refs/heads/${branch}`)?.id);
    if (!onBase) throw invalid(`the branch ${base} has gone`);
    let parent = await repository.snapshot(onBase);
    let { files, outcomes, changing } = await edit(parent, batch, await arrivedIn(onBase, batch));
    const differsFromBase = changing.length > 0;
    if (differsFromBase && from && from !== onBase) {
      parent = await repository.snapshot(from);
      ({ files, outcomes, changing } = await edit(parent, batch));
    }
    if (changing.length > 0) {
      const { id, objects } = await commitFiles(parent, files, await authorship(step, changing));
      if (head === base) await pLimit(8).map(changing, (one) => one.willTry(id));
      step.guard();
      if (!(await repository.push({ branch: head, from, to: id, objects }))) continue;
      for (const one of changing) outcomes.set(one, { isIn: true, where: `commit ${id} on ${head}` });
    }
    return { outcomes, differsFromBase };
  }
  throw new UserError('Aborted', `the branch ${head} moved ${ATTEMPTS} times while the commit was being made`);
}

/** A pull request that exists is never opened again, whether it is open, merged or closed. */
async function propose(step: GitStep, batch: Batch): Promise<Outcomes> {
  const { destination, base, head, updates } = batch;
  const { tlsCerts } = await step.config.settings();
  const presumed = PROVIDERS.find((name) => name === destination.pullRequest?.host);
  const host = await connectToHost(destination.url, { ...destination.access, tlsCerts }, step.signal, presumed);
  if (await hasPullRequest(host, { base, head })) return new Map(updates.map((one) => [one, { isIn: true }]));
  const { outcomes, differsFromBase } = await commit(step, batch);
  const proposed = updates.filter((one) => outcomes.get(one)?.isIn);
  if (!differsFromBase || proposed.length === 0) return outcomes;
  const [title = '', ...lines] = (await authorship(step, proposed)).message.split('\n');
  step.guard();
  const where = await openPullRequest(host, { base, head, title: title.slice(0, 255), body: lines.join('\n').trim() });
  for (const one of proposed) outcomes.set(one, { isIn: true, where });
  return outcomes;
}

/** Does what the host's webhook would, if there is one. */
async function checkSoon({ runtime }: GitStep, { url }: Destination): Promise<void> {
  const where = [equals('pk', PARTITIONS.repos), { attribute: 'sk', startsWith: repoPrefix(url) }];
  await wake(runtime, 'render', await runtime.table.query({ where, attributes: [] }));
}

import { Referee } from '../../referee.js';
import { branchesOf, changeIn, FIRST, minorOf, SIDE, stateOf, tagOf, wantedOf } from './repository.js';
import { isReady } from './workloads.js';

const TAG_LINE = /^(base|side)\/kustomization\.yaml \+ {4}newTag: (1\.\d+\.0) # released$/;

/**
 * Checks `proven` from the cluster's events and `write-back` from Git. It reads nothing that Driftless has stored, and
 * so has its own record of how long each stage has run what.
 */
export class ReleaseReferee extends Referee {
  counts = { promotions: 0, forced: 0, 'failed releases': 0, 'write-backs': 0, reverts: 0 };
  /** The commits of `main`, oldest first, each as `{ id, content }`. */
  main = [];
  /** The branches for which one has been opened. */
  pullRequests = new Set();
  #commits = new Map();
  #branches = new Map();
  /** By folder and tag, the branch that it was written to. */
  #written = new Map();
  /** By stage and its objects' states: `{ since, until }` for each time that it had them. `until` is absent while ready. */
  #runs = new Map();
  #currentRuns = new Map();
  /** By stage, what people have asked for, whether or not they were answered. */
  #requests = new Map();
  /** By object, the oldest commit of `main` that it may still be written as, and how often it has been. */
  #writes = new Map();
  #waiting = { attempt: [], 'write-back': [] };

  constructor(world) {
    super(world);
    this.committed({ id: world.rig.repo.head, content: FIRST }, 'main');
  }

  get head() {
    return this.main.at(-1);
  }

  committed(commit, branch) {
    if (branch === 'main' && minorOf(commit.content.tag) < minorOf(this.head?.content.tag ?? FIRST.tag))
      this.counts.reverts++;
    this.#commits.set(commit.id, commit);
    this.#branches.set(branch, commit.id);
    if (branch === 'main') this.main.push(commit);
  }

  asked(stage, choice) {
    this.#requests.set(stage, [...(this.#requests.get(stage) ?? []), choice]);
  }

  /** Resolves at Driftless's next `attempt` to push, or its next `write-back` to `main`. */
  next(what) {
    return new Promise((resolve) => this.#waiting[what].push(resolve));
  }

  #tell(what, news) {
    for (const resolve of this.#waiting[what].splice(0)) resolve(news);
  }

  missingTag() {
    const { newestTag } = this.world.people;
    return newestTag === FIRST.tag || this.#written.has(`base ${newestTag}`) ? undefined : `Git never got ${newestTag}`;
  }

  isProposed(tag) {
    return tag === FIRST.tag || this.pullRequests.has(this.#written.get(`${SIDE} ${tag}`));
  }

  async called(worker, _, { method, path }, { text }) {
    if (!path.endsWith('git-receive-pack')) return;
    this.world.weather.heat(worker.role);
    if (method === 'GET') return this.#tell('attempt');
    // This host refuses what most would take.
    if (String(text).includes('non-fast-forward')) this.broken('write-back', `${worker.name} tried to force a push`);
    for (const [branch, id] of branchesOf(this.world.rig.repo))
      if (id !== this.#branches.get(branch)) await this.#pushed(branch, id, worker);
  }

  /** A write-back is one commit on top of the branch, which raises one tag to one that has never been written there. */
  async #pushed(branch, id, worker) {
    const { parents, lines } = await changeIn(this.world.rig.repo, id);
    const [, folder, tag = FIRST.tag] = TAG_LINE.exec(lines[1]) ?? [];
    const field = folder === SIDE ? 'sideTag' : 'tag';
    const before = (this.#commits.get(parents) ?? this.head).content;
    const broken = (how) => this.broken('write-back', `${id.slice(0, 7)} on ${branch} ${how}`);
    this.world.note(`GIT ${worker.name} pushed ${id.slice(0, 7)} to ${branch}: ${folder} ${tag}`);
    if (parents !== (this.#branches.get(branch) ?? parents) || !this.#commits.has(parents))
      broken(`is on top of ${parents}, and not of the branch`);
    if (lines.length !== 2 || !folder) broken(`changes more than a tag: ${lines.join('; ')}`);
    else if (this.#written.has(`${folder} ${tag}`)) broken(`writes ${tag} a second time`);
    else if (minorOf(tag) <= minorOf(before[field])) broken(`goes down from ${before[field]} to ${tag}`);
    else if ((folder === SIDE) === (branch === 'main')) broken(`changes ${folder}`);
    this.counts['write-backs']++;
    this.#written.set(`${folder} ${tag}`, branch);
    this.committed({ id, content: { ...before, [field]: tag } }, branch);
    if (branch === 'main') this.#tell('write-back', { from: before.tag, to: tag });
  }

  happened({ type, plural, object, before }, worker) {
    this.world.people.workloads.notice({ plural, object });
    const { name } = object.metadata;
    const [app, part] = name.split('-');
    const [condition] = object.status?.conditions ?? [];
    const health = condition ? (condition.reason ?? (isReady(object) ? 'ready' : 'unready')) : '';
    this.world.note(`CLUSTER ${type} ${name} ${stateOf(object)} ${health} by ${worker?.name ?? 'the test'}`);
    if (type === 'DELETED') return this.broken('deleted', `${name} was deleted, and every commit wants it`);
    if (app === SIDE) {
      if (before && minorOf(tagOf(object)) < minorOf(tagOf(before)))
        this.broken('write-back', `${name}'s tag went down`);
      return;
    }
    if (!worker && condition?.reason) this.counts['failed releases']++;
    this.#time(app);
    const stage = this.world.people.stages.find((one) => one.name === app);
    if (stage.from.length > 0 && stateOf(object) !== stateOf(before)) this.#promoted(stage, part, stateOf(object));
  }

  /** A run lasts from when a stage is first ready with its objects to when it last is. */
  #time(stage) {
    const { rig, timeline } = this.world;
    const [server, own] = ['server', 'own'].map((part) => rig.server.named(`${stage}-${part}`));
    const key = JSON.stringify([stage, { server: stateOf(server), own: stateOf(own) }]);
    let run = this.#currentRuns.get(stage);
    if (run) run.until ??= timeline.now;
    if (run?.key !== key) run = undefined;
    if (server && isReady(server)) {
      run ??= { key, since: timeline.now };
      run.until = undefined;
      this.#runs.set(key, new Set(this.#runs.get(key)).add(run));
    }
    this.#currentRuns.set(stage, run);
  }

  #isProven({ content }, { from, soakMs }) {
    const soaked = ({ since, until = this.world.timeline.now }) => until - since >= soakMs;
    return from.every((stage) =>
      this.#runs
        .get(JSON.stringify([stage, wantedOf(content, stage)]))
        ?.values()
        .some(soaked),
    );
  }

  /** An object of a later stage is written only as a commit has it that was forced, or is on `main` and proven. */
  #promoted(stage, part, state) {
    const name = `${stage.name}-${part}`;
    const requests = this.#requests.get(stage.name) ?? [];
    const { floor = 0, count = 0 } = this.#writes.get(name) ?? {};
    const wants = ({ content }) => wantedOf(content, stage.name)[part] === state;
    const isForced = requests.some(({ force, revision }) => force && wants(this.#commits.get(revision)));
    const proven = [...this.main.keys()].filter((at) => wants(this.main[at]) && this.#isProven(this.main[at], stage));
    const next = proven.find((at) => at >= floor);
    this.#writes.set(name, { floor: next ?? floor, count: count + 1 });
    const broken = (how) => this.broken('proven', `${name} became ${state}, ${how}`);
    if (stage.isManual && count >= requests.length) broken('which nobody had asked for');
    else if (proven.length > 0) this.counts.promotions++;
    else if (isForced) this.counts.forced++;
    else broken(`before ${stage.from.join(' and ')} had run that for ${stage.soakMs} ms`);
    if (proven.length > 0 && next === undefined && !requests.some(({ revision }) => revision))
      broken('which is a step back');
  }
}

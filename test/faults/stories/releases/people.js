import { AUTOMATED, argo, IN_CLUSTER } from '../../../rig/manifests.js';
import { People, request } from '../../people.js';
import { commit, FIRST, IMAGE, SIDE, STAGES, stateOf, tagOf, wantedOf } from './repository.js';
import { isReady, Workloads } from './workloads.js';

const PATH = '/api/v1/applications';
const PUSHES = ['release', 'release', 'release', 'configure', 'annotate'];
const OTHERS = ['promote', 'promote', 'promoteByName', 'hotfix', 'refresh', 'editSide'];
/** Longer than any two clocks disagree by. */
const MOMENT_MS = 6000;
const SETTLING_MS = 45_000;

const updating = (notes) =>
  Object.fromEntries(
    Object.entries({ 'image-list': `shop=${IMAGE}:1.x`, ...notes }).map(([key, value]) => [
      `argocd-image-updater.argoproj.io/${key}`,
      value,
    ]),
  );
const TO_GIT = { 'write-back-method': 'git', 'write-back-target': 'kustomization' };
const SIDE_METHODS = {
  argocd: updating({}),
  'pull request': { ...updating(TO_GIT), 'driftless/image-pull-request': 'true' },
};

/** They push versions and images, some of them bad, take an image back, promote by hand and force hotfixes. */
export class ReleasePeople extends People {
  /** Each as `{ name, from, soakMs, isManual }`. `from` holds names. */
  stages;
  /** How the app outside the chain gets its image, if there is that app. */
  sideMethod;
  /** What their versions do once they run. */
  workloads = new Workloads(this.world);
  newestTag = FIRST.tag;
  /** The label that the last acknowledged edit gave to the side app's manifests. */
  #edit;
  #counts = { version: 0, hotfix: 0, tag: 0, note: 0, edit: 0 };
  #creation;
  #editing = Promise.resolve();

  constructor(world) {
    super(world);
    const { random } = world;
    const names = random.chance(0.35) ? STAGES : STAGES.slice(1);
    this.stages = names.map((name, at) => ({
      name,
      from: names.slice(random.chance(0.3) ? 0 : Math.max(0, at - 1), at),
      soakMs: random.pick([0, 15_000, 15_000, 30_000]),
      isManual: name === 'prod' && random.chance(0.35),
    }));
    this.sideMethod = random.pick([undefined, undefined, ...Object.keys(SIDE_METHODS)]);
    world.note(`chain: ${JSON.stringify(this.stages)}, side: ${this.sideMethod}`);
  }

  /** Mostly the chain is running before the faults start, or they would leave little time for releases. */
  async settle() {
    if (!this.world.random.chance(0.85)) return;
    await this.begin();
    await this.world.timeline.sleep(SETTLING_MS);
  }

  begin() {
    this.#creation ??= this.#createApps();
    return this.#creation;
  }

  #createApps() {
    const annotationsOf = ({ from, soakMs, isManual }) =>
      from.length === 0
        ? updating({ ...TO_GIT, 'write-back-target': 'kustomization:/base' })
        : {
            'driftless/promote-from': from.join(),
            'driftless/soak': `${soakMs}ms`,
            'driftless/promotion': isManual ? 'manual' : 'automatic',
          };
    return Promise.all([
      ...this.stages.map((stage) => this.#create(stage.name, annotationsOf(stage))),
      this.sideMethod && this.#create(SIDE, SIDE_METHODS[this.sideMethod]),
    ]);
  }

  #create(name, annotations) {
    const { repo, server } = this.world.rig;
    const app = argo('Application', name, {
      project: 'default',
      source: { repoURL: repo.url, path: name, targetRevision: 'main' },
      destination: { server: IN_CLUSTER, namespace: server.namespace },
      syncPolicy: AUTOMATED,
    });
    app.metadata.annotations = annotations;
    return this.insist(() => this.send('POST', `${PATH}?validate=false&upsert=true`, app));
  }

  actions() {
    const { random } = this.world;
    const later = () => random.pick(this.stages.slice(1));
    const rounds = [PUSHES, PUSHES, ['publish'], ['publish', ...PUSHES], ['meddle'], OTHERS, OTHERS, OTHERS];
    return rounds.map((choices) => () => this[random.pick(choices)](later()));
  }

  /** Commits what `changes` gives for the head of `main`, on top of that. */
  async #push(changes, branch = 'main') {
    const { rig, referee, timeline } = this.world;
    const made = await this.inRealTime(() => {
      const { id: parent, content: before } = referee.head;
      const content = { ...before, ...changes(before) };
      const id = commit(rig.repo, { branch, parent, content, at: timeline.now });
      this.world.note(`USER pushes ${id.slice(0, 7)} to ${branch}: ${JSON.stringify(changes(before))}`);
      referee.committed({ id, content }, branch);
      return { id, parent };
    });
    if (branch === 'main') await this.announce(rig.repo, made.parent, made.id);
    return made.id;
  }

  release(_, fate = this.world.random.pick([null, null, 'fails', 'fails', 'flaps'])) {
    const version = String(++this.#counts.version);
    this.workloads.fates.set(version, fate);
    return this.#push(() => ({ version }));
  }

  configure() {
    const { name } = this.world.random.pick(this.stages);
    return this.#push((content) => ({ [name]: content[name] === '0' ? '1' : '0' }));
  }

  annotate() {
    const note = String(++this.#counts.note);
    return this.#push(() => ({ note }));
  }

  async publish() {
    const { rig, random } = this.world;
    this.newestTag = `1.${++this.#counts.tag}.0`;
    for (const tag of [this.newestTag, `2.${this.#counts.tag}.0`]) rig.image.push(tag);
    this.world.note(`USER publishes ${this.newestTag}`);
    if (random.chance(0.6)) await this.refresh(this.stages[0]);
  }

  /** Pushes just as Driftless does, or takes back the tag that it has written. */
  async meddle() {
    const { referee, timeline, random } = this.world;
    const patience = timeline.sleep(90_000);
    if (random.chance(0.35)) return Promise.race([referee.next('attempt'), patience]).then(() => this.annotate());
    const written = await Promise.race([referee.next('write-back'), patience]);
    if (!written) return;
    await timeline.sleep(random.between(0, random.pick([20, 5000, 60_000])));
    await this.#push(({ tag }) => ({ tag: tag === written.to ? written.from : tag }));
  }

  refresh({ name }) {
    return this.send('GET', `${PATH}/${name}?refresh=normal`);
  }

  /** Edits the spec that an image update writes to as well. */
  editSide() {
    if (!this.sideMethod) return;
    this.#editing = this.#editing.then(async () => {
      await this.#creation;
      const edit = String(++this.#counts.edit);
      const patch = JSON.stringify({ spec: { source: { kustomize: { commonAnnotations: { edit } } } } });
      await this.insist(() => this.send('PATCH', `${PATH}/${SIDE}`, { patch, patchType: 'merge' }));
      this.#edit = edit;
    });
    return this.#editing;
  }

  #promote({ name }, choice) {
    this.world.referee.asked(name, choice);
    return this.send('POST', `${PATH}/${name}/promote`, choice);
  }

  promote(stage) {
    return this.#promote(stage, {});
  }

  /** Asks for any commit without force. That may hold automation back, until the next version. */
  async promoteByName(stage) {
    const { random, referee, timeline } = this.world;
    await this.#promote(stage, { revision: random.pick(referee.main).id });
    await timeline.sleep(MOMENT_MS);
    await this.release(stage, null);
  }

  /** Forces a commit of another branch, and then puts a fix on `main`, as the manual says. */
  async hotfix(stage) {
    const version = `hotfix-${++this.#counts.hotfix}`;
    const revision = await this.#push(() => ({ version }), version);
    await this.insist(() => this.#promote(stage, { revision, force: true }));
    await this.world.timeline.sleep(MOMENT_MS);
    await this.release(stage, null);
  }

  async complaints() {
    const { referee } = this.world;
    if (this.workloads.fates.get(referee.head.content.version)) await this.release(undefined, null);
    const problems = [referee.missingTag(), await this.#sideProblem()];
    for (const stage of this.stages) problems.push(await this.#stageProblem(stage));
    return problems.filter(Boolean).map((problem) => ['arrives', problem]);
  }

  async #stageProblem(stage) {
    const { rig, referee } = this.world;
    const { name } = stage;
    const [server, own] = ['server', 'own'].map((part) => rig.server.named(`${name}-${part}`));
    const [live, wanted] = [{ server: stateOf(server), own: stateOf(own) }, wantedOf(referee.head.content, name)];
    const { status } = (await request(this.world, 'GET', `${PATH}/${name}`)).body ?? {};
    const shown = `${status?.sync?.status}, ${status?.health?.status} and ${JSON.stringify(status?.conditions)}`;
    if (live.server === wanted.server && live.own === wanted.own && isReady(server))
      return shown.startsWith('Synced, Healthy') ? undefined : `${name} runs the newest commit, and is ${shown}`;
    if (stage.isManual && status?.promotion?.waiting?.some(({ reason }) => reason === 'Approval'))
      await this.promote(stage);
    return `${name} runs ${JSON.stringify(live)} and not ${JSON.stringify(wanted)}, and is ${shown}`;
  }

  async #sideProblem() {
    if (!this.sideMethod) return undefined;
    const live = this.world.rig.server.named(`${SIDE}-server`);
    if (live?.metadata.annotations.edit !== this.#edit) return `${SIDE} lacks the edit ${this.#edit}`;
    const has =
      this.sideMethod === 'argocd' ? tagOf(live) === this.newestTag : this.world.referee.isProposed(this.newestTag);
    return has ? undefined : `${SIDE} has not got ${this.newestTag} by ${this.sideMethod}`;
  }
}

import { AUTOMATED, argo, IN_CLUSTER } from '../../../rig/manifests.js';
import { deletion, mergePatch } from '../../api-server.js';
import { moveBranch } from '../../git.js';
import { isMissing, People, request } from '../../people.js';
import { complaint } from './complaint.js';
import { APPS, COMMITS, SECRET_VALUE } from './history.js';

const PATH = '/api/v1/applications';
const SETS = '/api/v1/applicationsets';
const SETTINGS = '/kube/api/v1/namespaces/argocd';
const ACTIONS = ['commit', 'commit', 'commit', 'commit', 'sync', 'syncNext', 'syncNext', 'terminate', 'remove'];
const ASIDES = ['label', 'label', 'refresh', 'tamper', 'configure'];

/** The people of one schedule. They use Git, the API and kubectl, and remember what they were promised. */
export class SyncPeople extends People {
  /** The commits that the branch has been at, oldest first. */
  pushed = [];
  /** `wanted` is false once an app has been deleted for good. */
  apps;
  /** Paths of control objects whose creation was acknowledged. */
  created = [];
  #count = 0;

  constructor(world) {
    super(world);
    const { random, rig } = world;
    const names = new Set([random.pick(APPS), ...(random.chance(0.4) ? [random.pick(APPS)] : [])]);
    this.apps = [...names].map((name) => ({
      name,
      automated: random.chance(0.75),
      inSet: random.chance(0.3),
      wanted: true,
    }));
    this.#push(rig.commits[random.between(0, COMMITS - 25)]);
  }

  get head() {
    return this.pushed.at(-1);
  }

  begin() {
    for (const app of this.apps) app.creation = this.create(app);
    return Promise.all(this.apps.map(({ creation }) => creation));
  }

  actions() {
    const { random } = this.world;
    const rounds = [...Array(6).fill(ACTIONS), ...Array(3).fill(ASIDES)];
    return rounds.map((choices) => () => this[random.pick(choices)](random.pick(this.apps)));
  }

  async complaints() {
    const complaints = [];
    for (const app of this.apps) complaints.push(await complaint(this.world, app));
    return complaints.filter(Boolean);
  }

  #push(commit) {
    this.pushed.push(commit);
    moveBranch(this.world.rig.repo, commit.id);
    this.world.note(`USER pushes commit ${commit.index}, ${commit.id.slice(0, 7)}`);
  }

  read({ name }) {
    return request(this.world, 'GET', `${PATH}/${name}`);
  }

  async create(app) {
    const { repo, server } = this.world.rig;
    const manifest = argo('Application', app.name, {
      project: 'default',
      source: { repoURL: repo.url, path: app.name, targetRevision: 'main' },
      destination: { server: IN_CLUSTER, namespace: server.namespace },
      syncPolicy: app.automated ? AUTOMATED : undefined,
    });
    const template = { metadata: { name: '{{name}}' }, spec: manifest.spec };
    const set = argo('ApplicationSet', app.name, {
      generators: [{ list: { elements: [{ name: app.name }] } }],
      template,
    });
    await this.insist(() =>
      this.send('POST', `${app.inSet ? SETS : PATH}?validate=false&upsert=true`, app.inSet ? set : manifest),
    );
    if (!app.automated) await this.sync(app);
  }

  async commit() {
    const { random, rig } = this.world;
    const before = this.head;
    this.#push(rig.commits[Math.min(before.index + random.between(1, 2), COMMITS - 1)]);
    await this.announce(rig.repo, before.id, this.head.id);
  }

  async sync({ name }) {
    const tag = `sync-${++this.#count}`;
    const infos = [{ name: 'tag', value: tag }];
    const { ok, body } = await this.send('POST', `${PATH}/${name}/sync`, { prune: true, infos });
    if (ok) this.world.referee.promised(name, body.metadata.uid, { sync: tag });
  }

  /** Waits a little for an operation to begin or end, which seldom happens at a moment picked blindly. */
  async #awaitRun(name, running) {
    const { referee, timeline, random } = this.world;
    for (let looks = 0; looks < 100 && Boolean(referee.runOf(name)) !== running; looks++)
      await timeline.sleep(random.between(50, 800));
  }

  /** Syncs as soon as an operation ends, as a pipeline would. */
  async syncNext(app) {
    await this.#awaitRun(app.name, true);
    await this.#awaitRun(app.name, false);
    await this.sync(app);
  }

  async terminate({ name }) {
    const { referee } = this.world;
    await this.#awaitRun(name, true);
    const run = referee.runOf(name);
    const { ok } = await this.send('DELETE', `${PATH}/${name}/operation`);
    if (ok && run && run.id === referee.runOf(name)?.id) referee.terminated(name, run.id);
  }

  async label({ name, inSet }) {
    // Its set would rightly take the label off again.
    if (inSet) return;
    const label = `edit-${++this.#count}`;
    const patch = JSON.stringify({ metadata: { labels: { [label]: 'yes' } } });
    const { ok, body } = await this.send('PATCH', `${PATH}/${name}`, { patch, patchType: 'merge' });
    if (ok) this.world.referee.promised(name, body.metadata.uid, { label });
  }

  refresh({ name }) {
    return this.send('GET', `${PATH}/${name}?refresh=${this.world.random.pick(['normal', 'hard'])}`);
  }

  async configure() {
    const name = `extra-${++this.#count}`;
    const object = { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { password: SECRET_VALUE } };
    if ((await this.send('POST', `${SETTINGS}/secrets`, object)).ok) this.created.push(`${SETTINGS}/secrets/${name}`);
  }

  /** Deletes an app, and often makes it again. One that left its objects behind is always made again. */
  async remove(app) {
    const { random } = this.world;
    if (!app.wanted) return;
    app.wanted = false;
    const cascade = app.inSet || random.chance(0.75);
    const path = `${app.inSet ? SETS : PATH}/${app.name}`;
    await app.creation;
    await this.insist(
      () => this.send('DELETE', `${path}?cascade=${cascade}`),
      (reply) => reply.ok || isMissing(reply),
    );
    if (cascade && random.chance(0.5)) return;
    await this.insist(() => request(this.world, 'GET', path), isMissing);
    await this.create(app);
    app.wanted = true;
  }

  /** Edits or deletes a ConfigMap behind Driftless's back. */
  tamper({ name: app }) {
    const { rig, network, referee, random, timeline } = this.world;
    const name = `${app}-${random.pick(['base', 'flags', 'routes'])}`;
    const path = rig.server.pathOf('configmaps', name);
    timeline.after(0, async () => {
      if (!rig.server.named(name)) return;
      referee.tampered.add(name);
      await network.write(random.chance(0.5) ? deletion(path) : mergePatch(path, { data: { version: 'edited' } }));
    });
  }
}

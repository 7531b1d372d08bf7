import { namespace } from '../../../rig/manifests.js';
import { moveBranch } from '../../git.js';
import { isMissing, People, request } from '../../people.js';
import { application, keyOf, LINE_LENGTH } from './history.js';
import { marksOf, ownerOf } from './referee.js';

const APPS = '/api/v1/applications';
const STORE = '/kube/apis/argoproj.io/v1alpha1/namespaces/argocd';
const LISTS = {
  Application: `${STORE}/applications`,
  ApplicationSet: `${STORE}/applicationsets`,
  AppProject: `${STORE}/appprojects`,
  Secret: '/kube/api/v1/namespaces/argocd/secrets?fieldSelector=metadata.name=edge',
};
const ACTIONS = ['commit', 'commit', 'burst'];
const ASIDES = ['commit', 'commit', 'refresh', 'removeRoot', 'removeTeam', 'wipeEdge'];
const MOST_COMMITS = 7;

const versionOf = ({ metadata }) => metadata.annotations?.['test/version'];
const isContainer = ({ metadata }) => !metadata.namespace;

/** They change Git far more than anything else, and leave every prune to automation. */
export class TreePeople extends People {
  /** The commits that the branch has been at, oldest first. */
  pushed = [];
  #removed = new Set();

  constructor(world) {
    super(world);
    const { random, rig } = world;
    const line = random.between(0, rig.commits.length / LINE_LENGTH - 1);
    this.#push(rig.commits[line * LINE_LENGTH + random.between(0, LINE_LENGTH - MOST_COMMITS - 1)]);
  }

  get head() {
    return this.pushed.at(-1);
  }

  #push(commit) {
    const { apps, changes, sets, teams, edge } = commit.layout;
    this.pushed.push(commit);
    moveBranch(this.world.rig.repo, commit.id);
    const shown = apps.map(({ home, name, folder, cluster, objects }) => {
      const parent = teams[home] ?? sets[home] ?? home;
      return `${parent}/${name} (${folder}, ${cluster === 'edge' ? edge : 0}): ${objects.map((one) => one.name)}`;
    });
    this.world.note(`USER pushes commit ${commit.index}, ${commit.id.slice(0, 7)}, ${changes}: ${shown.join('; ')}`);
  }

  /** Whether a person has deleted a parent below which some commit has the object. */
  hasGivenUp(key) {
    const parents = this.pushed.flatMap(({ wanted, parentOf }) =>
      wanted.get(key)?.apps.map((app) => parentOf.get(app)),
    );
    return ['root', ...parents].some((parent) => this.#removed.has(parent));
  }

  async settle() {
    await this.#makeNamespaces();
    await this.insist(() => this.send('POST', APPS, application(this.world.rig.repo, 'root', 'root')));
    // Some trees are still growing when the faults begin.
    await this.world.timeline.sleep(this.world.random.pick([0, 30_000, 30_000, 30_000]));
  }

  actions() {
    const { random } = this.world;
    const names = [random.pick(ACTIONS), random.pick(ACTIONS), random.pick(ASIDES)];
    return names.map((name) => () => this[name]());
  }

  async commit() {
    const before = this.head;
    this.#push(this.world.rig.commits[before.index + 1]);
    await this.announce(this.world.rig.repo, before.id, this.head.id);
  }

  /** The later commits arrive while the first is on its way down the tree. */
  async burst() {
    const { random, timeline } = this.world;
    for (let left = random.between(2, 3); left > 0; left--)
      await Promise.all([this.commit(), timeline.sleep(random.between(0, random.pick([500, 4000])))]);
  }

  refresh() {
    const { random } = this.world;
    return this.send('GET', `${APPS}/${random.pick(['root', ...this.head.parentOf.keys()])}?refresh=normal`);
  }

  async removeRoot() {
    this.#removed.add('root');
    await this.insist(
      () => this.send('DELETE', `${APPS}/root`),
      (reply) => reply.ok || isMissing(reply),
    );
  }

  /** Its set makes it again. */
  async removeTeam() {
    const team = [...this.head.parentOf.values()].find((parent) => parent !== 'root');
    if (!team) return;
    this.#removed.add(team);
    await this.send('DELETE', `${APPS}/${team}`);
  }

  wipeEdge() {
    const { rig, network } = this.world;
    return this.inRealTime(() => network.replace(rig.servers[this.head.layout.edge]));
  }

  /** Those that objects need and that no app names. */
  async #makeNamespaces() {
    const { rig, network } = this.world;
    for (const { manifest, server: index } of this.head.wanted.values()) {
      const [server, name = 'faults'] = [rig.servers[index], manifest.metadata.namespace];
      if (name === 'faults' || this.head.wanted.has(keyOf(index, namespace(name)))) continue;
      const body = JSON.stringify(namespace(name));
      const creation = { method: 'POST', path: server.pathOf('namespaces'), body };
      await this.inRealTime(() => server.get('namespaces', name) ?? network.write(creation, server));
    }
  }

  async complaints() {
    const isOver = this.#removed.has('root');
    const { wanted, control } = isOver ? { wanted: new Map(), control: [] } : this.head;
    if (!isOver) await this.#makeNamespaces();
    const stored = new Map();
    for (const [kind, path] of Object.entries(LISTS)) {
      const { body, text } = await request(this.world, 'GET', path);
      if (!body) return [['converges', `${path} gives ${text}`]];
      for (const object of body.items) stored.set(`${kind} ${object.metadata.name}`, { kind, ...object });
    }
    stored.delete('AppProject default');
    // As in Argo CD, apps that name one object take it from each other for ever, which keeps their parents Progressing.
    const sharers = [...wanted.values()].flatMap(({ apps }) => (apps.length > 1 ? apps : []));
    const restless = sharers.flatMap((app) => [app, this.head.parentOf.get(app), 'root']);
    const complaints = control.filter((id) => !stored.has(id)).map((id) => ['converges', `${id} is missing`]);
    for (const [id, object] of stored) {
      const { health, conditions = [], operationState } = object.status ?? {};
      const says = JSON.stringify([health, conditions.map(({ message }) => message), operationState?.message]);
      if (!control.includes(id) || object.metadata.deletionTimestamp)
        complaints.push(['deletion', `${id} is still there, and says ${says}`]);
      else if (
        object.kind === 'Application' &&
        !restless.includes(object.metadata.name) &&
        (object.operation || health?.status !== 'Healthy')
      )
        complaints.push(['converges', `${id} says ${says}`]);
      if (conditions.length > 0) this.world.note(`STATUS ${id} says ${says}`);
      await this.#attendTo(object, conditions);
    }
    return [...complaints, ...this.#differences(wanted)];
  }

  /** What the manual asks of a person. A sync by hand doesn't prune, so that every deletion stays automation's. */
  async #attendTo({ kind, metadata, operation }, conditions) {
    const has = (type) => conditions.some((condition) => condition.type === type && condition.status !== 'False');
    if (has('SyncError') && !operation) await this.send('POST', `${APPS}/${metadata.name}/sync`, {});
    const headers = { 'content-type': 'application/merge-patch+json' };
    const advice = /application (\S+) exists already in another project; .* change its project to (\w+)/;
    const [, app, project] = advice.exec(conditions[0]?.message) ?? [];
    if (app) await this.send('PATCH', `${LISTS.Application}/${app}`, { spec: { project } }, headers);
    if (!has('DeletionHeld')) return;
    const annotations = { 'argocd.argoproj.io/deletion-approved': new Date(this.world.timeline.now).toISOString() };
    await this.send('PATCH', `${LISTS[kind]}/${metadata.name}`, { metadata: { annotations } }, headers);
  }

  *#differences(wanted) {
    const live = new Map(
      this.world.rig.servers.flatMap((server, index) => server.objects.map((one) => [keyOf(index, one), [one, index]])),
    );
    for (const [key, { manifest, apps }] of wanted) {
      const [object] = live.get(key) ?? [];
      if (!object || object.metadata.deletionTimestamp || versionOf(object) !== versionOf(manifest))
        yield ['converges', `${key} is not as in Git`];
      else if (!isContainer(object) && !apps.includes(ownerOf(object)))
        yield ['converges', `${key} is marked as ${ownerOf(object)}'s, and ${apps} wants it`];
    }
    // What is on a server that an app has been pointed away from stays there, as in Argo CD.
    const serverOf = ({ layout }, name) => {
      const cluster = layout.apps.find((app) => app.name === name)?.cluster;
      return cluster && (cluster === 'edge' ? layout.edge : 0);
    };
    const isAbandoned = (object, server) =>
      this.pushed.some((commit) => (serverOf(commit, ownerOf(object)) ?? server) !== server) ||
      (server > 0 && this.pushed.some(({ layout }) => layout.edge !== server));
    for (const [key, [object, server]] of live) {
      const { prune, deletion } = marksOf(object);
      if (wanted.has(key) || isContainer(object) || prune || deletion || isAbandoned(object, server)) continue;
      yield ['deletion', `${key} of ${ownerOf(object)} has been left behind`];
    }
  }
}

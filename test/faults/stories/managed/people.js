import { argo, within } from '../../../rig/manifests.js';
import { deletion, mergePatch } from '../../api-server.js';
import { isMissing, People, request } from '../../people.js';
import { AUTONOMOUS, appSpec, CASCADE, MANAGED, PASSWORD, projectSpec, revisionOf } from './names.js';

const PATH = '/api/v1/applications';
const KUBE = '/kube/apis/argoproj.io/v1alpha1/namespaces';
const MERGE = { 'content-type': 'application/merge-patch+json' };
const HERE = ['edit', 'edit', 'sync', 'sync', 'sync', 'terminate', 'remove', 'refresh'];
const AROUND = ['rotate', 'rematch', 'rematch', 'tamper', 'tamper'];
const THERE = ['web', 'queue'];

const pathOf = (name, rest = '', namespace = MANAGED) => `${PATH}/${name}${rest}?appNamespace=${namespace}`;

/** Those who run apps of the managed cluster from Driftless, and those who work on the two clusters themselves. */
export class ManagedPeople extends People {
  /** Whether the project `mail` is meant to match the managed cluster, and whether it has always done so. */
  mail = { matches: true, always: true };
  /** `deleting` is how the app's deletion was last asked for, and `turn` keeps its changes in order. */
  apps = ['cart', 'stock'].map((name) => ({ name, wanted: true, revision: 0 }));
  #rotation = 0;
  #count = 0;
  #turns = new Map();

  /** One person at a time changes a thing, so that it is known what it should be in the end. */
  #inTurn(thing, work) {
    this.#turns.set(thing, Promise.resolve(this.#turns.get(thing)).then(work));
    return this.#turns.get(thing);
  }

  #post(server, name, revision) {
    const body = JSON.stringify(within(server.namespace, argo('Application', name, appSpec('in-cluster', revision))));
    const headers = { 'content-type': 'application/json' };
    return this.world.network.write({ method: 'POST', path: server.pathOf('applications'), headers, body }, server);
  }

  async begin() {
    await this.inRealTime(() => this.#post(this.world.rig.managed, 'own', 0));
    await Promise.all([this.workThere(), ...this.apps.map((app) => this.#inTurn(app, () => this.#create(app)))]);
  }

  actions() {
    const { random } = this.world;
    const rounds = [...Array(6).fill(HERE), ...Array(3).fill(AROUND), ...Array(5).fill(['workThere'])];
    return rounds.map((choices) => () => this[random.pick(choices)](random.pick(this.apps)));
  }

  #create(app) {
    const manifest = within(MANAGED, argo('Application', app.name, appSpec(MANAGED, app.revision)));
    if (this.world.random.chance(0.5)) manifest.metadata.finalizers = [CASCADE];
    return this.insist(() => this.send('POST', `${PATH}?validate=false&upsert=true`, manifest));
  }

  #patch(path, patch) {
    return this.insist(() => this.send('PATCH', path, patch, MERGE));
  }

  edit(app) {
    return this.#inTurn(app, async () => {
      if (!app.wanted) return;
      await this.#patch(`${KUBE}/${MANAGED}/applications/${app.name}`, { spec: appSpec(MANAGED, ++app.revision) });
    });
  }

  async sync({ name }) {
    const infos = [{ name: 'tag', value: `sync-${++this.#count}` }];
    const { ok, body } = await this.send('POST', pathOf(name, '/sync'), { appNamespace: MANAGED, infos });
    if (ok) this.world.referee.promised(name, body.metadata.uid, infos[0].value);
  }

  async terminate(app) {
    const { random, timeline, referee } = this.world;
    await this.sync(app);
    await timeline.sleep(random.between(0, 3000));
    await referee.excusing(app.name, () => this.send('DELETE', pathOf(app.name, '/operation')));
  }

  refresh({ name }) {
    return this.send('GET', `${pathOf(name)}&refresh=normal`);
  }

  remove(app) {
    const { random, referee } = this.world;
    return this.#inTurn(app, async () => {
      if (!app.wanted) return;
      const { body } = await this.insist(() => request(this.world, 'GET', pathOf(app.name)));
      const cascade = random.chance(0.5);
      app.wanted = false;
      referee.deleting(body.metadata, cascade);
      const isDone = (reply) => reply.ok || isMissing(reply);
      await this.insist(() => this.send('DELETE', `${pathOf(app.name)}&cascade=${cascade}`), isDone);
      if (random.chance(0.5)) return;
      await this.insist(() => request(this.world, 'GET', pathOf(app.name)), isMissing);
      await this.#create(app);
      app.wanted = true;
    });
  }

  rotate() {
    const patch = () => ({ stringData: { sshPrivateKey: PASSWORD + ++this.#rotation } });
    return this.#inTurn('key', () => this.#patch('/kube/api/v1/namespaces/argocd/secrets/shop', patch()));
  }

  rematch() {
    return this.#inTurn('mail', () => {
      this.mail = { matches: !this.mail.matches, always: false };
      return this.#patch(`${KUBE}/argocd/appprojects/mail`, { spec: projectSpec(this.mail.matches) });
    });
  }

  /** Edits an app's copy, or deletes a Secret's. */
  tamper({ name }) {
    const { rig, random, network } = this.world;
    const { managed } = rig;
    const [plural, target, change] = random.pick([
      ['applications', name, (path) => mergePatch(path, { spec: { source: { path: 'edited' } } })],
      ['secrets', 'shop', deletion],
    ]);
    return this.inRealTime(
      () => managed.get(plural, target) && network.write(change(managed.pathOf(plural, target)), managed),
    );
  }

  /** Makes, edits or deletes an app on the autonomous cluster. */
  workThere() {
    const { rig, random, network } = this.world;
    const [server, name] = [rig.autonomous, random.pick(THERE)];
    const [path, revision] = [server.pathOf('applications', name), ++this.#count];
    return this.inRealTime(() => {
      if (!server.get('applications', name)) return this.#post(server, name, revision);
      const edit = mergePatch(path, { spec: appSpec('in-cluster', revision) });
      return network.write(random.chance(0.4) ? deletion(path) : edit, server);
    });
  }

  /** How an app in Driftless differs from the one on a cluster, or from there being none. */
  async #difference(namespace, name, there) {
    const reply = await request(this.world, 'GET', pathOf(name, '', namespace));
    if (!there) return isMissing(reply) ? undefined : `${name} is in Driftless, and not on its cluster`;
    const { operation, status: { sync, conditions, operationState: state } = {} } = reply.body ?? {};
    if (revisionOf(reply.body) !== revisionOf(there)) return `${name} differs from the app on its cluster`;
    if (operation || (state && !state.finishedAt)) return `${name}'s operation is still ${state?.phase}`;
    const isShown = sync?.status === 'Synced' && Number(sync.revision) === revisionOf(there);
    return isShown ? undefined : `${name} is ${sync?.status} at ${sync?.revision} with ${JSON.stringify(conditions)}`;
  }

  async complaints() {
    const { managed, autonomous } = this.world.rig;
    const found = [];
    for (const { name, wanted, revision } of this.apps) {
      const copy = managed.get('applications', name);
      const isRight = wanted ? revisionOf(copy) === revision && copy.spec.source.path === MANAGED : !copy;
      found.push(isRight ? await this.#difference(MANAGED, name, copy) : `the copy of ${name} is not as it should be`);
    }
    for (const name of THERE)
      found.push(await this.#difference(AUTONOMOUS, name, autonomous.get('applications', name)));
    if (managed.get('secrets', 'shop')?.data.sshPrivateKey !== btoa(PASSWORD + this.#rotation))
      found.push('the latest key of shop has not gone down');
    for (const plural of ['secrets', 'appprojects'])
      if (Boolean(managed.get(plural, 'mail')) !== this.mail.matches)
        found.push(`${plural} of mail don't follow its project`);
    return found.filter(Boolean).map((message) => ['converges', message]);
  }
}

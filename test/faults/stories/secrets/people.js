import { isMissing } from '../../people.js';
import { appOf } from '../syncs/objects.js';
import { SyncPeople } from '../syncs/people.js';
import { isVaulted, rotationIn } from './vault.js';

const PATH = '/api/v1/applications';
const ACTIONS = ['rotate', 'rotate', 'mislay', 'revoke', 'inspect', 'inspect'];

/** Besides what they do in `syncs`, they look after the vault, and read what an app has deployed. */
export class SecretsPeople extends SyncPeople {
  /** The number of the vault's value. */
  rotation = 0;

  actions() {
    const { random } = this.world;
    const own = Array.from({ length: 4 }, () => () => this[random.pick(ACTIONS)](random.pick(this.apps)));
    // Each sync costs more here, so there are fewer.
    return [...super.actions().slice(2), ...own];
  }

  /** Nothing watches a vault, so whoever rotates a value refreshes the apps. */
  async rotate() {
    await this.inRealTime(() => this.world.rig.vault.put(++this.rotation));
    this.world.note(`USER rotates the vault's value to ${this.rotation}`);
    const refresh = ({ name }) => this.send('GET', `${PATH}/${name}?refresh=normal`);
    const isDone = (reply) => reply.ok || isMissing(reply);
    await Promise.all(this.apps.map((app) => this.insist(() => refresh(app), isDone)));
  }

  /** Overwrites the secret with one that lacks the key, and puts that right later. */
  async mislay(app) {
    const { rig, random, timeline } = this.world;
    await this.inRealTime(rig.vault.dropKey);
    this.world.note("USER drops the key of the vault's secret");
    await Promise.all([this.refresh(app), timeline.sleep(random.between(1000, 40_000))]);
    await this.rotate();
  }

  revoke() {
    this.world.weather.count('lapsed token', 'of the vault');
    return this.inRealTime(this.world.rig.vault.revokeTokens);
  }

  async inspect({ name }) {
    const { random, rig } = this.world;
    const live = `resource?version=v1&kind=ConfigMap&namespace=${rig.server.namespace}&resourceName=${name}-dsn`;
    for (const view of [live, random.pick(['manifests', 'managed-resources', 'notifications'])])
      await this.send('GET', `${PATH}/${name}/${view}`);
  }

  async complaints() {
    const { rig, referee } = this.world;
    const stale = rig.server.objects.filter((object) => isVaulted(object) && rotationIn(object) !== this.rotation);
    for (const app of this.apps.filter(({ name, wanted }) => wanted && stale.some((it) => appOf(it) === name))) {
      const { sync, conditions = [] } = (await this.read(app)).body?.status ?? {};
      const needsPerson = !app.automated || conditions.some(({ type }) => type === 'SyncError');
      if (sync?.status === 'OutOfSync' && needsPerson) await this.sync(app);
    }
    if (stale.length > 0) return [['vault', `${stale[0].metadata.name} never got value ${this.rotation}`]];
    return [...(await super.complaints()), ...referee.notifications.complaints()];
  }
}

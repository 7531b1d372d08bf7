import { digestOf } from '../../core/base/json.ts';
import { findAccount } from '../../core/control/access/accounts.ts';
import { startSession } from '../../core/control/access/sessions.ts';
import { currentConfig } from '../../core/control/objects/config.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { isMissing, request } from './people.js';
import { SKEW_MS } from './weather.js';

const SECRETS = '/kube/api/v1/namespaces/argocd/secrets';
const RENEWED = '-renewed';
const LONGEST_MS = 90_000;

const credentialIn = ({ stringData: { password, config } = {} }) =>
  password ?? (config && JSON.parse(config).bearerToken);

function presented({ headers: { authorization = '' } = {} }) {
  const [scheme, value] = authorization.split(' ');
  return scheme === 'Basic' ? atob(value).split(':')[1] : value;
}

/** Credentials that stop working: those of clusters and of Git, and people's sessions. */
export class Lapses {
  #world;
  #refused = new Set();

  constructor(world) {
    this.#world = world;
  }

  /** What may lapse in this schedule, each to be called at some moment during the faults. */
  actions() {
    const { random, rig } = this.#world;
    const credentials = [...new Set(rig.objects.flatMap((object) => credentialIn(object) ?? []))];
    return [
      ...credentials.filter(() => random.chance(0.15)).map((credential) => () => this.#lapse(credential)),
      ...(random.chance(0.2) ? [() => this.#visit()] : []),
    ];
  }

  refuses(call) {
    return this.#refused.has(presented(call));
  }

  /** The real hosts know only the first credential. */
  asFirstIssued(call) {
    if (!presented(call)?.endsWith(RENEWED)) return call;
    const login = atob(call.headers.authorization.split(' ')[1]).replace(RENEWED, '');
    return { ...call, headers: { ...call.headers, authorization: `Basic ${btoa(login)}` } };
  }

  /** Either its issuer extends it, or it is gone for good and somebody puts a new one in each Secret. */
  async #lapse(credential) {
    const { random, rig, timeline, weather, people } = this.#world;
    const holders = rig.objects.filter((object) => credentialIn(object) === credential);
    weather.count('lapsed token', `of ${holders.map(({ metadata }) => metadata.name)}`);
    this.#refused.add(credential);
    await timeline.sleep(random.between(2000, LONGEST_MS));
    if (random.chance(0.5)) return void this.#refused.delete(credential);
    for (const { metadata, stringData } of holders) {
      const key = stringData.password ? 'password' : 'config';
      const patch = { stringData: { [key]: stringData[key].replace(credential, credential + RENEWED) } };
      const headers = { 'content-type': 'application/merge-patch+json' };
      await people.insist(
        () => people.send('PATCH', `${SECRETS}/${metadata.name}`, patch, headers),
        (reply) => reply.ok || isMissing(reply),
      );
    }
  }

  /** A short session works from its first moment in any environment, and not after its end. */
  async #visit() {
    const { random, timeline, weather, referee, lambda } = this.#world;
    const [seconds, asked] = [random.between(15, 40), timeline.now];
    const { result: token } = await lambda.runOnce('api', async (variables) => {
      const runtime = createRuntime(variables);
      const config = await currentConfig(runtime);
      const passwordDigest = digestOf((await findAccount(config, 'admin')).passwordHash);
      return (await startSession(runtime, config, { account: 'admin', passwordDigest }, seconds)).token;
    });
    if (!token) return;
    weather.count('lapsed session', `after ${seconds} s`);
    const [given, slack] = [timeline.now, SKEW_MS + 1000];
    const look = () => request(this.#world, 'GET', '/api/v1/projects', undefined, { authorization: `Bearer ${token}` });
    const first = await look();
    if (first.status === 401 && timeline.now < asked + seconds * 1000 - slack)
      referee.broken('acknowledged', `a new session was refused: ${first.text}`);
    await timeline.sleep(given + seconds * 1000 + slack - timeline.now);
    if ((await look()).ok) referee.broken('secret', 'a session was served after its end');
  }
}

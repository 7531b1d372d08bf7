import { SECRET_TYPE } from '../../core/base/model/settings.ts';
import { ensureInstalled } from '../../core/control/administration/install.ts';
import { putObject } from '../../core/control/admission/write.ts';
import { createRuntime } from '../../core/workers/runtime.ts';
import { TABLE_NAME as TableName } from '../../infra/local/table.ts';
import { FUNCTION_NAMES } from '../../infra/wiring.ts';
import { startGit } from '../rig/git.js';
import { program } from '../rig/programs.js';
import { startStandIns } from '../rig/standins.js';
import { ApiServer, KINDS } from './api-server.js';
import { divertAws } from './aws.js';
import { gitHost } from './git.js';
import { provideStreaming } from './lambda.js';
import { divertNetwork } from './network.js';
import { People, request } from './people.js';
import { preloadLazyModules } from './preload.js';
import { divertPrograms } from './programs.js';
import { Referee } from './referee.js';
import { createWorld } from './schedule.js';

const PASSWORDS = { admin: 'the-password-of-admin', git: 'the-password-for-git', webhook: 'the-webhook-secret' };

provideStreaming();
divertNetwork();
divertPrograms();

export const credentials = (type, name, stringData) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'argocd', labels: { [SECRET_TYPE]: type } },
  stringData,
});

export const clusterSecret = (name, { url, token }, fields) =>
  credentials('cluster', name, { name, server: url, config: JSON.stringify({ bearerToken: token }), ...fields });

/** An `argocd-cm` that knows only the recorded kinds. A search for an app's strays would otherwise list some sixty. */
export function settingsFor({ plurals }, data, otherKinds = []) {
  const kinds = [...plurals.map((plural) => KINDS[plural]), ...otherKinds];
  const inclusions = JSON.stringify(kinds.map(({ group, kind }) => ({ apiGroups: [group], kinds: [kind] })));
  return { kind: 'ConfigMap', metadata: { name: 'argocd-cm' }, data: { 'resource.inclusions': inclusions, ...data } };
}

/** Installs Driftless in fair weather, signs in, and lets the installation's own steps finish. */
async function install(rig, objects) {
  const world = createWorld(rig, 0, { People, Referee });
  const { lambda, timeline, trace } = world;
  async function put(runtime) {
    await ensureInstalled(runtime);
    for (const { apiVersion: _, kind, ...draft } of objects)
      await putObject(runtime, { kind, name: draft.metadata.name, namespace: 'argocd' }, () => draft);
  }
  async function play() {
    const { failed } = await lambda.invoke('api', {}, (variables) => {
      const runtime = createRuntime(variables);
      const api = rig.handlers.api(variables);
      return (event, ...rest) => (event.rawPath ? api(event, ...rest) : put(runtime));
    });
    const { body } = await request(world, 'POST', '/api/v1/session', { username: 'admin', password: PASSWORDS.admin });
    if (failed || !body) throw new Error(`installing failed:\n${trace.join('\n')}`);
    await timeline.sleep(10_000);
    return body.token;
  }
  return timeline.play(play(), lambda.busy).finally(() => lambda.stop());
}

/** What all schedules of a story share. `clusterAt(n)` gives the nth cluster, and `opened` takes what must be stopped. */
export async function startRig(story, clusterAt, opened) {
  const stopLater = (part) => opened.adopt(part, (it) => it.stop());
  const [standIns, git] = (await Promise.all([startStandIns(), startGit()])).map(stopLater);
  const { table } = standIns;
  divertAws(table);
  await preloadLazyModules();
  const load = async (name) => [name, (await import(`../../functions/${name}.ts`)).createHandler];
  const repos = [];
  const rig = {
    story,
    table,
    handlers: Object.fromEntries(await Promise.all(FUNCTION_NAMES.map(load))),
    operator: createRuntime(standIns.variables),
    variablesFor: standIns.variablesFor,
    webhookSecret: PASSWORDS.webhook,
    /** The functions' environment. */
    settings: {
      DRIFTLESS_ADMIN_PASSWORD: PASSWORDS.admin,
      DRIFTLESS_WEBHOOK_SECRET: PASSWORDS.webhook,
      DRIFTLESS_HELM3: program('helm3'),
      DRIFTLESS_KUSTOMIZE: program('kustomize'),
    },
    /** By origin: `{ name, answer(request, world), writes?(request) }`. An answer is `{ statusCode, headers, text }`. */
    hosts: new Map([[git.url, gitHost(repos)]]),
    servers: [],
    secrets: [],
    /** Has something of the story's own stopped with the rig. */
    stopLater,
    /** Texts that must never be shown. */
    hide: (...texts) => rig.secrets.push(...texts.flatMap((text) => [text, btoa(text)])),
    /** A repository that Driftless may read and push to. */
    async addRepo(name, files) {
      const login = `git:${PASSWORDS.git}`;
      repos.push(Object.assign(await git.createRepo(name, files), { login, pusher: login }));
      return repos.at(-1);
    },
    /** One more real API server, on which the given kinds are recorded. The first is also `rig.server`. */
    async addServer(plurals) {
      const server = await ApiServer.open(await clusterAt(rig.servers.length), plurals);
      opened.defer(() => server.empty().finally(() => server.close()));
      rig.servers.push(server);
      rig.server ??= server;
      rig.hide(server.token);
      return server;
    },
    /** Several, which start side by side. */
    async addServers(count, plurals) {
      await Promise.all(Array.from({ length: count }, (_, index) => clusterAt(rig.servers.length + index)));
      for (let added = 0; added < count; added++) await rig.addServer(plurals);
    },
    items: async () => (await table.call('Scan', { TableName })).Items,
    async reset() {
      await Promise.all(rig.servers.map((server) => server.empty()));
      for (let left = await rig.items(); left.length; left = await rig.items())
        for (const { pk, sk } of left) await table.call('DeleteItem', { TableName, Key: { pk, sk } });
      for (const Item of installed) await table.call('PutItem', { TableName, Item });
      await story.reset?.(rig);
    },
  };
  rig.hide(...Object.values(PASSWORDS), `git:${PASSWORDS.git}`);
  const objects = await story.prepare(rig);
  const logins = repos.map(({ url }, index) =>
    credentials('repository', `repository-${index}`, { url, username: 'git', password: PASSWORDS.git }),
  );
  rig.objects = [...logins, ...objects];
  rig.token = await install(rig, rig.objects);
  rig.secrets.push(rig.token);
  const installed = await rig.items();
  return rig;
}

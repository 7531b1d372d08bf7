import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../../core/base/errors.ts';
import type { Identity } from '../certificates.ts';
import { makePrivateFolder, writePrivateFile } from '../data-folder.ts';
import { freePorts, LOOPBACK } from '../loopback.ts';
import { keepRunning, startDaemon, untilReady } from './daemon.ts';
import { connect } from './kube.ts';
import { startKubelet } from './kubelet.ts';
import { startNode } from './node.ts';

export interface SandboxOptions {
  dir: string;
  /** Finds etcd, kube-apiserver and kube-controller-manager. */
  program(name: string): string;
  /** Trades memory, and surviving a power cut, for speed. */
  disposable?: boolean;
  /** Leaves out the controllers and the node, so that nothing happens by itself. */
  bare?: boolean;
  apiServerFlags?: string[];
}

/** What must stay the same across restarts for stored objects and copied kubeconfigs to stay valid. */
interface Lasting {
  ca: string;
  server: Identity;
  admin: Identity;
  token: string;
  accountKey: string;
  port: number;
}

// etcd has no authentication here, so it listens on sockets in the private folder. It insists on host:port names.
const ETCD_SOCKET = 'etcd-client:0';
const ETCD = `unix://${ETCD_SOCKET}`;
const ETCD_PEER = 'unix://etcd-peer:0';

const ETCD_FLAGS = [
  '--data-dir=etcd',
  `--listen-client-urls=${ETCD}`,
  `--advertise-client-urls=${ETCD}`,
  `--listen-peer-urls=${ETCD_PEER}`,
  `--initial-advertise-peer-urls=${ETCD_PEER}`,
  `--initial-cluster=default=${ETCD_PEER}`,
  '--enable-grpc-gateway=false',
];

const API_SERVER_FLAGS = [
  `--etcd-servers=${ETCD}`,
  `--bind-address=${LOOPBACK}`,
  `--advertise-address=${LOOPBACK}`,
  '--endpoint-reconciler-type=none',
  '--service-cluster-ip-range=10.96.0.0/16',
  '--tls-cert-file=server.crt',
  '--tls-private-key-file=server.key',
  '--client-ca-file=ca.crt',
  '--token-auth-file=tokens.csv',
  '--authorization-mode=RBAC',
  '--service-account-issuer=https://kubernetes.default.svc',
  '--service-account-key-file=accounts.key',
  '--service-account-signing-key-file=accounts.key',
  '--kubelet-preferred-address-types=InternalIP',
  '--kubelet-certificate-authority=ca.crt',
  '--kubelet-client-certificate=admin.crt',
  '--kubelet-client-key=admin.key',
  '--allow-privileged',
  '--profiling=false',
  // Asked to stop, it would otherwise serve nobody for a minute while it waits for its watches to end.
  '--shutdown-watch-termination-grace-period=2s',
];

const CONTROLLER_FLAGS = [
  '--kubeconfig=kubeconfig',
  '--secure-port=0',
  '--leader-elect=false',
  '--service-account-private-key-file=accounts.key',
  '--root-ca-file=ca.crt',
  // The stand-in node sends no heartbeats, and this controller would evict its pods for that.
  '--controllers=*,-node-lifecycle-controller',
  '--flex-volume-plugin-dir=flex-volumes',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
];

async function newLasting(): Promise<Lasting> {
  const { issueCertificates } = await import('../certificates.ts');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    ...(await issueCertificates()),
    token: randomBytes(24).toString('hex'),
    accountKey: String(privateKey.export({ type: 'sec1', format: 'pem' })),
    port: 0,
  };
}

const base64 = (text: string) => Buffer.from(text).toString('base64');

async function writeFiles(dir: string) {
  const statePath = join(dir, 'cluster.json');
  const saved: Lasting = existsSync(statePath) ? JSON.parse(readFileSync(statePath, 'utf8')) : await newLasting();
  const [port = 0] = await freePorts([saved.port]);
  const access = {
    server: `https://${LOOPBACK}:${port}`,
    token: saved.token,
    caData: base64(saved.ca),
    clientCertData: base64(saved.admin.cert),
    clientKeyData: base64(saved.admin.key),
    kubeconfig: join(dir, 'kubeconfig'),
  };
  const name = 'driftless-sandbox';
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: access.server, 'certificate-authority-data': access.caData } }],
    users: [{ name, user: { token: saved.token } }],
  };
  const files = {
    'cluster.json': JSON.stringify({ ...saved, port }),
    kubeconfig: JSON.stringify(kubeconfig, null, 2),
    'tokens.csv': `${saved.token},admin,admin,system:masters\n`,
    'ca.crt': saved.ca,
    'server.crt': saved.server.cert,
    'server.key': saved.server.key,
    'admin.crt': saved.admin.cert,
    'admin.key': saved.admin.key,
    'accounts.key': saved.accountKey,
  };
  for (const [file, content] of Object.entries(files)) writePrivateFile(join(dir, file), content);
  return { access, port, saved };
}

/** A SIGKILL of Driftless alone, and not of its process group, leaves the control plane running. */
async function clearEarlierRun(dir: string): Promise<void> {
  const path = join(dir, ETCD_SOCKET);
  // One that was killed a moment ago may still be going.
  for (let attempt = 0; attempt < 10; attempt++) {
    const socket = createConnection(path);
    const answered = await once(socket, 'connect').catch(() => undefined);
    socket.destroy();
    // etcd won't listen where an old socket lies.
    if (!answered) return rmSync(path, { force: true });
    await sleep(100);
  }
  throw new UserError(
    'FailedPrecondition',
    `the sandbox cluster of an earlier run is still up; end the processes named in ${dir}/*.pid`,
  );
}

/** A real Kubernetes control plane on loopback, with a stand-in for the node. It carries on from `dir`. */
export async function startSandboxCluster({ program, disposable, bare, ...options }: SandboxOptions) {
  const dir = resolve(options.dir);
  makePrivateFolder(dir);
  await clearEarlierRun(dir);
  const { access, port, saved } = await writeFiles(dir);

  await using opened = new AsyncDisposableStack();
  const env = disposable ? { GOGC: '400' } : undefined;
  function run(name: string, flags: string[]) {
    const daemon = startDaemon(program(name), flags, dir, { env });
    const startAgain = () => {
      if (name === 'etcd') rmSync(join(dir, ETCD_SOCKET), { force: true });
      return startDaemon(program(name), flags, dir, { env, logMode: 'a' });
    };
    opened.defer(keepRunning(daemon, startAgain));
    return daemon;
  }
  const etcd = run('etcd', [...ETCD_FLAGS, ...(disposable ? ['--unsafe-no-fsync'] : [])]);
  const apiServer = run('kube-apiserver', [
    ...API_SERVER_FLAGS,
    ...(options.apiServerFlags ?? []),
    `--secure-port=${port}`,
  ]);
  const kube = opened.adopt(connect(access), (it) => it.close());
  const answers = (path: string) => async () => (await kube.send('GET', path)).status === 200;
  await untilReady(answers('/readyz'), apiServer, etcd);

  if (!bare) {
    const controllers = run('kube-controller-manager', CONTROLLER_FLAGS);
    const kubelet = opened.adopt(await startKubelet(saved.ca, saved.server), (it) => it.stop());
    opened.defer((await startNode(kube, kubelet.port)).stop);
    await untilReady(answers('/api/v1/namespaces/default/serviceaccounts/default'), controllers, apiServer, etcd);
  }

  const running = opened.move();
  return { ...access, stop: () => running.disposeAsync() };
}

// Clusters that compact etcd every minute, and whose API server can be restarted.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { withLogSink } from '../../core/base/log.ts';
import { startCluster } from '../rig/cluster.js';
import { until } from './until.js';

/** A revision goes at the second compaction after it, and a restart skips up to two. */
const EXPIRES_WITHIN_MS = 8 * 60_000;
const LIST = '/api/v1/namespaces/default/configmaps?limit=1';

export async function startCompactingCluster(name, fail) {
  const apiServerFlags = ['--etcd-compaction-interval=1m'];
  // Each restart would be logged as a mishap.
  const cluster = await withLogSink(
    () => {},
    () => startCluster({ apiServerFlags }),
  );
  const pid = () => Number(readFileSync(join(dirname(cluster.kubeconfig), 'kube-apiserver.pid'), 'utf8'));
  const counts = { restarts: 0, expiredRevisions: 0 };
  let noted;

  return {
    ...cluster,
    name,
    counts,
    /** By turns in good order and with a kill. */
    async restart() {
      const old = pid();
      process.kill(old, counts.restarts++ % 2 ? 'SIGKILL' : 'SIGTERM');
      await until(async () =>
        pid() !== old && (await cluster.send('GET', '/readyz')).status === 200 ? [] : [`${name} has not restarted`],
      );
    },
    /** Asks for a revision that was noted earlier, and notes another once that one is refused with 410. */
    async checkCompaction() {
      const query = noted ? `&resourceVersion=${noted.version}&resourceVersionMatch=Exact` : '';
      const { status, body } = await cluster.send('GET', LIST + query).catch(() => ({}));
      if (!noted && status === 200) noted = { version: body.metadata.resourceVersion, at: Date.now() };
      else if (status === 410) {
        counts.expiredRevisions++;
        noted = undefined;
      } else if (status === 200 && Date.now() > noted.at + EXPIRES_WITHIN_MS) fail(`${name} does not compact`);
    },
  };
}

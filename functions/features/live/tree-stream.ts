import { ChangeFeed } from '../../../core/apps/requests/changes.ts';
import { digestOf } from '../../../core/base/json.ts';
import { LiveApplication } from '../../../core/features/live/application.ts';
import { type Call, operation } from '../../http/operation.ts';
import { type Batch, Stream } from '../../http/stream.ts';
import { APPLICATION_STREAM, type Granted, loadApp, type OneApp, onApp, oneApp } from '../../rest/application-guard.ts';
import { changesIn, windowOf } from '../../rest/watch.ts';

/** Pods come and go without a change to their app, so the cluster is also asked by the clock. */
const READ_EVERY_MS = { changed: 1000, progressing: 2000, settled: 10_000 };

async function* trees(call: Call, input: OneApp, { app }: Granted): AsyncGenerator<Batch> {
  const feed = new ChangeFeed(call.runtime, 'Application', { only: app.metadata });
  let [readAt, pause, sent] = [0, 0, ''];
  for await (const { changes } of changesIn(call, feed, windowOf(call))) {
    if (changes.some(({ type }) => type === 'DELETED')) return;
    if (changes.length > 0) pause = READ_EVERY_MS.changed;
    if (Date.now() < readAt + pause) continue;
    // Again each time, since the app may have moved to another project.
    const { found } = await loadApp(call, input, 'get');
    const tree = await (await LiveApplication.open(call.runtime, call.config, found)).tree();
    const isMoving = tree.nodes.some(({ health }) => health?.status === 'Progressing');
    const digest = digestOf(tree);
    yield { results: digest === sent ? [] : [tree] };
    [readAt, pause, sent] = [Date.now(), READ_EVERY_MS[isMoving ? 'progressing' : 'settled'], digest];
  }
}

export const TREE_STREAM = operation({
  method: 'GET',
  path: `${APPLICATION_STREAM}/{name}/resource-tree`,
  summary: "Stream an application's resource tree, now and whenever it changes",
  input: oneApp,
  guard: onApp('get'),
  handle: (call, input, granted) => Stream.open(trees(call, input, granted)),
});

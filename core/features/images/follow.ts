// The feature's part in an app's step.
import type { AppView, Update } from '../../apps/item/record.ts';
import type { Save } from '../../apps/step/context.ts';
import type { Observation } from '../../apps/step/publish/observers.ts';
import { digestOf } from '../../base/json.ts';
import { type Config, markUsed } from '../../control/objects/config.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import type { Key } from '../../platform/store/table.ts';
import { ASKING_APPS, type Follower, type FollowingItem, imageKey, listOf, summon, tellWriters } from './items.ts';
import { type Plan, planFor } from './plan.ts';

export async function observeApp(runtime: Runtime, config: Config, record: AppView): Promise<Observation | undefined> {
  const item: FollowingItem = record.pending;
  const plan = await planFor(config, item, record.app);
  if (!plan) return item.imageScans && { conditions: [], followUp: () => leave(runtime, item) };
  const result = plan.work && (await runtime.encryption.decrypt(item, item.imageResult));
  const problems = [...plan.problems, ...(result?.uid === record.app.metadata.uid ? result.problems : [])];
  return {
    conditions: [...new Set(problems)].map((message) => ({ type: 'ImageUpdateWarning', message })),
    followUp: (save) => follow(runtime, config, record, plan, save),
  };
}

/** Puts the app on its scans' lists and has its writer look at it, if anything has changed that matters to those. */
async function follow(runtime: Runtime, config: Config, record: AppView, { work }: Plan, save: Save): Promise<Update> {
  const { table, encryption } = runtime;
  const { app, status, facts, stored } = record;
  const { sk, imageScans: before = [], imagesTold }: FollowingItem = record.item;
  const seen = [facts.generation, status.summary?.images, status.sourceType, status.sourceTypes];
  const told = digestOf([app.metadata.uid, config.epoch, work && [work, seen, stored.refreshAt]]);
  if (told === imagesTold) return {};

  const byScan = Map.groupBy(work?.images ?? [], ({ scan }) => scan);
  const scans = [...byScan.keys()];
  await markUsed(runtime, config, PARTITIONS.images);
  // The writer reads the status from the table. And whenever this dies, the item must name each list that it is on.
  await save({ change: { set: { imageScans: [...new Set([...before, ...scans])], imagesTold: undefined } } });
  await table.put({ pk: ASKING_APPS, sk });
  await unfollow(
    runtime,
    sk,
    before.filter((scan) => !byScan.has(scan)),
  );
  if (work) {
    for (const [scan, images] of byScan) {
      const key = { pk: listOf(scan), sk };
      const queries = images.map(({ rule }) => rule.query);
      const { wanted } = images[0] as (typeof images)[number];
      const wish = await encryption.encrypt(key, 'control', { ...wanted, queries });
      await table.put<Follower>({ ...key, writer: work.writer, wish });
      if (stored.refreshAt) await raiseNotBefore(runtime, scan, stored.refreshAt);
    }
    await summon(runtime, scans);
    await tellWriters(runtime, [{ sk, writer: work.writer }]);
  }
  return { change: { set: { imageScans: scans, imagesTold: told } } };
}

const raiseNotBefore = ({ table }: Runtime, scan: string, time: number) =>
  table.update(imageKey(scan), {
    set: { notBefore: time },
    when: [{ present: 'pk' }, { either: [{ absent: 'notBefore' }, { attribute: 'notBefore', is: '<', value: time }] }],
  });

/** A scan with no followers removes itself. */
async function unfollow(runtime: Runtime, sk: string, scans: string[]): Promise<void> {
  await Promise.all(scans.map((scan) => runtime.table.remove({ pk: listOf(scan), sk })));
  await summon(runtime, scans);
}

/** Takes an app off all lists. */
export async function leave(runtime: Runtime, item: Key): Promise<Update> {
  const { sk, imageScans = [] } = item as FollowingItem;
  await unfollow(runtime, sk, imageScans);
  await runtime.table.remove({ pk: ASKING_APPS, sk });
  return {
    change: { set: { imageScans: undefined, imagesTold: undefined, imageResult: undefined, imageResultId: undefined } },
  };
}

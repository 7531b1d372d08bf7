import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dueIndex, EXPIRES, PARTITIONS, queueAttributes } from '../../core/platform/store/layout.ts';
import { startStandIns, withDataFolder } from '../../infra/local/stand-ins.ts';
import { ROOT } from '../rig/programs.js';
import { clientsOf } from './aws-clients.js';

const TableName = 'driftless';
const { dueAt } = queueAttributes('render');
const key = (pk, sk = 'a') => ({ pk: { S: pk }, sk: { S: sk } });
const inPartition = (pk, more) => ({
  TableName,
  KeyConditionExpression: 'pk = :pk',
  ExpressionAttributeValues: { ':pk': { S: pk } },
  ...more,
});

function folder() {
  const dataDir = mkdtempSync(join(tmpdir(), 'driftless-data-'));
  onTestFinished(() => rmSync(dataDir, { recursive: true, force: true }));
  return dataDir;
}

async function open(dataDir = folder()) {
  const standIns = await startStandIns({ dataDir });
  onTestFinished(standIns.stop);
  const as = (name) => clientsOf(standIns.variablesFor(name));
  return { ...standIns, ...as('operator'), as, dataDir, variables: standIns.variablesFor('operator') };
}

describe('roles', () => {
  test('a caller with an unknown key is refused', async () => {
    const { variables } = await open();
    const { dynamo } = clientsOf({ ...variables, DRIFTLESS_AWS_ACCESS_KEY: 'wrong' });
    await expect(dynamo.getItem({ TableName, Key: key('meta') })).rejects.toHaveProperty(
      'name',
      'UnrecognizedClientException',
    );
  });

  test('a function writes only its own partitions, and may not scan', async () => {
    const { dynamo } = (await open()).as('render');
    await dynamo.putItem({ TableName, Item: key(PARTITIONS.repos) });
    await expect(dynamo.putItem({ TableName, Item: key(`${PARTITIONS.objects}AppProject`) })).rejects.toMatchObject({
      name: 'AccessDeniedException',
      message: expect.stringContaining('render is not authorized to perform dynamodb:PutItem on partition object#'),
    });
    await expect(dynamo.scan({ TableName })).rejects.toHaveProperty('name', 'AccessDeniedException');
  });

  test('a grant by attribute covers updates, conditions and values that are read', async () => {
    const { dynamo } = (await open()).as('webhook');
    const update = (UpdateExpression, more) =>
      dynamo.updateItem({
        TableName,
        Key: key(PARTITIONS.repos),
        UpdateExpression,
        ExpressionAttributeNames: { '#due': dueAt },
        ExpressionAttributeValues: { ':now': { N: '1' } },
        ...more,
      });
    await update('SET #due = if_not_exists(#due, :now)', { ConditionExpression: 'NOT attribute_exists(#due.inner1)' });
    await expect(update('SET #due = :now, refs = :now')).rejects.toThrow('naming refs');
    await expect(update('SET #due = refs + :now')).rejects.toThrow('naming refs');
    await expect(update('SET #due = :now', { ConditionExpression: 'size(refs[0]) > :now' })).rejects.toThrow('refs');
    await expect(update('SET #due = :now', { ConditionExpression: 'refs IN (:now)' })).rejects.toThrow('naming refs');
    await expect(dynamo.deleteItem({ TableName, Key: key(PARTITIONS.repos) })).rejects.toThrow('DeleteItem');
  });

  test('a function sends to and invokes only what its description lists', async () => {
    const { as, variables } = await open();
    const { sqs, lambda } = as('watch');
    const Entries = [{ Id: '1', MessageBody: '{}' }];
    const sent = await sqs.sendMessageBatch({ QueueUrl: variables.DRIFTLESS_RECONCILE_QUEUE, Entries });
    expect(sent.Successful).toHaveLength(1);
    await expect(sqs.sendMessageBatch({ QueueUrl: variables.DRIFTLESS_RENDER_QUEUE, Entries })).rejects.toThrow(
      'sqs:SendMessage on render',
    );
    await expect(sqs.receiveMessage({ QueueUrl: variables.DRIFTLESS_RENDER_QUEUE })).rejects.toThrow('not authorized');
    await expect(lambda.invoke({ FunctionName: 'gateway' })).rejects.toHaveProperty('name', 'AccessDeniedException');
  });
});

describe('limits', () => {
  test('an item over 400 KB, a message over 1 MiB and a delay over 15 minutes are refused', async () => {
    const { dynamo, sqs, variables } = await open();
    const QueueUrl = variables.DRIFTLESS_RENDER_QUEUE;
    const Item = { ...key('meta'), text: { S: 'x'.repeat(400 * 1024) } };
    await expect(dynamo.putItem({ TableName, Item })).rejects.toThrow('Item size has exceeded');
    await expect(sqs.sendMessage({ QueueUrl, MessageBody: 'x'.repeat(2 ** 20 + 1) })).rejects.toThrow('1048576 bytes');
    await expect(sqs.sendMessage({ QueueUrl, MessageBody: 'x', DelaySeconds: 901 })).rejects.toThrow('DelaySeconds');
  });

  test('a query stops at 1 MB and carries on from there, in either direction', async () => {
    const { dynamo } = await open();
    const text = { S: 'x'.repeat(300_000) };
    for (const sk of 'abcdef') await dynamo.putItem({ TableName, Item: { ...key('meta', sk), text } });
    const letters = ({ Items }) => Items.map(({ sk }) => sk.S).join('');
    for (const [ScanIndexForward, expected] of [
      [true, ['abcd', 'ef']],
      [false, ['fedc', 'ba']],
    ]) {
      const first = await dynamo.query(inPartition('meta', { ScanIndexForward }));
      const rest = await dynamo.query(
        inPartition('meta', { ScanIndexForward, ExclusiveStartKey: first.LastEvaluatedKey }),
      );
      expect([letters(first), letters(rest)]).toEqual(expected);
    }
  });

  test('of many writers with one condition, one wins', async () => {
    const { dynamo } = await open();
    const put = () => dynamo.putItem({ TableName, Item: key('meta'), ConditionExpression: 'attribute_not_exists(pk)' });
    const results = await Promise.allSettled(Array.from({ length: 10 }, put));
    expect(results.map(({ reason }) => reason?.name).filter(Boolean)).toEqual(
      Array(9).fill('ConditionalCheckFailedException'),
    );
  });

  test('expiry removes only items whose time has passed', async () => {
    const { dynamo, table } = await open();
    await dynamo.putItem({ TableName, Item: { ...key('meta', 'old'), [EXPIRES]: { N: '100' } } });
    await dynamo.putItem({ TableName, Item: { ...key('meta', 'young'), [EXPIRES]: { N: '300' } } });
    await dynamo.putItem({ TableName, Item: key('meta', 'lasting') });
    table.expire(200_000);
    expect((await dynamo.query(inPartition('meta'))).Items.map(({ sk }) => sk.S)).toEqual(['lasting', 'young']);
  });

  test('what expired while Driftless was stopped goes when it starts, and a file of any age shrinks', async () => {
    const { dynamo, dataDir, stop } = await open();
    const expired = { [EXPIRES]: { N: '100' }, text: { S: 'x'.repeat(300_000) } };
    for (const sk of 'abcd') await dynamo.putItem({ TableName, Item: { ...key('meta', sk), ...expired } });
    await stop();
    const file = join(dataDir, 'table.db');
    const asInTheFirstRelease = new DatabaseSync(file);
    asInTheFirstRelease.exec('PRAGMA auto_vacuum = NONE; VACUUM');
    asInTheFirstRelease.close();
    expect(statSync(file).size).toBeGreaterThan(1_200_000);

    await (await startStandIns({ dataDir, invoke() {} })).stop();
    expect(statSync(file).size).toBeLessThan(100_000);
  });
});

describe('the data folder', () => {
  test('it and its key are private', async () => {
    const { dataDir, variables } = await open(join(folder(), 'new'));
    expect(statSync(dataDir).mode & 0o777).toBe(0o700);
    const { mode, size } = statSync(variables.DRIFTLESS_KEY_FILE);
    expect([mode & 0o777, size]).toEqual([0o600, 32]);
  });

  test('data whose key is gone is refused, and no new key is made', async () => {
    const { dataDir, dynamo, variables, stop } = await open();
    await dynamo.putItem({ TableName, Item: key('meta') });
    await stop();
    rmSync(variables.DRIFTLESS_KEY_FILE);
    await expect(startStandIns({ dataDir })).rejects.toThrow(/master\.key is missing/);
    await expect(startStandIns({ dataDir })).rejects.toThrow(/master\.key is missing/);
  });

  test('a command reaches the data whether or not an instance has it open', async () => {
    const { dataDir, dynamo, stop } = await open();
    await dynamo.putItem({ TableName, Item: key('meta') });
    const read = () => withDataFolder(dataDir, (variables) => clientsOf(variables).dynamo.query(inPartition('meta')));
    expect((await read()).Count).toBe(1);
    await stop();
    expect((await read()).Count).toBe(1);
    await expect(withDataFolder(folder(), () => {})).rejects.toThrow('holds no Driftless data');
  });

  test('indexes are rebuilt when the layout differs from the one that wrote them', async () => {
    const { dataDir, dynamo, stop } = await open();
    await dynamo.putItem({ TableName, Item: { ...key('repo'), [dueAt]: { N: '1' } } });
    await stop();
    const database = new DatabaseSync(join(dataDir, 'table.db'));
    database.exec("DELETE FROM rows WHERE space != 'items'");
    database.close();
    const found = await (await open(dataDir)).dynamo.query(inPartition('repo', { IndexName: dueIndex('render') }));
    expect(found.Count).toBe(1);
  });

  test('one process holds it, and a kill amid writes loses no item, index entry or message', async () => {
    const dataDir = folder();
    const writer = `
      import { startStandIns } from './infra/local/stand-ins.ts';
      const { table, queues } = await startStandIns({ dataDir: process.argv[1] });
      await queues.call('SendMessage', { QueueUrl: 'render', MessageBody: 'in flight' });
      queues.receive('render', 1);
      for (let n = 1; ; n++) {
        const Item = { pk: { S: 'repo' }, sk: { S: String(n % 50) }, ${dueAt}: { N: String(n) } };
        await table.call('PutItem', { TableName: 'driftless', Item });
        if (n === 100) console.log('written');
      }`;
    const child = spawn(process.execPath, ['--input-type=module', '-e', writer, dataDir], { cwd: ROOT });
    onTestFinished(() => child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    await expect(startStandIns({ dataDir })).rejects.toThrow(`another Driftless is using ${dataDir}`);
    child.kill('SIGKILL');
    await once(child, 'exit');

    const { dynamo, queues } = await open(dataDir);
    const items = (await dynamo.query(inPartition('repo'))).Items;
    const indexed = (await dynamo.query(inPartition('repo', { IndexName: dueIndex('render') }))).Items;
    expect(items).toHaveLength(50);
    expect(indexed).toEqual(items.toSorted((a, b) => a[dueAt].N - b[dueAt].N));
    expect(queues.receive('render', 10).map(({ body }) => body)).toEqual(['in flight']);
  });
});

// What DynamoDB would bill for a call, by its published rules.
import db from 'dynalite/db/index.js';
import { INDEXES } from '../../core/platform/store/layout.ts';

const sizeOf = (item) => (item ? db.itemSize(item) : 0);
const blocks = (bytes, size) => Math.max(1, Math.ceil(bytes / size));

/** An index costs a write when its entry comes, goes or changes, and two when the entry's key moves. */
function indexUnits(before, after, { hashKey, rangeKey, projected }) {
  const entryOf = (item) =>
    item?.[hashKey] &&
    item[rangeKey] &&
    Object.fromEntries(
      ['pk', 'sk', hashKey, rangeKey, ...projected].flatMap((name) => (item[name] ? [[name, item[name]]] : [])),
    );
  const [old, next] = [entryOf(before), entryOf(after)];
  if (JSON.stringify(old) === JSON.stringify(next)) return 0;
  const keyOf = (entry) => JSON.stringify([entry[hashKey], entry[rangeKey]]);
  const written = old && next && keyOf(old) === keyOf(next) ? [next] : [old, next].filter(Boolean);
  return written.reduce((sum, entry) => sum + blocks(sizeOf(entry), 1024), 0);
}

/** Makes the call, and tells `bill` its read and write units. A failed condition is billed too. */
export async function billed(call, action, input, bill) {
  if (action === 'GetItem' || action === 'Query') {
    const result = await call(action, input);
    // A projection saves nothing: the whole of each item is billed.
    const { ProjectionExpression: projection, ExpressionAttributeNames: names, ...rest } = input;
    const used = Object.entries(names ?? {}).filter(([alias]) =>
      new RegExp(`${alias}\\b`).test(rest.KeyConditionExpression),
    );
    const whole = projection
      ? await call(action, { ...rest, ExpressionAttributeNames: used.length ? Object.fromEntries(used) : undefined })
      : result;
    const bytes = (whole.Items ?? [whole.Item]).reduce((sum, item) => sum + sizeOf(item), 0);
    bill({ readUnits: blocks(bytes, 4096) * (input.ConsistentRead ? 1 : 0.5) });
    return result;
  }
  const { pk, sk } = input.Key ?? input.Item ?? {};
  if (!pk) return call(action, input);
  const read = async () => (await call('GetItem', { TableName: input.TableName, Key: { pk, sk } })).Item;
  // The stand-in carries out a call at once, so nothing comes between these three.
  const [before, outcome, after] = await Promise.allSettled([read(), call(action, input), read()]);
  const inIndexes = Object.values(INDEXES).reduce(
    (sum, index) => sum + indexUnits(before.value, after.value, index),
    0,
  );
  bill({ writeUnits: blocks(Math.max(sizeOf(before.value), sizeOf(after.value)), 1024) + inIndexes });
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import deleteItem from 'dynalite/actions/deleteItem.js';
import getItem from 'dynalite/actions/getItem.js';
import putItem from 'dynalite/actions/putItem.js';
import query from 'dynalite/actions/query.js';
import scan from 'dynalite/actions/scan.js';
import updateItem from 'dynalite/actions/updateItem.js';
import db from 'dynalite/db/index.js';
import deleteItemRules from 'dynalite/validations/deleteItem.js';
import getItemRules from 'dynalite/validations/getItem.js';
import validations from 'dynalite/validations/index.js';
import putItemRules from 'dynalite/validations/putItem.js';
import queryRules from 'dynalite/validations/query.js';
import scanRules from 'dynalite/validations/scan.js';
import updateItemRules from 'dynalite/validations/updateItem.js';
import { EXPIRES } from '../../core/platform/store/layout.ts';
import { READ_ACTIONS, tableDefinition } from '../table.ts';
import { AwsError, type AwsInput } from './aws-error.ts';
import { parseExpressionsOnce } from './expressions.ts';
import { skipUnchangedIndexes } from './indexes.ts';
import { openRows } from './rows.ts';

export const TABLE_NAME = 'driftless';
const ITEMS = 'items';
const LAYOUT = 'layout';
const MAX_ITEM_BYTES = 400 * 1024;

const OPERATIONS = new Map([
  ['GetItem', { action: getItem, rules: getItemRules }],
  ['Query', { action: query, rules: queryRules }],
  ['Scan', { action: scan, rules: scanRules }],
  ['PutItem', { action: putItem, rules: putItemRules }],
  ['UpdateItem', { action: updateItem, rules: updateItemRules }],
  ['DeleteItem', { action: deleteItem, rules: deleteItemRules }],
]);

function asAwsError(error: unknown): unknown {
  const { body, statusCode } = error as {
    body?: { __type: string; message?: string; Message?: string };
    statusCode?: number;
  };
  if (!body) return error;
  return new AwsError(body.__type.replace(/.*#/, ''), body.message ?? body.Message ?? '', statusCode);
}

/**
 * Stands for DynamoDB's table id, and differs for a copy of the folder. A new copy has new inodes, and one made over the
 * old files moves the key's change time, which nothing else does and no tool can preserve.
 */
function identityOf(dataDir: string): string {
  const stat = (name: string) => statSync(join(dataDir, name), { bigint: true });
  return `${stat('table.db').ino}-${stat('master.key').ctimeNs}`;
}

/** DynamoDB's operations as dynalite implements them, over a file that only one process can open. */
export function openTable(dataDir: string) {
  parseExpressionsOnce();
  skipUnchangedIndexes();
  const rows = openRows(join(dataDir, 'table.db'));
  const definition = tableDefinition(TABLE_NAME);
  const items = rows.space(ITEMS);
  const store = {
    options: { maxItemSize: MAX_ITEM_BYTES },
    getTable: (name: string, done: (error: unknown, table?: object) => void) =>
      name === TABLE_NAME
        ? done(null, definition)
        : done(new AwsError('ResourceNotFoundException', 'Requested resource not found')),
    getItemDb: () => items,
    getIndexDb: (_type: string, _table: string, index: string) => rows.space(`index/${index}`),
  };

  async function call(name: string, raw: AwsInput): Promise<object> {
    if (name === 'DescribeTable') return { Table: { TableName: TABLE_NAME, TableId: identityOf(dataDir) } };
    const operation = OPERATIONS.get(name);
    if (!operation) throw new AwsError('UnknownOperationException', `${name} is not available on one machine`);
    const { action, rules } = operation;
    const { promise, resolve, reject } = Promise.withResolvers<object>();
    try {
      const input = validations.checkTypes(raw, rules.types);
      validations.checkValidations(input, rules.types, rules.custom, store);
      const run = () => action(store, input, (error, output = {}) => (error ? reject(error) : resolve(output)));
      if (READ_ACTIONS.includes(name)) run();
      else rows.atomically(run);
      return await promise;
    } catch (error) {
      throw asAwsError(error);
    }
  }

  // DynamoDB fills an index that a later version adds. Here all are rebuilt.
  if (!isDeepStrictEqual([...rows.values(LAYOUT)], [definition])) {
    rows.atomically(() => {
      rows.clearExcept(ITEMS);
      for (const item of rows.values(ITEMS)) db.updateIndexes(store, definition, undefined, item, () => {});
      rows.space(LAYOUT).put('table', definition, () => {});
    });
  }

  return {
    call,
    hasItems: (): boolean => [...rows.values(ITEMS, { limit: 1 })].length > 0,
    /** What DynamoDB's TTL does. */
    expire(now = Date.now()): void {
      const isExpired = (item: AwsInput) => Number((item[EXPIRES] as { N?: string } | undefined)?.N) < now / 1000;
      const keys = [
        ...rows
          .values(ITEMS)
          .filter(isExpired)
          .map(({ pk, sk }) => ({ pk, sk })),
      ];
      rows.atomically(() => {
        for (const Key of keys) deleteItem(store, { TableName: TABLE_NAME, Key }, () => {});
      });
      rows.shrink();
    },
    close: rows.close,
  };
}

export type Table = ReturnType<typeof openTable>;

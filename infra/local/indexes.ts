import db from 'dynalite/db/index.js';
import type { tableDefinition } from '../table.ts';

type Definition = ReturnType<typeof tableDefinition>;

const { updateIndexes } = db;

/** dynalite works out and writes all of an item's index entries at every write, and most writes move none of them. */
export function skipUnchangedIndexes(): void {
  db.updateIndexes = (store, table, before, after, done) => {
    const isChanged = (name: string) => JSON.stringify(before?.[name]) !== JSON.stringify(after?.[name]);
    const GlobalSecondaryIndexes = (table as Definition).GlobalSecondaryIndexes.filter(
      ({ KeySchema, Projection }) =>
        KeySchema.some(({ AttributeName }) => isChanged(AttributeName)) || Projection.NonKeyAttributes?.some(isChanged),
    );
    updateIndexes(store, { ...table, GlobalSecondaryIndexes }, before, after, done);
  };
}

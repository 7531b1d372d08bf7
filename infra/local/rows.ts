import { dirname } from 'node:path';
import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { Readable } from 'node:stream';
import { messageOf, UserError } from '../../core/base/errors.ts';

type Done = (error: null, value?: unknown) => void;
type Bound = 'gt' | 'gte' | 'lt' | 'lte';
type Range = Partial<Record<Bound, string>> & { reverse?: boolean; limit?: number };

const OPERATORS: Record<Bound, string> = { gt: '>', gte: '>=', lt: '<', lte: '<=' };
const SQLITE_BUSY = 5;
const INCREMENTAL_VACUUM = 2;
/** SQLite starts its log again at 4 MiB, but would keep the length that one large transaction gave the file. */
const KEPT_LOG_BYTES = 8 * 2 ** 20;

/** The exclusive lock is the operating system's, so it goes with the process however that ends. */
function openExclusively(path: string): DatabaseSync {
  const database = new DatabaseSync(path, { timeout: 1000 });
  try {
    database.exec(`
      PRAGMA locking_mode = EXCLUSIVE;
      PRAGMA journal_mode = WAL;
      PRAGMA journal_size_limit = ${KEPT_LOG_BYTES};
      PRAGMA synchronous = NORMAL;
      BEGIN EXCLUSIVE;
      CREATE TABLE IF NOT EXISTS rows (space TEXT, key TEXT, value TEXT, PRIMARY KEY (space, key));
      COMMIT;`);
    // Only a file that has been written again with this setting can shrink.
    if (database.prepare('PRAGMA auto_vacuum').get()?.auto_vacuum !== INCREMENTAL_VACUUM)
      database.exec(`PRAGMA auto_vacuum = ${INCREMENTAL_VACUUM}; VACUUM`);
    return database;
  } catch (error) {
    database.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) {
      throw new UserError('Aborted', `another Driftless is using ${dirname(path)}; stop it, or choose another folder`);
    }
    throw new UserError('FailedPrecondition', `cannot open ${path}: ${messageOf(error)}`);
  }
}

/**
 * Ordered key-value spaces in one SQLite file, in the shape that dynalite expects of its storage. Its own LevelDB
 * storage writes an item and its index entries separately, so a kill between them would hide due work for good.
 */
export function openRows(path: string) {
  const database = openExclusively(path);
  const select = database.prepare('SELECT value FROM rows WHERE space = ? AND key = ?');
  const upsert = database.prepare('INSERT INTO rows VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value');
  const remove = database.prepare('DELETE FROM rows WHERE space = ? AND key = ?');
  const [begin, commit] = [database.prepare('BEGIN'), database.prepare('COMMIT')];
  // A statement serves one reader at a time, and holds memory that the garbage collector doesn't count.
  const idle = new Map<string, StatementSync[]>();

  function* values(space: string, range: Range = {}): Generator<Record<string, unknown>> {
    const bounds = (Object.keys(OPERATORS) as Bound[]).filter((bound) => range[bound] !== undefined);
    const where = bounds.map((bound) => `AND key ${OPERATORS[bound]} ?`).join(' ');
    const order = range.reverse ? 'DESC' : 'ASC';
    const sql = `SELECT value FROM rows WHERE space = ? ${where} ORDER BY key ${order} LIMIT ?`;
    const statement = idle.get(sql)?.pop() ?? database.prepare(sql);
    try {
      for (const row of statement.iterate(space, ...bounds.map((bound) => range[bound] ?? ''), range.limit ?? -1)) {
        yield JSON.parse(String(row.value));
      }
    } finally {
      idle.set(sql, [...(idle.get(sql) ?? []), statement]);
    }
  }

  return {
    values,
    space: (space: string) => ({
      // Every call here is synchronous, so one write can't interleave with another.
      lock: (_key: string, locked: (release: (done: Done) => Done) => void) => locked((done) => done),
      get(key: string, done: Done) {
        const row = select.get(space, key);
        done(null, row && JSON.parse(String(row.value)));
      },
      put(key: string, value: unknown, done: Done) {
        upsert.run(space, key, JSON.stringify(value));
        done(null);
      },
      del(key: string, done: Done) {
        remove.run(space, key);
        done(null);
      },
      createValueStream: (range: Range) => Readable.from(values(space, range)),
    }),
    clearExcept: (space: string) => void database.prepare('DELETE FROM rows WHERE space != ?').run(space),
    atomically<T>(work: () => T): T {
      begin.run();
      try {
        const result = work();
        commit.run();
        return result;
      } catch (error) {
        if (database.isTransaction) database.exec('ROLLBACK');
        throw error;
      }
    },
    /** Gives the pages that hold nothing back to the file system. */
    shrink: () => database.exec('PRAGMA incremental_vacuum'),
    close: () => database.close(),
  };
}

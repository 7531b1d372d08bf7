import { z } from 'zod';
import { readCursor, writeCursor } from '../../core/apps/requests/pages.ts';
import { MAX_SUBMISSIONS, submissionSchema } from '../../core/features/migration/contract.ts';
import { exportObjects } from '../../core/features/migration/export.ts';
import { describeDestination, receiveAll } from '../../core/features/migration/receive.ts';
import { Listing } from '../http/listing.ts';
import { administering, operation, signedIn } from '../http/operation.ts';
import { flag, MAX_PAGE, pageInput } from '../http/parameters.ts';

const IMPORT = '/api/v1/import';

const administrator = administering('import');

export const MIGRATION_OPERATIONS = [
  operation({
    method: 'GET',
    path: IMPORT,
    summary: 'Get what an import must know of this installation',
    input: z.object({}),
    guard: administrator,
    handle: ({ runtime, config }) => describeDestination(runtime, config),
  }),
  operation({
    method: 'POST',
    path: IMPORT,
    summary: "Store some of an Argo CD's objects, with its applications and sets paused",
    input: z.object({ items: z.array(submissionSchema).max(MAX_SUBMISSIONS), dryRun: z.boolean().default(false) }),
    guard: administrator,
    audited: { resource: 'installation', action: 'import' },
    handle: async (call, { items, dryRun }) => ({ items: await receiveAll(call, items, dryRun) }),
  }),
  operation({
    method: 'GET',
    path: '/api/v1/export',
    summary: 'Get the control objects that the caller may read, as manifests',
    input: z.object({ credentials: flag, paused: flag, ...pageInput }),
    guard: signedIn,
    audited: { resource: 'installation', action: 'export' },
    verbatim: true,
    async handle(call, { limit, continue: cursor, ...options }, caller) {
      call.audit.object = options.credentials ? 'with credentials' : 'without credentials';
      const { after, position } = await readCursor(call, cursor);
      const range = limit || cursor ? { after, limit: limit || MAX_PAGE } : undefined;
      const { pages, omitted, next } = await exportObjects(call.runtime, call.config, caller, { ...options, range });
      const metadata = range && { continue: await writeCursor(call, next, position) };
      return new Listing(pages, () => ({ metadata, omitted: omitted() }));
    },
  }),
];

import { z } from 'zod';
import { invalid } from '../../base/errors.ts';
import { decryptClaims, encryptClaims } from '../../control/access/signing.ts';
import type { ApiCall } from '../../control/administration/call.ts';
import { rangeOfApplications } from '../repos/heads.ts';
import { currentPosition } from './changes.ts';

const cursorSchema = z.object({ afterApp: z.string(), position: z.number() });

/** A cursor is encrypted, since it names an app that the caller may not be allowed to see. */
export const writeCursor = ({ runtime, config }: ApiCall, afterApp: string | undefined, position: number) =>
  afterApp === undefined ? undefined : encryptClaims(runtime, config, { afterApp, position });

export async function readCursor({ runtime, config }: ApiCall, encrypted: string | undefined) {
  const cursor = encrypted ? cursorSchema.safeParse(await decryptClaims(runtime, config, encrypted)).data : undefined;
  if (encrypted && !cursor) throw invalid('continue must be the metadata.continue of the previous page');
  return { after: cursor?.afterApp, position: cursor?.position ?? currentPosition() };
}

export async function readPage(call: ApiCall, limit: number, encrypted: string | undefined) {
  const { after, position } = await readCursor(call, encrypted);
  const { pages, next } = await rangeOfApplications(call.runtime, { after, limit });
  return { pages, position, next: await writeCursor(call, next, position) };
}

import { createHash, hash } from 'node:crypto';
import type { Listing } from './listing.ts';
import type { Call } from './operation.ts';

/** A proxy that compresses a reply may make its tag weak. */
const opaque = (tag: string) => tag.trim().replace(/^W\//, '');

/** Tags the reply to a GET, and gives a 304 if the client already has that. Call it only after the guard has passed. */
export function notModified({ request, headers }: Call, tag: string): Response | undefined {
  if (request.method !== 'GET') return undefined;
  headers.set('etag', tag);
  const known = request.headers.get('if-none-match')?.split(',').map(opaque);
  return known?.includes(opaque(tag)) ? new Response(null, { status: 304 }) : undefined;
}

/** Unless the operation has tagged its reply, the tag is a digest of the very text that the caller is shown. */
export function jsonReply(call: Call, result: unknown): Response {
  const text = JSON.stringify(result);
  const unchanged = !call.headers.has('etag') && notModified(call, `"${hash('sha256', text, 'base64url')}"`);
  return unchanged || new Response(text, { headers: { 'content-type': 'application/json' } });
}

/** The same for a list that needn't fit in memory. */
export async function jsonListReply(call: Call, listing: Listing): Promise<Response> {
  const spooled = await listing.spool(call, (value) => Buffer.from(`,${JSON.stringify(value)}`));
  const opening = JSON.stringify({ ...listing.rest(), [listing.field]: [] }).slice(0, -']}'.length);
  function* text(): Generator<Uint8Array> {
    yield Buffer.from(opening);
    let isFirst = true;
    for (const part of spooled.parts) {
      yield isFirst ? part.subarray(1) : part;
      isFirst = false;
    }
    yield Buffer.from(']}');
  }
  const digest = text().reduce((sum, part) => sum.update(part), createHash('sha256'));
  const unchanged = notModified(call, `"${digest.digest('base64url')}"`);
  if (unchanged) spooled.close();
  return unchanged ?? new Response(spooled.body(text()), { headers: { 'content-type': 'application/json' } });
}

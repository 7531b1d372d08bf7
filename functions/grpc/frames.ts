import { CODES, invalid, UserError } from '../../core/base/errors.ts';
import { asUserError } from '../http/failure.ts';
import type { Spooled } from '../http/listing.ts';
import { PaddedFrame } from './padded-frame.ts';

const HEADER_BYTES = 5;
const MESSAGE = 0;
const TRAILER = 0x80;
const MAX_MESSAGES = 10_000;
const MAX_MESSAGE_CHARACTERS = 4000;

export const GRPC_WEB = 'application/grpc-web';
const HEADERS = { 'content-type': `${GRPC_WEB}+proto` };

function headerOf(flag: number, length: number): Buffer {
  const header = Buffer.of(flag, 0, 0, 0, 0);
  header.writeUInt32BE(length, 1);
  return header;
}

const frame = (flag: number, payload: Uint8Array) => Buffer.concat([headerOf(flag, payload.length), payload]);

const trailer = (fields: Record<string, string>) =>
  frame(
    TRAILER,
    Buffer.from(
      Object.entries(fields)
        .map(([name, value]) => `${name}: ${value}\r\n`)
        .join(''),
    ),
  );

const SUCCESS = trailer({ 'grpc-status': '0' });

/** The one message of a request's body. */
export function unframed(body: Buffer): Buffer {
  if (body.length < HEADER_BYTES || body.readUInt32BE(1) !== body.length - HEADER_BYTES)
    throw invalid('the request body must be one gRPC-web frame');
  if (body[0] !== MESSAGE) throw new UserError('Unimplemented', 'compressed messages are not supported');
  return body.subarray(HEADER_BYTES);
}

/** The messages of a client that streams. */
export function messagesIn(body: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  for (let at = 0; at < body.length; ) {
    const end = at + HEADER_BYTES + (at + HEADER_BYTES <= body.length ? body.readUInt32BE(at + 1) : 0);
    if (messages.push(unframed(body.subarray(at, end))) > MAX_MESSAGES)
      throw new UserError('TooLarge', `the request holds more than ${MAX_MESSAGES} messages`);
    at = end;
  }
  return messages;
}

export const messageReply = (message: Uint8Array): Response =>
  new Response(new Uint8Array(Buffer.concat([frame(MESSAGE, message), SUCCESS])), { headers: HEADERS });

/** One message, which goes on with the parts of a spool. */
export function listReply(opening: Uint8Array, { parts, size, body }: Spooled): Response {
  function* bytes(): Generator<Uint8Array> {
    yield headerOf(MESSAGE, opening.length + size);
    yield opening;
    yield* parts;
    yield SUCCESS;
  }
  return new Response(body(bytes()), { headers: HEADERS });
}

/** With `blank`, an empty batch keeps the stream alive. That message is sent only if no other can end the silence. */
export function messagesReply(batches: AsyncIterable<Uint8Array[]>, blank?: Uint8Array): Response {
  let begun: PaddedFrame | undefined;
  function keepAlive(): Buffer {
    if (begun) return begun.pad();
    begun = new PaddedFrame();
    return headerOf(MESSAGE, begun.length);
  }
  function framed(message: Uint8Array): Buffer {
    const open = begun;
    begun = undefined;
    if (!open || !blank) return frame(MESSAGE, message);
    return open.fits(message) ? open.close(message) : Buffer.concat([open.close(blank), frame(MESSAGE, message)]);
  }

  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      for await (const messages of batches) {
        if (messages.length > 0) yield Buffer.concat(messages.map(framed));
        else if (blank) yield keepAlive();
      }
      if (begun && blank) yield begun.close(blank);
      yield SUCCESS;
    } catch (error) {
      // The CLI takes any trailer for success, unread. Only a missing one tells it that the stream was cut short.
      asUserError(error);
    }
  }
  return new Response(ReadableStream.from(chunks()), { headers: HEADERS });
}

/** The CLI reads a failure from the headers of a 200 alone, and shows its message undecoded. */
export function failureReply(error: unknown): Response {
  const { code, message } = asUserError(error);
  const line = message.slice(0, MAX_MESSAGE_CHARACTERS).toWellFormed().replaceAll(/\s+/g, ' ').trim();
  const status = {
    'grpc-status': String(CODES[code].grpc),
    'grpc-message': line.replaceAll(/[^ -~]+/g, encodeURIComponent),
  };
  return new Response(new Uint8Array(trailer(status)), { headers: { ...HEADERS, ...status } });
}

import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readPack } from '../../../core/sources/git/pack.ts';

test('a small object holds no more memory than its own bytes, by which the cache is bounded', async () => {
  const [header, blobOfFive] = [Buffer.from('PACK\0\0\0\x02\0\0\0\x01'), Buffer.of(0x35)];
  const [{ content }] = (await readPack(Buffer.concat([header, blobOfFive, deflateSync('hello')]), () => {})).values();
  expect([String(content), content.buffer.byteLength]).toEqual(['hello', 5]);
});

import { expect, test } from 'vitest';
import { maskUrl, maskUrlsIn } from '../../core/base/model/url-secrets.ts';
import { editYaml } from '../../core/base/yaml/edit.ts';
import { parseYaml } from '../../core/base/yaml/parse.ts';
import { markdownText } from '../../core/features/notifications/markup.ts';
import { examineSignature } from '../../core/features/signatures/signature.ts';
import { parseTree } from '../../core/sources/git/objects.ts';
import { parseRefs } from '../../core/sources/git/protocol.ts';
import { YAML } from '../../core/sources/sops/formats/yaml.ts';
import { decode } from '../../functions/grpc/decode.ts';
import { encode } from '../../functions/grpc/encode.ts';
import { messageNamed } from '../../functions/grpc/schema/messages.ts';

test('a tree that ends inside an id is refused', () => {
  expect(() => parseTree(Buffer.from('100644 name\0short'))).toThrow('malformed tree');
});

test("a ref's commit is an id, whatever the host says it peels to", () => {
  const id = 'a'.repeat(40);
  expect(parseRefs(Buffer.from(`003c${id} HEAD peeled:../0000`)).get('HEAD')).toEqual({ id, commit: id });
});

test('a byte order mark after a line separator stays in its text', () => {
  expect(parseYaml('a: "\u2028\ufeff"', 'x')).toEqual({ a: '\u2028\ufeff' });
});

test('a count that is neither a number nor text is left out of a message', () => {
  const type = messageNamed('Replicas');
  expect(decode(type, encode(type, { name: 'web', count: { toString: null } }))).toEqual({ name: 'web' });
});

test('a password is masked even if it starts like a port and a path', () => {
  for (const password of ['123/abc', '/abc', '443/'])
    for (const mask of [maskUrl, maskUrlsIn])
      expect(mask(`https://deploy:${password}@10.0.0.1/shop.git`)).toBe('https://++++++++@10.0.0.1/shop.git');
});

test("an edit keeps the comment on a block scalar's first line", () => {
  expect(String(editYaml(Buffer.from('tag: |- # why\n  old\n'), 'x', [[['tag'], 'new']]))).toBe('tag: new # why\n');
});

test('a value starts no list and no block of code in Markdown', () => {
  expect(['1.', '2) a', 'a\n\n\tb'].map((text) => markdownText(text, '', true))).toEqual(['1\\.', '2\\) a', 'a\n\n b']);
});

test('a signature of an unknown version is one that cannot be read', async () => {
  const packet = Buffer.of(0xc2, 1, 9).toString('base64');
  const text = `object a\n\n-----BEGIN PGP SIGNATURE-----\n\n${packet}\n-----END PGP SIGNATURE-----\n`;
  const { reason } = await examineSignature({ type: 'tag', content: Buffer.from(text) }, []);
  expect(reason).toBe("has a signature that can't be read");
});

test('a decrypted value that is one line break is printed as that', () => {
  expect(parseYaml(YAML.print(YAML.parse('a: "\\n"').documents), 'x')).toEqual({ a: '\n' });
});

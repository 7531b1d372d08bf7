import { beforeAll, describe, expect, test } from 'vitest';
import { useSops } from '../../rig/sops.js';
import { keysOf, opened, YAML } from './samples.js';

const { ageKey, sops } = useSops();
const SMALL = 'user: admin\npassword: hunter22\nport: 5432\n';
let key;
beforeAll(async () => {
  key = await ageKey();
});

describe.concurrent('a file that sops wrote', () => {
  test.for([
    ['YAML with comments, several documents, numbers and booleans', 'a.yaml', YAML],
    ['JSON', 'a.json', '{"2": 1, "1": [1.5, null, true], "html": "<é>", "none": {}, "n_unencrypted": 1.0}'],
    ['dotenv', 'a.env', '# note\nA=b c\nQUOTED="x\\ny"\n\nEMPTY=\nURL=a=b\n'],
    ['INI', 'a.ini', '; note\ntop=1\n[db]\nkey = v\n; why\nlonger=2\n; above\n[next]\n; below\na=1\nb=2 ;#c\n'],
    ['bytes', 'a.bin', Buffer.from([0, 255, 254, 10, 128])],
    ['encrypted_regex', 'a.yaml', YAML, '--encrypted-regex', '(?i)^(LIST|flag)$'],
    ['mac_only_encrypted', 'a.yaml', SMALL, '--mac-only-encrypted', '--encrypted-suffix', 'word'],
    ['a rule for comments', 'a.yaml', 'a: 1\n# sops:enc\nb: {c: 2}\nd: 3\n', '--encrypted-comment-regex', 'sops:enc'],
  ])('decrypts to the same bytes as with sops: %s', async ([, name, content, ...flags]) => {
    const encrypted = await key.encrypt(name, content, ...flags);
    const [ours, theirs] = [await opened(name, encrypted, keysOf(key.identity)), await key.decrypt(name, encrypted)];
    expect(ours.toString('latin1')).toBe(theirs.toString('latin1'));
  });

  test('keeps a clear value that looks like a merge as text', async () => {
    const content = 'a: 1\nb_unencrypted: "<<"\n';
    expect(String(await opened('a.yaml', await key.encrypt('a.yaml', content), keysOf(key.identity)))).toBe(content);
  });

  test('is refused after any change by hand, with no value in the message', async () => {
    const file = await key.encrypt('db.yaml', SMALL, '--encrypted-regex', 'password|port');
    const [password, port] = file.match(/ENC\[.*\]/g);
    for (const changed of [
      file.replace('user: admin', 'user: root'),
      file.replace(password, 'chosen'),
      file.replace(password, port),
      file.replace(password, password.replace('type:str', 'type:int')),
      file.replace(/^port.*\n/m, ''),
      file.replace('sops:', 'password: ""\nsops:'),
      file.replace(/lastmodified: "\d/, 'lastmodified: "1'),
      `${file}---\nadded: document\n`,
    ]) {
      const { message } = await opened('db.yaml', changed, keysOf(key.identity)).catch((error) => error);
      expect(message).toMatch(/^db.yaml is encrypted with SOPS, and it has been changed/);
      expect(message).not.toMatch(/hunter22|5432/);
    }
  });

  test('needs as many key groups as its threshold', async () => {
    const [second, third] = await Promise.all([ageKey(), ageKey()]);
    const groups = [key, second, third].map(({ recipient }) => ({ age: [recipient] }));
    const file = await sops('a.env', 'A=b\n', ['-e'], { config: { shamir_threshold: 2, key_groups: groups } });
    expect(String(await opened('a.env', file, keysOf(key.identity + third.identity)))).toBe('A=b\n');
    await expect(opened('a.env', file, keysOf(second.identity))).rejects.toThrow(
      new RegExp(`project 'shop' has no key for it; .* 1 of the 2 key groups .*${key.recipient}`),
    );
  });
});

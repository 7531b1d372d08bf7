import * as fc from 'fast-check';
import { beforeAll, describe, expect } from 'vitest';
import { parse } from 'yaml';
import { parseYamlDocuments } from '../../core/base/yaml/parse.ts';
import { isSopsFile } from '../../core/sources/render/ciphertext.ts';
import { ksopsOutput } from '../../core/sources/render/kustomize/ksops.ts';
import { DOTENV, INI } from '../../core/sources/sops/formats/flat.ts';
import { JSON_FORMAT } from '../../core/sources/sops/formats/json.ts';
import { YAML } from '../../core/sources/sops/formats/yaml.ts';
import { privateKeysIn } from '../../core/sources/sops/keys.ts';
import { openFile } from '../../core/sources/sops/open.ts';
import { useSops } from '../rig/sops.js';
import { keysOf, opened } from '../sources/sops/samples.js';
import { AWKWARD_KEYS, anyText, attempt, damage, data, fuzz, soup, survives } from './rig.js';

const { ageKey } = useSops();
const MARKS = ['a', '1', '.', 'no', '~', ': ', '- ', '\n', '\r', ' ', '\t', '#', ';', '=', '"', "'", '`', '\\', '\\n'];
const WORDS = [...MARKS, '[', ']', '{', '}', ',', '|', '&a ', '*a', '<<', '---', 'é', '😀', '\u2028', '\u0085'];
const value = data(
  fc.oneof(soup(WORDS, 5), anyText),
  fc.oneof(fc.integer(), fc.double({ min: -1e15, max: 1e15, noNaN: true })),
);
const json = (it) =>
  JSON.stringify(it).replace(
    /[^\x20-\x7e\ud800-\udfff]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
/** SOPS prints `<<` as a merge, whether it is a key or a value. */
const unmerged = (it) => !json(it).includes('"<<"');

let key;
let keys;
beforeAll(async () => {
  key = await ageKey();
  keys = keysOf(key.identity);
});

describe('what sops has encrypted opens as it does with sops', () => {
  // Starting sops is slow, so each file holds much.
  const many = (arbitrary) => fc.array(arbitrary, { minLength: 1, maxLength: 30, size: 'max' });
  const rule = fc.constantFrom(
    [],
    ['--encrypted-regex', '[02468]$'],
    ['--mac-only-encrypted', '--unencrypted-regex', '[13579]$'],
  );
  const numbered = (values) => values.map((it, at) => [`key${at}`, it]);

  function agrees(format, name, files, read = (bytes) => bytes.toString('latin1')) {
    async function holds(content, flags) {
      // Some files sops refuses, and some that it wrote it can't open again.
      const encrypted = await key.encrypt(name, content, ...flags).catch(() => fc.pre(false));
      const theirs = await key.decrypt(name, encrypted).catch(() => fc.pre(false));
      // Go's YAML takes these for line ends, and indents after them. Such a file is refused here.
      fc.pre(!/[\u2028\u2029]/.test(encrypted));
      expect(isSopsFile(Buffer.from(encrypted))).toBe(true);
      expect(read(await opened(name, encrypted, keys))).toEqual(read(theirs));
    }
    fuzz(format, [files, rule], holds, 0.01);
  }

  const documents = many(value.filter(unmerged)).map((values) => json(Object.fromEntries(numbered(values))));
  agrees('YAML', 'a.yaml', documents, (bytes) => parseYamlDocuments(bytes.toString(), 'x'));
  agrees('JSON', 'a.json', documents, (bytes) => JSON.parse(bytes));
  const line = soup([...MARKS.filter((mark) => !/[\r\n]/.test(mark)), 'é'], 5);
  const lines = (values) =>
    numbered(values)
      .map(([name, text]) => `${name}=${text}\n`)
      .join('');
  agrees('dotenv', 'a.env', many(line).map(lines));
  const iniLine = line.filter((text) => !/^\s*(`|""")/.test(text));
  agrees(
    'INI',
    'a.ini',
    many(iniLine).map((values) => `[main]\n${lines(values)}`),
  );
  agrees('bytes', 'a.bin', fc.uint8Array({ minLength: 1 }));
});

describe('a damaged file', () => {
  const FILES = {
    'a.yaml': '# note\nuser: hidden-one\nlist: [hidden-two, {port: 5432}]\n',
    'a.json': '{"user": "hidden-one", "list": ["hidden-two", {"port": 5432}]}',
    'a.env': '# note\nUSER=hidden-one\nOTHER=hidden-two\nPORT=5432\n',
    'a.ini': '[db]\n; note\nuser=hidden-one\nother=hidden-two\nport=5432\n',
    'a.bin': 'hidden-one',
  };
  const whole = {};
  const open = (name, text, granted) =>
    openFile(name, Buffer.from(text), 'values', granted, new AbortController().signal);
  beforeAll(() =>
    Promise.all(
      Object.entries(FILES).map(async ([name, content]) => {
        const text = await key.encrypt(name, content);
        whole[name] = { text, values: (await open(name, text, keys)).values };
      }),
    ),
  );

  const harms = damage(soup([...WORDS, 'sops', '__list_0', '__map_', ...AWKWARD_KEYS], 2));
  fuzz(
    'gives the values that were signed, or a refusal that shows none',
    [fc.constantFrom(...Object.keys(FILES)), harms],
    async (name, harm) => {
      const { text, values } = whole[name];
      const { value: result, refusal = '' } = await attempt(() => open(name, harm(text), keys));
      expect(refusal).not.toContain('hidden-');
      if (result) expect(result.values).toEqual(values);
      const { value: without } = await attempt(() => open(name, harm(text), undefined));
      expect(String(without?.content)).not.toContain('hidden-');
    },
    0.4,
  );
});

describe('printing', () => {
  const mapping = value.filter(unmerged).map((it) => json({ it }));
  fuzz('YAML is read back by the yaml library and by kubectl’s rules', [mapping], (text) => {
    const printed = YAML.print(YAML.parse(text).documents);
    expect(json(parseYamlDocuments(printed, 'x')[0])).toBe(text);
    expect(json(parse(printed))).toBe(text);
  });
  fuzz('JSON is read back', [mapping], (text) => {
    expect(json(JSON.parse(JSON_FORMAT.print(JSON_FORMAT.parse(text).documents)))).toBe(text);
  });
});

describe.for([
  ['YAML and JSON', YAML, [...WORDS, 'sops', '!!int ', '? ']],
  ['dotenv', DOTENV, [...MARKS, 'sops_', '__list_', '__map_', '__proto__']],
  ['INI', INI, [...MARKS, '[', ']', '[sops]\n', '"""', 'a=', '__list_', '__map_', '__proto__']],
])('%s', ([, format, words]) => survives(words, (text) => format.print(format.parse(text).documents), 0.2));

describe('private keys, and the mark of an encrypted file', () => {
  const words = [
    'AGE-SECRET-KEY-',
    '-----BEGIN PGP PRIVATE KEY BLOCK-----',
    '\n',
    ' ',
    'A',
    'mac',
    ':',
    'ENC[AES256_GCM,',
  ];
  survives(words, (text) => [privateKeysIn({ text }), isSopsFile(Buffer.from(text))], 0.2);
});

describe('KSOPS', () => {
  const content = Buffer.from('sops_mac=ENC[AES256_GCM,');
  const output = (config, text) =>
    ksopsOutput(config, 'x', { open: async () => Buffer.from(text) }, async (name) => ({ name, content }));
  const fromEnv = (text) => output({ secretFrom: [{ metadata: { name: 'a' }, envs: ['a.env'] }] }, text);
  survives([...MARKS, 'A=', '$', '${', '}', '$A', 'export ', '__proto__'], fromEnv, 0.2);

  fuzz(
    'a value in single quotes stays as it is',
    [fc.constantFrom('A', ...AWKWARD_KEYS), soup(WORDS.filter((word) => !/['\n]/.test(word)))],
    async (name, text) => {
      const [{ stringData }] = parseYamlDocuments(await fromEnv(`${name}='${text}'\n`), 'x');
      expect(Object.entries(stringData)).toEqual([[name, text]]);
    },
  );

  const field = fc.constantFrom('files', 'binaryFiles', 'envs', 'type', 'metadata');
  const odd = fc.oneof(
    value,
    value.map((it) => ({ name: 'a', labels: { it } })),
  );
  fuzz('a generator with any field gives objects or a refusal', [field, odd], (name, it) =>
    attempt(() => output({ secretFrom: [{ metadata: { name: 'a' }, [name]: it }] }, 'A=b')),
  );
});

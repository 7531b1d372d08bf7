import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { Document, parseDocument, visit } from 'yaml';
import { createHttp } from '../../core/base/http/client.ts';
import { editYaml } from '../../core/base/yaml/edit.ts';
import { parseYaml } from '../../core/base/yaml/parse.ts';
import { commitFiles, fileAt } from '../../core/sources/git/commit.ts';
import { createGitHosts } from '../../core/sources/git/hosts.ts';
import { isBranchName } from '../../core/sources/git/push.ts';
import { startGit } from '../rig/git.js';
import { AWKWARD_KEYS, anyText, attempt, damage, fuzz, soup } from './rig.js';

describe('editing YAML', () => {
  const name = fc.constantFrom('a', 'b', 'tag', 'x.y/z', 'two words', ...AWKWARD_KEYS.slice(0, 2));
  const leaf = fc.constantFrom('old', '1.2', '', 'two\nlines\n', 'it: is', 7, true, null);
  const { mapping } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie('value'), { maxLength: 3 }), tie('mapping')),
    mapping: fc.array(fc.tuple(name, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  }));
  const STYLES = ['PLAIN', 'PLAIN', 'QUOTE_SINGLE', 'QUOTE_DOUBLE', 'BLOCK_LITERAL', 'BLOCK_FOLDED'];

  /** The yaml library prints the data, with styles and comments wherever the dice say. */
  function written([content, dice, options, lineEnd, isEnded]) {
    const document = new Document(content);
    let throws = 0;
    const die = (sides) => dice[throws++ % dice.length] % sides;
    visit(document, {
      Node(role, node) {
        if (die(4) === 1) node.commentBefore = ` note ${throws}.`;
        if (role === 'key') return;
        if (die(4) === 1) node.comment = ` note ${throws}.`;
        if (node.items) node.flow = die(4) === 1;
        else if (typeof node.value === 'string') node.type = STYLES[die(STYLES.length)];
      },
    });
    const text = document.toString(options).replaceAll('\n', lineEnd);
    return isEnded ? text : text.trimEnd();
  }
  const options = fc.record({
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
    nullStr: fc.constantFrom('', 'null', '~'),
    directives: fc.boolean(),
  });
  const file = fc
    .tuple(mapping, fc.array(fc.nat(11), { minLength: 7 }), options, fc.constantFrom('\n', '\r\n'), fc.boolean())
    .map(written)
    .filter((text) => parseDocument(text).errors.length === 0)
    // The library may put a comment where it becomes part of a text.
    .filter((text) => !JSON.stringify(read(text)).includes('# note'));
  const WORDS = [
    'v',
    '1',
    '.',
    '0',
    'e',
    '-',
    ':',
    ' ',
    '#',
    '"',
    "'",
    '\n',
    '@',
    'no',
    'null',
    ',',
    ']',
    'é',
    '\u2028',
    '\x7f',
  ];
  const choices = fc.array(fc.nat(7), { minLength: 6, maxLength: 6 });

  /** A path to a single value of the data, or to a place that is still free. */
  function pathIn(content, [choice, ...rest]) {
    if (content === null) return [[], [], ['new'], [0, 'new']][choice % 4];
    if (typeof content !== 'object') return [];
    const places = Array.isArray(content) ? [...content.keys(), content.length] : [...Object.keys(content), 'new'];
    const place = places[choice % places.length];
    return [place, ...pathIn(Object.hasOwn(content, place) ? content[place] : null, rest)];
  }
  function changed(content, [place, ...rest], value) {
    if (place === undefined) return value;
    const inner = changed(content && Object.hasOwn(content, place) ? content[place] : null, rest, value);
    return typeof place === 'number' ? (content ?? []).toSpliced(place, 1, inner) : { ...content, [place]: inner };
  }
  const read = (text) => parseDocument(text).toJS();
  const notesIn = (text) => text.match(/# note \d+\./g);

  fuzz(
    'only the named value changes, and comments and line ends stay',
    [file, choices, soup(WORDS, 4)],
    async (text, picks, value) => {
      const { value: ours } = await attempt(() => parseYaml(text, 'x'));
      fc.pre(JSON.stringify(ours) === JSON.stringify(read(text)));
      const path = pathIn(read(text), picks);
      const after = editYaml(Buffer.from(text), 'x', [[path, value]]).toString();
      expect(JSON.stringify(read(after))).toBe(JSON.stringify(changed(read(text), path, value)));
      expect(notesIn(after)).toEqual(notesIn(text));
      expect(after).not.toMatch(text.includes('\r\n') ? /(?<!\r)\n/ : /\r/);
    },
    0.7,
  );

  const marks = soup([
    '&a ',
    '*a',
    '<<: ',
    '? ',
    '!!str ',
    '---\n',
    '...\n',
    '\n',
    ' ',
    '|',
    '{',
    '[',
    ':',
    '- ',
    '\ufeff',
  ]);
  fuzz(
    'a damaged file takes the value or is refused',
    [file, damage(marks), fc.array(fc.oneof(name, fc.nat(1)), { minLength: 1, maxLength: 3 })],
    async (text, harm, path) => {
      const { value } = await attempt(() => editYaml(Buffer.from(harm(text)), 'x', [[path, 'fresh']]));
      if (value) expect(path.reduce((inner, place) => inner[place], parseYaml(value.toString(), 'x'))).toBe('fresh');
    },
    0.7,
  );
});

describe('commits', () => {
  let host;
  let repo;
  let repository;
  beforeAll(async () => {
    host = await startGit();
    repo = await host.createRepo('written', { 'a/a': 'kept', 'a.a': 'kept', é: 'kept', link: { symlink: 'a' } });
    repo.pusher = 'bot:password';
    repository = createGitHosts(createHttp(), () => undefined)(
      repo.url,
      { username: 'bot', password: 'password' },
      { tlsCerts: {} },
    );
  });
  afterAll(() => host.stop());

  // Git orders a folder as if a slash followed it, which `.`, `-` and `0` lie on either side of.
  const name = fc.oneof(fc.stringMatching(/^a[.0 é😀-]{0,2}$/u), fc.constantFrom('link', ...AWKWARD_KEYS));
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  // The size of an object takes one more byte of its header at 16, 2048 and 262144.
  const content = fc
    .tuple(fc.constantFrom(0, 15, 16, 2047, 2048, 262144), fc.nat(255))
    .map((it) => Buffer.alloc(...it));
  const author = fc.record({ name: anyText, email: anyText, message: anyText, at: fc.nat() });

  fuzz(
    'Git takes a pack under its strict checks, and finds those files changed and no other',
    [fc.array(fc.tuple(path, content), { minLength: 1, size: 'max', maxLength: 8 }), author],
    async (wanted, authorship) => {
      const from = await repo.git('rev-parse', 'main');
      const parent = await repository.snapshot(from);
      const files = new Map();
      for (const [at, bytes] of wanted) {
        const clashes = [...files.keys()].some((other) => other.startsWith(`${at}/`) || at.startsWith(`${other}/`));
        if (!clashes && !(await attempt(() => fileAt(parent, at))).refusal) files.set(at, bytes);
      }
      const { id, objects } = await commitFiles(parent, files, authorship);
      expect(await repository.push({ branch: 'main', from, to: id, objects })).toBe(true);
      const git = (args, input) => execFileSync('git', args, { cwd: repo.folder, input, maxBuffer: 2 ** 24 });
      const touched = String(git(['diff', '-z', '--name-only', '--no-renames', from, id]))
        .split('\0')
        .filter(Boolean);
      expect(touched.filter((at) => !files.has(at))).toEqual([]);
      const shown = git(['cat-file', '--batch=%(objectsize)'], [...files.keys()].map((at) => `${id}:${at}\n`).join(''));
      const expected = [...files.values()].flatMap((bytes) => [
        Buffer.from(`${bytes.length}\n`),
        bytes,
        Buffer.from('\n'),
      ]);
      expect(shown.equals(Buffer.concat(expected))).toBe(true);
    },
    0.02,
  );

  const branch = soup(['a', 'a', '/', '.', '.lock', '@', '{', '-', ' ', '~', '\\', 'é', '\x7f', 'HEAD'], 5);
  fuzz(
    'a name that passes for a branch’s passes with Git',
    [branch.filter(isBranchName)],
    (text) => repo.git('check-ref-format', `refs/heads/${text}`),
    0.2,
  );
});

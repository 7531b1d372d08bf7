import { matchesGlob as nodeMatches } from 'node:path/posix';
import * as fc from 'fast-check';
import { describe, expect } from 'vitest';
import { isValidGlob, matchesGlob } from '../../core/base/glob.ts';
import { matchesSelector, parseLabelSelector } from '../../core/base/model/selector.ts';
import { parseDuration } from '../../core/base/time.ts';
import { parseYaml, parseYamlDocuments, readYaml } from '../../core/base/yaml/parse.ts';
import { printYaml } from '../../core/base/yaml/print.ts';
import { parsePolicyFiles } from '../../core/control/access/rbac/csv.ts';
import { interleave, linesAfter, parseLog, positionAfter } from '../../core/features/live/log-text.ts';
import { fill } from '../../core/sources/vault/fill.ts';
import { templatesIn } from '../../core/sources/vault/placeholders.ts';
import { AWKWARD_KEYS, anyText, attempt, damage, data, fuzz, soup, survives } from './rig.js';

describe('YAML', () => {
  const words = [
    ...['a', '1', '0x', '_', '.', 'e', 'no', '~', '__proto__', ': ', ':', '- ', '? ', '\n', '\r', ' ', '  ', '\t', '#'],
    ...['[', ']', '{', '}', ',', '"', "'", '\\', '|', '>', '&a ', '*a', '<<', '---', '...', '%YAML 1.1', '%TAG '],
    ...['!!int ', '!!binary ', '!!null ', '!x ', '\u00a0', '\ufeff', '\u2028', '\u0085', '\0'],
  ];
  const read = (text) => [...readYaml(text, 'x', { warn() {} })].slice(0, 3).map(({ lineOf }) => lineOf('a', 0));
  survives(words, read);
  fuzz('any bytes give a result or a refusal', [fc.uint8Array()], (bytes) => attempt(() => read(bytes)));

  const value = data(fc.oneof(soup(words, 5), anyText), fc.double({ min: -1e15, max: 1e15, noNaN: true }));
  const readable = value.map((it) => JSON.stringify({ it }));
  fuzz('JSON is read as JSON', [readable], (json) => expect(JSON.stringify(parseYaml(json, 'x'))).toBe(json), 3);
  fuzz(
    'what is printed is read back',
    [readable],
    (json) => {
      expect(JSON.stringify(parseYaml(printYaml(JSON.parse(json)), 'x'))).toBe(json);
    },
    3,
  );
  fuzz('a damaged file gives data or a refusal', [value, damage(soup(words, 2))], (it, harm) =>
    attempt(() => JSON.stringify(parseYamlDocuments(harm(printYaml(it)), 'x'))),
  );
});

describe('globs', () => {
  survives(['a', '/', '*', '?', '[', ']', '!', '-', '{', '}', ',', '\\', '😀'], (pattern) => {
    // Patterns come from fields that hold far less.
    const kept = pattern.slice(0, 4096);
    expect(isValidGlob(kept) || !matchesGlob(kept, 'a'.repeat(253))).toBe(true);
  });

  const parts = fc.array(fc.constantFrom('a', 'b', '*', '?', '[ab]', '[!a]', '[a-c]', '{a,bc}', '{*a,b}'), {
    minLength: 1,
    maxLength: 5,
  });
  const name = fc.stringMatching(/^[abc]{1,5}$/);
  fuzz(
    "a name matches as it does Node's globs",
    [parts, name],
    (pattern, text) => {
      expect(matchesGlob(pattern.join(''), text, { separator: '/' })).toBe(nodeMatches(text, pattern.join('')));
    },
    3,
  );
  fuzz('an escaped text matches itself alone', [anyText, anyText], (text, other) => {
    const pattern = text.replace(/./gsu, '\\$&');
    expect([matchesGlob(pattern, text), matchesGlob(pattern, other)]).toEqual([true, text === other]);
  });
});

describe('label selectors', () => {
  survives(['a', '1', ' ', ',', '=', '!', '(', ')', ' in ', ' notin ', '>', '/', '.', '\n', 'constructor'], (text) =>
    parseLabelSelector(text)({ a: '1' }),
  );

  const [key, value] = [fc.constantFrom('a', 'example.com/b', 'constructor'), fc.constantFrom('x', 'y', '1')];
  const FORMS = { In: 'K in (V)', NotIn: 'K notin (V)', Exists: 'K', DoesNotExist: '!K' };
  const term = fc.record({
    key,
    operator: fc.constantFrom(...Object.keys(FORMS)),
    values: fc.array(value, { minLength: 1 }),
  });
  fuzz(
    'text and objects select the same',
    [fc.array(term, { maxLength: 3 }), fc.dictionary(key, value)],
    (terms, labels) => {
      const text = terms.map((it) => FORMS[it.operator].replace('K', it.key).replace('V', it.values)).join(', ');
      const matchExpressions = terms.map((it) => (it.operator.endsWith('In') ? it : { ...it, values: [] }));
      expect(parseLabelSelector(text)(labels)).toBe(matchesSelector({ matchExpressions }, labels));
    },
  );
});

describe('RBAC policies', () => {
  const words = [
    'p, ',
    'g, ',
    'p, a, b, c, ',
    ', allow',
    ', ',
    'a',
    '__proto__',
    '"',
    '\n',
    '\r',
    '#',
    '*',
    '[',
    '(',
    '\\',
    ' ',
  ];
  survives(words, (text) => ['glob', 'regex'].map((mode) => parsePolicyFiles({ 'policy.csv': text }, mode)));

  const name = fc.oneof(soup(['a', ',', '"', ' ', '#', 'é'], 6), fc.constantFrom(...AWKWARD_KEYS));
  fuzz('a quoted name is read as it was written', [name, name], (subject, role) => {
    const line = ['g', subject, role].map((field) => `"${field.replaceAll('"', '""')}"`).join(', ');
    expect([...parsePolicyFiles({ 'policy.csv': line }, 'glob').roles]).toEqual([[subject, [role]]]);
  });
});

describe('durations', () => {
  survives(['1', '0', '9999999999', '.', '-', 'h', 'm', 's', 'µ', 'n', ' ', 'e'], (text) => {
    expect(Number.isFinite(parseDuration(text) ?? 0)).toBe(true);
  });
  fuzz('parts add up', [fc.nat(999), fc.nat(99), fc.nat(99), fc.nat(999)], (h, m, s, ms) => {
    expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
  });
});

describe('vault placeholders', () => {
  const STORED = { key: '{"a":[1],"__proto__":{"b":2}}', count: 3 };
  const manifestOf = (kind, fields, annotations) => ({
    apiVersion: 'v1',
    kind,
    metadata: { annotations },
    data: fields,
  });
  const filled = (manifest) => fill(manifest, templatesIn(manifest), () => STORED).manifest;
  const words = [
    ...['<', '>', '<path:a#key', '<key', 'count', '#', '|', ' ', '\n', '\\', '.', '[0]', "['", '{.a', '}', '=', 'AA'],
    ...['| jsonPath ', '| jsonParse', '| yamlParse', '| base64decode', '| indent 4', ...AWKWARD_KEYS],
  ];
  survives(words, (text) => {
    for (const kind of ['Secret', 'Service']) filled(manifestOf(kind, { text }, { 'avp.kubernetes.io/path': 'a' }));
  });

  const plain = fc.string().filter((text) => !/[<>]/.test(text));
  fuzz('only the placeholder changes', [plain, plain, fc.constantFrom('a', ...AWKWARD_KEYS)], (before, after, key) => {
    const { data: fields } = filled(manifestOf('ConfigMap', { [key]: `${before}<path:a#count>${after}` }));
    expect(Object.entries(fields)).toEqual([[key, `${before}3${after}`]]);
  });
});

describe('logs', () => {
  const words = ['2026-01-01T00:00:00', '9999-99-99T99:99:99', '.', '1', 'Z', '+01:00', ' ', 'a', '\r', '\n'];
  survives(words, (text) => {
    const lines = parseLog(text, true);
    interleave([lines, linesAfter(lines, { stamp: '2026-01-01T00:00:00Z', digest: '', repeats: 1 })]);
  });

  const line = fc.record({ stamp: fc.nat(2).map((n) => `2026-01-01T00:00:00.${n}Z`), content: soup(['a', ' '], 2) });
  fuzz('a log that is read in two parts loses and repeats nothing', [fc.array(line), fc.nat()], (lines, cut) => {
    const text = lines.map(({ stamp, content }) => `${stamp} ${content}\n`).join('');
    const first = parseLog(text.slice(0, cut % (text.length + 1)), false);
    expect([...first, ...linesAfter(parseLog(text, true), positionAfter(first, undefined))]).toEqual(lines);
  });
});

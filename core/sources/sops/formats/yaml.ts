import { isMap, isScalar, isSeq, type Node, parseAllDocuments, Scalar } from 'yaml';
import { invalid } from '../../../base/errors.ts';
import { lineAt } from '../../../base/yaml/parse.ts';
import { kubectlScalar, kustomizeScalar } from '../../../base/yaml/scalar.ts';
import { MAX_DEPTH } from '../../../base/yaml/tree.ts';
import {
  type Comment,
  entriesOf,
  entry,
  type Format,
  type Leaf,
  type List,
  type Mapping,
  textLeaf,
  textOf,
  type Value,
} from '../tree.ts';

const INDENT = 4;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/;
const DECIMAL = new Intl.NumberFormat('en', { useGrouping: false, maximumSignificantDigits: 21 });
/** Text that some YAML reader takes for a date, a number in base 60 or a merge. */
const AMBIGUOUS = /^(\d{4}-\d\d?-\d\d?([Tt ]\d.*)?|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?|<<)$/;
const NEEDS_ESCAPES = /[^\n\x20-\x7e\u00a1-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]| \n|^\n|^\s.*\n|\n.* $/s;
const NEEDS_QUOTES = /^([ #,[\]{}&*!|>'"%@`]|[-?](?= |$)|---|\.\.\.)|:( |$)| #| $/;

const commentsIn = (...texts: (string | null | undefined)[]): Comment[] =>
  texts.flatMap((text) => text?.split('\n').filter(Boolean) ?? []).map((text) => ({ type: 'comment', text }));

function leafOf({ type, value, source }: Scalar): Leaf {
  // SOPS tags the text `<<` as a merge, which the library reads as a symbol.
  const text = typeof value === 'string' ? value : (source ?? '');
  const read = type === Scalar.PLAIN ? kustomizeScalar(text) : text;
  if (read === null) return { ...textLeaf(''), type: 'null' };
  if (typeof read === 'boolean') return { ...textLeaf(read ? 'True' : 'False'), type: 'bool' };
  if (typeof read === 'string')
    return { ...textLeaf(text), type: type === Scalar.PLAIN && TIME.test(text) ? 'time' : 'str' };
  return { ...textLeaf(DECIMAL.format(read)), type: /^[-+]?\d+$/.test(text) ? 'int' : 'float' };
}

function treeOf(node: unknown, depth: number): Value {
  if (depth > MAX_DEPTH) throw invalid(`it is nested more than ${MAX_DEPTH} levels deep`);
  if (isScalar(node)) return leafOf(node);
  // SOPS counts a comment beside a value as standing above it.
  const above = (item: unknown) => (isScalar(item) ? [item.commentBefore, item.comment] : []);
  if (isSeq(node)) {
    const items = node.items.flatMap((item) => [...commentsIn(...above(item)), treeOf(item, depth + 1)]);
    return { type: 'list', items: [...commentsIn(node.commentBefore), ...items, ...commentsIn(node.comment)] };
  }
  if (!isMap<Node, Node>(node)) throw invalid('it has an alias, which SOPS never writes');
  const items = node.items.flatMap(({ key, value }) => {
    if (!isScalar(key)) throw invalid('it has a key that is not text');
    return [...commentsIn(...above(key), ...above(value)), entry(key.source ?? '', treeOf(value, depth + 1))];
  });
  return { type: 'mapping', items: [...commentsIn(node.commentBefore), ...items, ...commentsIn(node.comment)] };
}

/** SOPS's own section, with every scalar as text, which is all that the flat formats have. */
function plainOf(value: Value): unknown {
  if (value.type === 'mapping')
    return Object.fromEntries(entriesOf(value).map(({ key, value }) => [key, plainOf(value)]));
  if (value.type === 'list') return value.items.filter((item) => item.type !== 'comment').map(plainOf);
  return value.type === 'null' ? null : textOf(value);
}

/** Reads JSON too. */
export const parseYamlTree: Format['parse'] = (text) => {
  let metadata: unknown;
  const parsed = parseAllDocuments(text, {
    schema: 'failsafe',
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
  });
  const documents = parsed.flatMap(({ errors: [error], contents, commentBefore, comment }): Mapping[] => {
    if (error) throw invalid(`line ${lineAt(text, error.pos[0])} is not valid YAML or JSON`);
    const root = treeOf(contents, 0);
    if (root.type === 'null') return [];
    if (root.type !== 'mapping') throw invalid('one of its documents is not a mapping');
    const own = entriesOf(root).find(({ key }) => key === 'sops');
    metadata ??= own && plainOf(own.value);
    const items = [...commentsIn(commentBefore), ...root.items.filter((item) => item !== own), ...commentsIn(comment)];
    return [{ type: 'mapping', items }];
  });
  return { documents, metadata };
};

const doubleQuoted = (text: string) =>
  JSON.stringify(text).replace(
    /[\u007f-\u00a0\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

function inlineText(text: string): string {
  if (text.includes('\n') || NEEDS_ESCAPES.test(text) || AMBIGUOUS.test(text) || kubectlScalar(text) !== text)
    return doubleQuoted(text);
  return NEEDS_QUOTES.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

/** The lines of a value. The first continues its key's line, or is empty if the value starts below it. */
function linesOf(value: Value, indent: number): string[] {
  const pad = (line: string) => line && ' '.repeat(indent) + line;
  if (value.type === 'mapping' || value.type === 'list') {
    const isEmpty = value.items.every(({ type }) => type === 'comment');
    return isEmpty ? [value.type === 'list' ? '[]' : '{}'] : ['', ...itemLines(value, indent)];
  }
  const text = textOf(value);
  if (value.type === 'null') return ['null'];
  if (value.type === 'bool') return [text.toLowerCase()];
  if (value.type === 'float') return [floatText(Number(text))];
  if (value.type !== 'str') return [text];
  if (!text.includes('\n') || NEEDS_ESCAPES.test(text)) return [inlineText(text)];
  const ending = text.endsWith('\n\n') ? '+' : text.endsWith('\n') ? '' : '-';
  return [`|${ending}`, ...text.replace(/\n$/, '').split('\n').map(pad)];
}

/** As Go's `%g` prints it. */
function floatText(number: number): string {
  const [digits, exponent = '0'] = number.toExponential().split('e');
  const isPlain = Number(exponent) >= -4 && Number(exponent) < 21;
  return isPlain ? DECIMAL.format(number) : `${digits}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
}

function itemLines({ items }: Mapping | List, indent: number): string[] {
  const margin = ' '.repeat(indent);
  return items.flatMap((item) => {
    // A line break of any kind would end the comment, and what follows it has no signature.
    if (item.type === 'comment') return `${margin}#${item.text.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}`;
    if (item.type === 'entry') {
      const [first, ...rest] = linesOf(item.value, indent + INDENT - (indent % INDENT));
      const key = item.key === '<<' ? '!!merge <<' : inlineText(item.key);
      return [`${margin}${key}:${first && ` ${first}`}`, ...rest];
    }
    const [first, ...rest] = linesOf(item, indent + 2);
    if (first) return [`${margin}- ${first}`, ...rest];
    const start = rest.findIndex((line) => !line.trimStart().startsWith('#'));
    return rest.map((line, at) => (at > start ? line : `${margin}${at === start ? '- ' : ''}${line.trimStart()}`));
  });
}

export const YAML: Format = {
  parse: parseYamlTree,
  print: (documents) => documents.map((document) => `${itemLines(document, 0).join('\n') || '{}'}\n`).join('---\n'),
};

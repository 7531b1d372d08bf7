// Changes one value in the text of a YAML file. Printing the parsed document again would change its layout.
import { isUtf8 } from 'node:buffer';
import { isAlias, isMap, isNode, isScalar, isSeq, type ParsedNode, parseAllDocuments } from 'yaml';
import { invalid } from '../errors.ts';
import { dig, isObject, sameJson } from '../json.ts';
import { decodeText } from './encoding.ts';
import { parseYaml } from './parse.ts';
import { kubectlScalar } from './scalar.ts';

export type Path = (string | number)[];
/** A value to put at a path. An index that is a list's length appends to it. */
export type Edit = [path: Path, value: unknown];

type Splice = [from: number, to: number, text: string];
type Collection = Extract<ParsedNode, { items: unknown }>;

const BOM = '\ufeff';

/** A copy of plain data with one edit made. */
export function withValue(data: unknown, [[key, ...rest], value]: Edit): unknown {
  if (key === undefined) return value;
  const inner = withValue(dig(data, key), [rest, value]);
  if (typeof key === 'string') return { ...(isObject(data) ? data : {}), [key]: inner };
  const list: unknown[] = Array.isArray(data) ? data : [];
  if (key > list.length) throw invalid(`a list of ${list.length} has no place for an item ${key}`);
  return list.toSpliced(key, 1, inner);
}

/** Makes edits in a file's bytes, and keeps all its other bytes: comments, quotes, line ends and encoding. */
export function editYaml(content: Buffer, fileName: string, edits: Edit[]): Buffer {
  const { text, encode } = decoded(content, fileName);
  const mark = text.startsWith(BOM) ? BOM : '';
  return encode(mark + edits.reduce((before, edit) => edited(before, fileName, edit), text.slice(mark.length)));
}

function decoded(content: Buffer, fileName: string): { text: string; encode(text: string): Buffer } {
  const start = content.toString('hex', 0, 2);
  if (start === 'fffe' || start === 'feff') {
    const encode = (text: string) => Buffer.from(text, 'utf16le');
    const text = BOM + decodeText(content, fileName);
    return { text, encode: start === 'fffe' ? encode : (text) => encode(text).swap16() };
  }
  // Latin-1 gives back each byte as it was, whatever it meant.
  const encoding = isUtf8(content) ? 'utf8' : 'latin1';
  return { text: content.toString(encoding), encode: (text) => Buffer.from(text, encoding) };
}

function edited(text: string, fileName: string, edit: Edit): string {
  const [path, value] = edit;
  const refusal = (reason: string) => invalid(`${fileName}: can't set ${path.join('.')}: ${reason}`);
  const before = parseYaml(text, fileName);
  if (sameJson(dig(before, ...path), value)) return text;
  const expected = withValue(before, edit);

  const roots = parseAllDocuments(text, { uniqueKeys: false }).map(({ contents }) => contents);
  let node: ParsedNode | null | undefined = roots.find((root) => root && !isEmpty(root));
  let splice: Splice | undefined = node ? undefined : appended(text, text.length, block(expected, ''));
  let column = 0;
  for (const [depth, key] of path.entries()) {
    if (splice || !node) break;
    const missing = () => withValue(undefined, [path.slice(depth + 1), value]);
    if (isEmpty(node)) splice = filled(text, node, column, withValue(undefined, [path.slice(depth), value]));
    else if (isMap(node) && typeof key === 'string') {
      const pair = node.items.findLast((item) => isScalar(item.key) && item.key.source === key);
      if (!pair) splice = added(text, node, { [key]: missing() });
      column = pair ? columnAt(text, pair.key.range[0]) : column;
      node = pair?.value;
    } else if (isSeq(node) && typeof key === 'number') {
      if (!node.items[key]) splice = added(text, node, [missing()]);
      node = node.items[key] as ParsedNode | undefined;
    } else
      throw refusal(isAlias(node) ? 'it is behind an alias' : `${path.slice(0, depth).join('.')} is of another type`);
  }
  if (!splice && node && isEmpty(node)) splice = filled(text, node, column, value);
  if (!splice && (isScalar(node) || isAlias(node))) splice = replaced(text, node, value);
  if (!splice) throw refusal('it is not a single value');

  const [from, to, insertion] = splice;
  const result = text.slice(0, from) + insertion.replaceAll('\n', /\r\n/.test(text) ? '\r\n' : '\n') + text.slice(to);
  const after = parseYaml(result, `${fileName}, as it would become`);
  // An anchor is there so that its aliases change with it.
  const isRight = isNode(node) && node.anchor ? sameJson(dig(after, ...path), value) : sameJson(after, expected);
  if (!isRight) throw refusal('other values would change with it; write the key out in the file');
  return result;
}

const isEmpty = (node: ParsedNode) => isScalar(node) && node.value === null;
const columnAt = (text: string, offset: number) => offset - (text.slice(0, offset).lastIndexOf('\n') + 1);
const isCollection = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Text goes without quotes only where no version of YAML takes it for anything else. */
function scalar(value: unknown): string {
  const isPlain =
    typeof value === 'string' &&
    /^(?:[a-z]|\d+\.\d+\.\d)(?:[\w./@:=+-]*\w)?$/i.test(value) &&
    kubectlScalar(value) === value;
  return isPlain ? value : JSON.stringify(value);
}

/** The lines of a value in block style. */
function block(value: unknown, indent: string): string[] {
  const isNested = (inner: unknown) => isCollection(inner) && Object.keys(inner).length > 0;
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const [first = '', ...rest] = isNested(item) ? block(item, `${indent}  `) : [scalar(item)];
      return [`${indent}- ${first.trimStart()}`, ...rest];
    });
  }
  return Object.entries(value as object).flatMap(([key, inner]) =>
    isNested(inner)
      ? [`${indent}${scalar(key)}:`, ...block(inner, `${indent}  `)]
      : `${indent}${scalar(key)}: ${scalar(inner)}`,
  );
}

/** Puts lines after the line that `offset` is in or has just ended. */
function appended(text: string, offset: number, lines: string[]): Splice {
  const lineEnd = offset === 0 || text[offset - 1] === '\n' ? offset - 1 : text.indexOf('\n', offset);
  const isUnended = lineEnd < 0 && text !== '';
  const at = isUnended ? text.length : lineEnd + 1;
  return [at, at, isUnended ? `\n${lines.join('\n')}` : `${lines.join('\n')}\n`];
}

function replaced(text: string, node: ParsedNode, value: unknown): Splice {
  const [from, to] = node.range;
  const style = isScalar(node) && typeof value === 'string' ? node.type : undefined;
  if (style === 'QUOTE_SINGLE') return [from, to, `'${String(value).replaceAll("'", "''")}'`];
  // The range of a block scalar takes in its last line break, and the comment on its first line.
  const end = from + text.slice(from, to).trimEnd().length;
  const [, comment = ''] = /^[|>][-+\d]*([ \t]+#[^\r\n]*)/.exec(text.slice(from, end)) ?? [];
  return [from, end, style === 'QUOTE_DOUBLE' ? JSON.stringify(value) : scalar(value) + comment];
}

/** Gives a key that has no value one. `column` is where the key starts. */
function filled(text: string, node: ParsedNode, column: number, value: unknown): Splice {
  const [from, to] = node.range;
  if (from < to) return [from, to, scalar(value)];
  if (isCollection(value)) return appended(text, from, block(value, ' '.repeat(column + 2)));
  const at = text.slice(0, from).trimEnd().length;
  return [at, at, ` ${scalar(value)}`];
}

/** Where the last value inside a node ends. A block's own range may take in the comments that follow it. */
function endOf(node: ParsedNode): number {
  const last = (isMap(node) || isSeq(node)) && !node.flow ? lastOf(node) : undefined;
  return last ? endOf(last) : node.range[1];
}

function lastOf(node: Collection): ParsedNode | undefined {
  const last = node.items.at(-1);
  return last && !isNode(last) ? (last.value ?? last.key) : last;
}

/** Adds the entries of a map, or the items of a list, at the end of a collection. */
function added(text: string, node: Collection, entries: object): Splice {
  if (!node.flow) return appended(text, endOf(node), block(entries, ' '.repeat(columnAt(text, node.range[0]))));
  const last = lastOf(node);
  const at = last ? last.range[1] : node.range[0] + 1;
  return [at, at, `${last ? ', ' : ''}${flow(entries).slice(1, -1)}`];
}

function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, inner]) => `${scalar(key)}: ${flow(inner)}`);
  return `{${entries.join(', ')}}`;
}

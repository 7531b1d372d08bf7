import { createDecipheriv, createHash, hash } from 'node:crypto';
import { invalid, validated } from '../../base/errors.ts';
import { dig } from '../../base/json.ts';
import { decodeText } from '../../base/yaml/encoding.ts';
import { DOTENV, INI } from './formats/flat.ts';
import { BINARY, JSON_FORMAT } from './formats/json.ts';
import { YAML } from './formats/yaml.ts';
import { MissingKey } from './keys.ts';
import { encrypts, type Metadata, metadataSchema } from './metadata.ts';
import { type Comment, entriesOf, entry, type Format, type Leaf, type Mapping, textOf, type Value } from './tree.ts';

const MAX_FILE_BYTES = 4 * 2 ** 20;
const OWN_SECTION = /^(\{|["']?sops["']?:)/m;
const CIPHERTEXT =
  /^ENC\[AES256_GCM,data:([\w+/=]+),iv:([\w+/=]+),tag:([\w+/=]+),type:(str|bytes|int|float|bool|time|comment)\]$/;
/** The type stands outside the ciphertext, so anybody could call a text a number, to have it printed without quotes. */
const SPELLINGS: Partial<Record<Leaf['type'], RegExp>> = {
  int: /^-?\d+$/,
  float: /^-?\d+(\.\d+)?$/,
  bool: /^(True|False)$/,
  time: /^\d{4}-[\dTZ:.+-]+$/,
};

/** One encrypted value. */
export interface Ciphertext {
  type: Leaf['type'] | 'comment';
  data: Buffer;
  iv: Buffer;
  tag: Buffer;
}

/** Where a value stands: its document, and the keys that lead to it. Lists add nothing. */
export interface Place {
  document: Mapping;
  path: string[];
}

export interface SopsFile {
  format: Format;
  documents: Mapping[];
  metadata: Metadata;
}

const tampered = (how: string): Error => invalid(`it has been changed since SOPS wrote it: ${how}`);

function ciphertextIn(text: string): Ciphertext | undefined {
  const [, data = '', iv = '', tag = '', type] = CIPHERTEXT.exec(text) ?? [];
  const bytes = (encoded: string) => Buffer.from(encoded, 'base64');
  if (!type) return undefined;
  return {
    type: (type === 'bytes' ? 'str' : type) as Ciphertext['type'],
    data: bytes(data),
    iv: bytes(iv),
    tag: bytes(tag),
  };
}

/** The content says which format it is, since a name such as `values.yaml.enc` doesn't. */
export function parseFile(name: string, content: Buffer): SopsFile {
  if (content.length > MAX_FILE_BYTES) throw invalid(`it is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB`);
  const text = decodeText(content, 'it');
  const isJson = text.trimStart().startsWith('{') && !/\.ya?ml$/.test(name);
  const flat = /^sops_mac=/m.test(text) ? DOTENV : /^\[sops\]/m.test(text) && !/^sops:/m.test(text) && INI;
  const format = isJson ? JSON_FORMAT : flat || YAML;
  // A plain file may quote an encrypted one, such as an operator's resource among a chart's values.
  const { documents = [], metadata } = format !== YAML || OWN_SECTION.test(text) ? format.parse(text) : {};
  if (!dig(metadata, 'mac')) throw new MissingKey('FailedPrecondition', 'it has no sops section that names its keys');
  const keys = documents.flatMap(entriesOf).map(({ key }) => key);
  const isBinary = isJson && !name.endsWith('.json') && keys.join() === 'data';
  return {
    format: isBinary ? BINARY : format,
    documents,
    metadata: validated(metadataSchema, metadata, 'its sops section'),
  };
}

export interface Visitor {
  /** What to put in place of an encrypted value. */
  value(ciphertext: Ciphertext, place: Place): Leaf;
  /** The same for a comment, which is dropped if this gives nothing. */
  comment?(ciphertext: Ciphertext, place: Place): Buffer | undefined;
  clear?(leaf: Leaf): void;
}

/** A file's documents without ciphertext. Values are visited in the order of the file. */
export function mapFile({ documents, metadata }: SopsFile, visitor: Visitor): Mapping[] {
  function comment(text: string, place: Place): Comment[] {
    const ciphertext = ciphertextIn(text);
    const plain = ciphertext ? visitor.comment?.(ciphertext, place)?.toString() : text;
    return plain === undefined ? [] : [{ type: 'comment', text: plain }];
  }

  function visit(node: Value, place: Place, comments: string[]): Value {
    let above = comments;
    const next = (value: Value, path: string[]) => {
      const active = above;
      above = comments;
      return visit(value, { ...place, path }, active);
    };
    const noted = (item: Comment) => {
      if (metadata.encrypted_comment_regex || metadata.unencrypted_comment_regex) above = [...above, item.text];
      return comment(item.text, place).map((plain) => ({ ...item, ...plain }));
    };
    if (node.type === 'mapping') {
      const keys = entriesOf(node).map(({ key }) => key);
      // An empty value adds nothing to the signature, and could otherwise be appended to override a signed one.
      if (new Set(keys).size < keys.length) throw tampered('a key is repeated');
      const items = node.items.flatMap((item): Mapping['items'] =>
        item.type === 'comment' ? noted(item) : [entry(item.key, next(item.value, [...place.path, item.key]))],
      );
      return { type: 'mapping', items };
    }
    if (node.type === 'list') {
      const items = node.items.flatMap((item): (Value | Comment)[] => {
        if (item.type === 'comment') return noted(item);
        // In a list, SOPS writes an encrypted comment as an item.
        return textOf(item).endsWith(',type:comment]') && ciphertextIn(textOf(item))
          ? comment(textOf(item), place)
          : [next(item, place.path)];
      });
      return { type: 'list', items };
    }
    if (node.bytes.length === 0) return node;
    if (!encrypts(metadata, place.path, comments)) {
      visitor.clear?.(node);
      return node;
    }
    const ciphertext = ciphertextIn(textOf(node));
    if (!ciphertext || ciphertext.type === 'comment') throw tampered(`${place.path.join('.')} is not encrypted`);
    return visitor.value(ciphertext, place);
  }
  return documents.map((document) => visit(document, { document, path: [] }, []) as Mapping);
}

function decipher({ data, iv, tag }: Ciphertext, dataKey: Buffer, context: string): Buffer | undefined {
  try {
    const cipher = createDecipheriv('aes-256-gcm', dataKey, iv, { authTagLength: 16 });
    cipher.setAAD(Buffer.from(context)).setAuthTag(tag);
    return Buffer.concat([cipher.update(data), cipher.final()]);
  } catch {
    return undefined;
  }
}

const contextOf = (path: string[]) => `${path.join(':')}:`;

/** Opens the values of a file, each of which is bound to the keys that lead to it. */
export const decrypting = (dataKey: Buffer): Required<Omit<Visitor, 'clear'>> => ({
  value(ciphertext, { path }) {
    const bytes = decipher(ciphertext, dataKey, contextOf(path));
    const type = ciphertext.type as Leaf['type'];
    if (!bytes || SPELLINGS[type]?.test(bytes.toString()) === false)
      throw tampered(`${path.join('.')} does not decrypt`);
    return { type, bytes };
  },
  // YAML readers differ on whether a comment at the end of a block is inside it.
  comment: (ciphertext, { path }) =>
    [path, ...path.map((_, depth) => path.slice(0, depth))]
      .map((at) => decipher(ciphertext, dataKey, contextOf(at)))
      .find(Boolean),
});

/** Throws unless the file holds just the values, in just the order, that its MAC was made over. */
export function checkMac(file: SopsFile, dataKey: Buffer): void {
  const { mac, mac_only_encrypted: onlyEncrypted, lastmodified } = file.metadata;
  const digest = createHash('sha512');
  if (onlyEncrypted) digest.update(hash('sha256', 'sops', 'buffer'));
  const { value } = decrypting(dataKey);
  mapFile(file, {
    value(ciphertext, place) {
      const leaf = value(ciphertext, place);
      digest.update(leaf.bytes);
      return leaf;
    },
    clear: ({ bytes }) => void (onlyEncrypted || digest.update(bytes)),
  });
  const signed = ciphertextIn(mac);
  const expected = signed && decipher(signed, dataKey, lastmodified)?.toString();
  if (expected !== digest.digest('hex').toUpperCase()) throw tampered('its MAC does not match');
}

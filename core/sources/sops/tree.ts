/** A scalar, in the spelling that SOPS encrypts and signs: `True`, `1.5`, `2024-05-01T00:00:00Z`. */
export interface Leaf {
  type: 'str' | 'int' | 'float' | 'bool' | 'time' | 'null';
  bytes: Buffer;
}

export interface Comment {
  type: 'comment';
  text: string;
  /** In INI: it belongs to a section, and stands above its heading. */
  isAboveHeading?: boolean;
}

export interface Entry {
  type: 'entry';
  key: string;
  value: Value;
}

/** The signature covers values in the order of the file, which a JavaScript object would not keep. */
export interface Mapping {
  type: 'mapping';
  items: (Entry | Comment)[];
}

export interface List {
  type: 'list';
  items: (Value | Comment)[];
}

export type Value = Leaf | Mapping | List;

/** One of the syntaxes that SOPS writes. */
export interface Format {
  /** The documents without SOPS's own section, and that section. No error quotes the text. */
  parse(text: string): { documents: Mapping[]; metadata: unknown };
  /** As `sops decrypt` prints them. */
  print(documents: Mapping[]): string | Buffer;
}

export const textLeaf = (text: string): Leaf => ({ type: 'str', bytes: Buffer.from(text) });
export const entry = (key: string, value: Value): Entry => ({ type: 'entry', key, value });
export const entriesOf = ({ items }: Mapping): Entry[] => items.filter((item) => item.type === 'entry');
export const textOf = (value: Value | undefined): string => (value && 'bytes' in value ? value.bytes.toString() : '');

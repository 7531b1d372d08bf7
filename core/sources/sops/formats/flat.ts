// The formats that have no nesting, in which SOPS spells a path of its own section as `age__list_0__map_enc`.
import { invalid } from '../../../base/errors.ts';
import { type Comment, type Entry, entriesOf, entry, type Format, type Mapping, textLeaf, textOf } from '../tree.ts';

function unflattened(pairs: [string, string][], depth = 0): unknown {
  const [first] = pairs;
  if (!first || first[0] === '' || depth > 8) return first?.[1];
  const step = (key: string) => /^__(?:map|list)_(.*?)(?=__(?:map|list)_|$)/s.exec(key) ?? [key, key];
  const members = [...Map.groupBy(pairs, ([key]) => step(key)[1])].map(([name, below]) => {
    const rest = below.map(([key, value]): [string, string] => [key.slice(step(key)[0]?.length), value]);
    return [name, unflattened(rest, depth + 1)];
  });
  return first[0].startsWith('__list_') ? members.map(([, value]) => value) : Object.fromEntries(members);
}

const metadataOf = (entries: Entry[], prefix: string) =>
  unflattened(
    entries.map(({ key, value }) => [`__map_${key.slice(prefix.length)}`, textOf(value).replaceAll('\\n', '\n')]),
  );

const oneLine = (comment: string) => comment.replace(/[\r\n]/g, ' ');

export const DOTENV: Format = {
  parse(text) {
    const items = text.split(/\r?\n/).flatMap((line, index): Mapping['items'] => {
      if (line === '') return [];
      if (line.startsWith('#')) return [{ type: 'comment', text: line.slice(1) }];
      const at = line.indexOf('=');
      if (at < 0) throw invalid(`line ${index + 1} is not NAME=value`);
      return [entry(line.slice(0, at), textLeaf(line.slice(at + 1).replaceAll('\\n', '\n')))];
    });
    const isOwn = (item: Mapping['items'][number]): item is Entry =>
      item.type === 'entry' && item.key.startsWith('sops_');
    const documents: Mapping[] = [{ type: 'mapping', items: items.filter((item) => !isOwn(item)) }];
    return { documents, metadata: metadataOf(items.filter(isOwn), 'sops_') };
  },
  print: (documents) =>
    documents
      .flatMap(({ items }) => items)
      .map((item) =>
        item.type === 'comment'
          ? `#${oneLine(item.text)}\n`
          : `${item.key}=${textOf(item.value).replaceAll('\n', '\\n')}\n`,
      )
      .join(''),
};

const INI_LINE = /\s*(?:[;#] ?(.*)|\[(.*)\]|([^=\n]+)=[ \t]*(?:"""([\s\S]*?)"""|`([^`]*)`|(.*))|$)/gy;
const NO_SECTION = 'DEFAULT';

function iniValue(text: string): string {
  if (/[\n`]/.test(text)) return `"""${text}"""`;
  if (/[#;]/.test(text)) return `\`${text}\``;
  return text.trim() === text ? text : `"${text}"`;
}

const iniComment = (text: string) => (/^[#;]/.test(text) ? `${text[0]} ${text.slice(1).trim()}` : `; ${text}`);

export const INI: Format = {
  parse(text) {
    let section: Mapping = { type: 'mapping', items: [] };
    const sections = [entry(NO_SECTION, section)];
    let [comments, end]: [Comment[], number] = [[], 0];
    for (const [line, comment, name, key, ...spellings] of text.matchAll(INI_LINE)) {
      end += line.length;
      if (comment !== undefined) {
        comments.push({ type: 'comment', text: comment });
        continue;
      }
      if (name !== undefined) {
        section = { type: 'mapping', items: [] };
        sections.push(entry(name, section));
      }
      for (const one of comments) section.items.push({ ...one, isAboveHeading: name !== undefined });
      comments = [];
      const value = spellings[0] ?? spellings[1] ?? spellings[2]?.trim().replace(/^"([^"]*)"$/, '$1') ?? '';
      if (key !== undefined) section.items.push(entry(key.trim(), textLeaf(value)));
    }
    if (end < text.length) throw invalid('it is not valid INI');
    const own = sections.find(({ key }) => key === 'sops');
    const documents: Mapping[] = [{ type: 'mapping', items: sections.filter((one) => one !== own) }];
    return { documents, metadata: own?.value.type === 'mapping' ? metadataOf(entriesOf(own.value), '') : undefined };
  },
  print: (documents) =>
    documents
      .flatMap(entriesOf)
      .map(({ key: name, value: section }) => {
        if (section.type !== 'mapping') return '';
        const width = entriesOf(section).reduce((widest, { key }) => Math.max(widest, key.length), 0);
        const lines = section.items.map((item) =>
          item.type === 'comment'
            ? `${iniComment(oneLine(item.text))}\n`
            : `${item.key.padEnd(width)} = ${iniValue(textOf(item.value))}\n`,
        );
        const above = section.items.filter((item) => item.type === 'comment' && item.isAboveHeading);
        const heading = name === NO_SECTION ? '' : `[${name}]\n`;
        return lines.toSpliced(above.length, 0, heading).join('');
      })
      .filter(Boolean)
      .join('\n'),
};

/** How a printed value is kept from being read as markup, in each language that receivers speak. */

import type { Encoder } from '../../base/go-template/execute.ts';

/** It shows as nothing, and parts a mark from what would give it a meaning. */
const GAP = '\u200b';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
const entity = (mark: string) => ENTITIES[mark] ?? mark;

/** Text that Slack shows as it is, and that can't mention anybody or disguise a link. */
export const slackText = (text: string): string =>
  text.replace(/[&<>]/g, entity).replace(/@(?=here|channel|everyone)/gi, `@${GAP}`);

export const htmlText = (text: string): string => text.replace(/[&<>"']/g, entity);

/** For a receiver that reads tags in some places and shows entities as they stand in others. */
export const withoutTags = (text: string): string => text.replaceAll('<', `<${GAP}`);

/** The `@` of `git@host` mentions nobody. */
const withoutMentions = (text: string) => text.replace(/(?<![a-z\d])@/gi, `@${GAP}`);

const inAddress = (text: string) =>
  text.replace(/[\s()<>[\]"'`*\\|]/g, (mark) => Buffer.from(mark).toString('hex').toUpperCase().replace(/../g, '%$&'));

/** Most values are names, which spares reading all that came before. */
const PLAIN = /^[a-z\d][a-z\d./:-]*(?<!\.)$/i;
const ESCAPE_OR_CODE = /\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|~~~.*?~~~/gs;
/** An underscore inside a word is no emphasis, and a backslash there would break a URL. */
const MARKDOWN_MARKS = /[\\`*[\]~|]|(?<![a-z\d])_|_(?![a-z\d])|(?<=^ ?)[#>+=-]|(?<=^ ?\d{1,9})[.)](?!\S)/gim;

/** The Markdown of Mattermost, Teams and GitHub. */
export const markdownText: Encoder = (text, before) => {
  if (PLAIN.test(text)) return text;
  const opener = /`+|~~~/.exec(before.replace(ESCAPE_OR_CODE, ''))?.[0];
  // Code has no escapes, so what could end it is replaced. A blank line ends all but a block.
  if (opener) {
    const code = text.replaceAll('`', "'").replace(/~(?=~)/g, `~${GAP}`);
    return withoutMentions(withoutTags(opener.length < 3 ? code.replace(/[\r\n]+/g, ' ') : code));
  }
  const lastWord = before.slice(-2000).split(/\s/).at(-1) ?? '';
  if (/(\]\(|https?:\/\/)[^)]*$/.test(lastWord)) return inAddress(text).replaceAll('@', '%40');
  // Indentation never shows, except by making a line a block of code.
  const flush = text.replace(/^[ \t]+/gm, ' ');
  return withoutMentions(flush.replace(MARKDOWN_MARKS, '\\$&').replace(/<|&(?=#?\w+;)/g, entity));
};

/** Telegram's first Markdown has no nesting, so this finds its escapes and whole entities from left to right. */
const TELEGRAM_ENTITY = /\\[_*`[]|```.*?(?:```|$)|([_*`]).*?(?:\1|$)|\[[^\]]*(?:\]\([^)]*\)?|\]|$)/gs;

/** What would close the entity that is open at the end of a Telegram message, or nothing. */
export function telegramCloser(text: string): string {
  // Only an open entity takes in what follows it.
  const last = `${text}\0`.match(TELEGRAM_ENTITY)?.at(-1) ?? '';
  if (!last.endsWith('\0')) return '';
  if (last.startsWith('[')) return last.includes(']') ? ')' : ']';
  return last.startsWith('```') ? '```' : last.charAt(0);
}

export const telegramText: Encoder = (text, before) => {
  if (PLAIN.test(text)) return text;
  const closer = telegramCloser(before);
  if (closer === ')') return inAddress(text);
  const quiet = withoutMentions(text);
  // A last backslash would escape the template's next mark.
  if (!closer) return quiet.replace(/[_*`[]/g, '\\$&').replace(/\\$/, `\\${GAP}`);
  // An entity has no escapes. Bold and italics can be left and entered again.
  if (closer === '*' || closer === '_') return quiet.replaceAll(closer, `${closer}\\${closer}${closer}`);
  return closer === ']' ? quiet.replaceAll('[', '(').replaceAll(']', ')') : quiet.replaceAll('`', "'");
};

import { Parser } from 'commonmark';
import * as fc from 'fast-check';
import { describe, expect } from 'vitest';
import {
  htmlText,
  markdownText,
  slackText,
  telegramCloser,
  telegramText,
} from '../../core/features/notifications/markup.ts';
import { Printer } from '../../core/features/notifications/printer.ts';
import { anyText, fuzz, soup, survives } from './rig.js';

const WORDS = [
  ...[
    'a',
    '1',
    '.',
    ')',
    '(',
    ' ',
    '    ',
    '\t',
    '\n',
    '\n\n',
    '\r',
    '*',
    '_',
    '`',
    '```',
    '~~~',
    '[',
    ']',
    '!',
    '<',
    '>',
  ],
  ...['#', '-', '+', '=', '&', 'amp;', '\\', '"', "'", '@', 'here', 'http://', ':', '|'],
];
const value = soup(WORDS, 6).filter((text) => text.trim());
const visible = (text) => text.replaceAll('\u200b', '');

describe('Markdown, as the reference parser of CommonMark reads it', () => {
  /** The elements of a document other than its text and its breaks, and that text. */
  function read(markdown) {
    const [elements, texts] = [[], []];
    const walker = new Parser().parse(markdown).walker();
    for (let step = walker.next(); step; step = walker.next()) {
      if (!step.entering) continue;
      if (!/^(text|softbreak|linebreak|paragraph)$/.test(step.node.type)) elements.push(step.node.type);
      texts.push(step.node.literal ?? '');
    }
    return { elements, text: visible(texts.join('')).replace(/\s/g, '') };
  }
  const printed = (template, text) => {
    const [before, after] = template.split('X');
    return read(before + markdownText(text, before, true) + after);
  };

  fuzz(
    'a value in running text shows as it is, and adds no element',
    [fc.constantFrom('X', 'App X failed', 'App\n\nX\nfailed'), value],
    (template, text) => {
      expect(printed(template, text)).toEqual({
        elements: ['document'],
        text: template.split('X').join(text).replace(/\s/g, ''),
      });
    },
    3,
  );

  const templates = ['`a X a`', '```\na X\n```\n*a*', '[a](https://example.com/X) *a*'];
  fuzz(
    'a value stays inside its code or its address',
    [fc.constantFrom(...templates), value],
    (template, text) => {
      expect(printed(template, text).elements).toEqual(printed(template, 'a').elements);
    },
    2,
  );

  survives(WORDS, (text) => [markdownText(text, '', true), markdownText('*', text, true)], 0.2);
});

describe('Telegram', () => {
  const before = fc.constantFrom('', '*a', '_a', '`a', '```\n', '[a', '[a](https://example.com/');
  fuzz(
    'a value leaves open what was open, and nothing else',
    [before, value],
    (start, text) => {
      expect(telegramCloser(start + telegramText(text, start, true))).toBe(telegramCloser(start));
    },
    2,
  );
  survives(WORDS, (text) => [telegramText(text, '', true), telegramText('*', text, true)], 0.2);
});

fuzz('a value brings no tag or mention into Slack or HTML', [value], (text) => {
  expect(slackText(text)).not.toMatch(/[<>]|@here|&(?!amp;|lt;|gt;)/);
  expect(htmlText(text)).not.toMatch(/[<>"']|&(?!amp;|lt;|gt;|quot;|#39;)/);
});

fuzz(
  'a value stays one string of a JSON or YAML field',
  [fc.oneof(value, anyText, soup(['\ue000', '0', '\ue001']))],
  (text) => {
    for (const [before, after] of [
      ['{"title": "App ', '", "next": 1}'],
      ['title: App ', '\nnext: 1'],
    ]) {
      const field = (_, encode) => before + encode(text, before, true) + after;
      const object = new Printer({}, () => false).object(field, 'x', () => (it) => it);
      expect(object).toEqual({ title: text ? `App ${text}` : expect.stringMatching(/^App ?$/), next: 1 });
    }
  },
);

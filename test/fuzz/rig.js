import { createContext, Script } from 'node:vm';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { UserError } from '../../core/base/errors.ts';

/** `FUZZ=200` tries 200 times as many inputs, from a new seed. Without it, every run tries the same ones. */
const EFFORT = Number(process.env.FUZZ ?? 0);
/** Far more than any parser needs. It is processor time, which a busy machine doesn't stretch. */
const SLOW_MS = 3000;
const HUNG_MS = 30_000;

const context = createContext({});
const caller = new Script('work()');
const builtIns = () => [Object, Object.prototype, Array.prototype, Function.prototype].flatMap(Reflect.ownKeys).length;
const BUILT_INS = builtIns();

/** A property that must hold for every input. `weight` scales how many are tried. */
export function fuzz(name, arbitraries, holds, weight = 1) {
  const options = { numRuns: Math.ceil(100 * weight * (EFFORT || 1)), ...(!EFFORT && { seed: 1 }) };
  const property = fc.property(...arbitraries, async (...input) => {
    await holds(...input);
    expect(builtIns(), 'properties of built-in prototypes').toBe(BUILT_INS);
  });
  test(name, { timeout: EFFORT ? 0 : undefined }, () => fc.assert(property, options));
}

/** Gives `{ value }` or `{ refusal }`. An error of any other type is thrown, and so is slowness. */
export async function attempt(work, isRefusal = (error) => error instanceof UserError) {
  const before = process.cpuUsage();
  context.work = work;
  const outcome = await Promise.try(() => caller.runInContext(context, { timeout: HUNG_MS })).then(
    (value) => ({ value }),
    (error) => (isRefusal(error) && error.message ? { refusal: error.message } : Promise.reject(error)),
  );
  expect(process.cpuUsage(before).user / 1000, 'milliseconds taken').toBeLessThan(SLOW_MS);
  // A fault of ours that has been dressed up as a refusal is still one.
  expect(outcome.refusal ?? '').not.toMatch(
    /Cannot read propert|is not iterable|\w\.\w+ is not a function|Maximum call stack/,
  );
  return outcome;
}

export const AWKWARD_KEYS = ['__proto__', 'constructor', 'prototype', 'toString', 'length', 'hasOwnProperty'];
export const anyText = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }));
const key = fc.oneof(anyText, fc.constantFrom(...AWKWARD_KEYS));

/** JSON data whose texts come from `text`. */
export function data(text = anyText, number = fc.integer()) {
  const leaf = fc.oneof(text, number, fc.boolean(), fc.constant(null));
  return fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie('value'), { maxLength: 4 }), tie('object')),
    object: fc.array(fc.tuple(fc.oneof(key, text), tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  })).value;
}

/** A language's own words, in any order. */
export const soup = (words, maxLength = 16) =>
  fc.array(fc.constantFrom(...words), { maxLength, size: 'max' }).map((parts) => parts.join(''));

/** A few words said over and over, which finds recursion without a limit and work that grows faster than the input. */
export const pumped = (words, length = 120_000) =>
  fc.tuple(soup(words, 3), soup(words, 2), soup(words, 2)).map(([start, middle, end]) => ({
    text: () => start + middle.repeat(length / Math.max(middle.length, 1)) + end,
    [fc.toStringMethod]: () => JSON.stringify({ start, middle, end }),
  }));

/** Changes a text or bytes in a few places, with what `insertion` gives. */
export const damage = (insertion) =>
  fc
    .array(fc.tuple(fc.noBias(fc.nat()), fc.nat(4), insertion), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      Object.assign((whole) => edits.reduce(splice, whole), { [fc.toStringMethod]: () => fc.stringify(edits) }),
    );

function splice(whole, [place, removed, added]) {
  const at = place % (whole.length + 1);
  if (typeof whole === 'string') return whole.slice(0, at) + added + whole.slice(at + removed);
  // Half the time, bytes are overwritten, so that the lengths and offsets around them stay right.
  return Buffer.concat([whole.subarray(0, at), added, whole.subarray(at + (removed % 2 ? removed : added.length))]);
}

/** Whatever is made of these words, short or very long, gives a result or a refusal. */
export function survives(words, read, weight = 1) {
  fuzz(
    'any words give a result or a refusal',
    [fc.oneof(soup(words), anyText)],
    (text) => attempt(() => read(text)),
    3 * weight,
  );
  fuzz('so do very many', [pumped(words)], ({ text }) => attempt(() => read(text())), 0.1 * weight);
}

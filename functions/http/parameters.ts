import { z } from 'zod';

// Clients send empty strings for parameters that they don't use.
const unlessEmpty = (value: unknown) => (value === '' || value === null ? undefined : value);

export const text = z.preprocess(unlessEmpty, z.string().max(4096).optional());

export const flag = z.preprocess(unlessEmpty, z.union([z.boolean(), z.stringbool()]).optional());

export const whole = z.preprocess(unlessEmpty, z.coerce.number().int().optional());

export const MAX_PAGE = 5000;

/** The parameters of a list that can be asked for in pages. */
export const pageInput = { limit: whole.pipe(z.number().min(0).max(MAX_PAGE).optional()), continue: text };

const CENTURY_SECONDS = 100 * 366 * 86_400;

/** The fields of a request for an account's or a role's token. */
export const tokenRequest = {
  id: text.pipe(z.string().max(128).optional()),
  expiresIn: whole.pipe(z.number().min(0).max(CENTURY_SECONDS).optional()),
};

/** A parameter that may be repeated. */
export const many = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value].flat().filter((entry) => unlessEmpty(entry) !== undefined), z.array(item).max(1000));

import { expect, test } from 'vitest';
import { canonical } from '../../core/base/json.ts';

// Digests of this text are stored, so any change to it would have every app rendered and compared again.
test.each([
  [{ b: [{ z: 1, y: undefined, x: null }], a: 'é' }, '{"a":"é","b":[{"x":null,"z":1}]}'],
  [{ b: 1, 10: 2, 9: 3, B: 4 }, '{"9":3,"10":2,"B":4,"b":1}'],
  [JSON.parse('{"a":1,"__proto__":{"c":2,"b":3}}'), '{"__proto__":{"b":3,"c":2},"a":1}'],
  [{ toJSON: 'a key', id: 9007199254740993n }, '{"id":9007199254740993,"toJSON":"a key"}'],
  [[new Date(0), undefined], '["1970-01-01T00:00:00.000Z",null]'],
  [undefined, 'null'],
])('equal documents give one text: %#', (value, text) => {
  expect(canonical(value)).toBe(text);
});

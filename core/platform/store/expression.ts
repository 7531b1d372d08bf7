import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { convertToAttr } from '@aws-sdk/util-dynamodb';

export type Test =
  | { present: string }
  | { absent: string }
  | { attribute: string; is: '=' | '<' | '<=' | '>' | '>='; value: string | number }
  | { attribute: string; startsWith: string }
  | { either: Test[] };

export interface Change {
  /** An attribute set to undefined is removed. */
  set?: Record<string, unknown>;
  /** Gives an attribute the number that another had before this change, plus an amount. */
  derive?: Record<string, { from: string; plus: number }>;
  /** Adds to a number or a set. */
  add?: Record<string, number | Set<string>>;
  /** Takes from a set. */
  take?: Record<string, Set<string>>;
  /** All must hold. */
  when?: Test[];
}

/** Holds when the attribute has this value, or is absent where the value is undefined. */
export const equals = (attribute: string, value: string | number | undefined): Test =>
  value === undefined ? { absent: attribute } : { attribute, is: '=', value };

export const combine = (...changes: (Change | undefined)[]): Change => ({
  set: Object.assign({}, ...changes.map((change) => change?.set)),
  derive: Object.assign({}, ...changes.map((change) => change?.derive)),
  add: Object.assign({}, ...changes.map((change) => change?.add)),
  take: Object.assign({}, ...changes.map((change) => change?.take)),
  when: changes.flatMap((change) => change?.when ?? []),
});

/** Builds the expressions of one request. Every name and value goes through a placeholder. */
export class Expressions {
  readonly #names = new Map<string, string>();
  readonly #values: AttributeValue[] = [];

  name(attribute: string): string {
    const placeholder = this.#names.get(attribute) ?? `#n${this.#names.size}`;
    this.#names.set(attribute, placeholder);
    return placeholder;
  }

  projection(attributes: string[] | undefined): string | undefined {
    return attributes && ['pk', 'sk', ...attributes].map((name) => this.name(name)).join(', ');
  }

  condition(tests: Test[] = []): string | undefined {
    return tests.map((test) => this.#test(test)).join(' AND ') || undefined;
  }

  update({ set = {}, derive = {}, add = {}, take = {} }: Change): string {
    const pair = ([name, value]: [string, unknown]) => `${this.name(name)} ${this.#value(value)}`;
    const assigned = Object.entries(set);
    const clauses = {
      SET: [
        ...assigned.flatMap(([name, value]) =>
          value === undefined ? [] : `${this.name(name)} = ${this.#value(value)}`,
        ),
        ...Object.entries(derive).map(
          ([name, { from, plus }]) => `${this.name(name)} = ${this.name(from)} + ${this.#value(plus)}`,
        ),
      ],
      REMOVE: assigned.flatMap(([name, value]) => (value === undefined ? this.name(name) : [])),
      ADD: Object.entries(add).map(pair),
      DELETE: Object.entries(take).map(pair),
    };
    return Object.entries(clauses)
      .flatMap(([verb, parts]) => (parts.length ? `${verb} ${parts.join(', ')}` : []))
      .join(' ');
  }

  /** Call last. DynamoDB refuses an empty map of either kind. */
  placeholders() {
    const names = [...this.#names].map(([name, placeholder]) => [placeholder, name] as const);
    const values = this.#values.map((value, index) => [`:v${index}`, value] as const);
    return {
      ExpressionAttributeNames: names.length ? Object.fromEntries(names) : undefined,
      ExpressionAttributeValues: values.length ? Object.fromEntries(values) : undefined,
    };
  }

  #value(value: unknown): string {
    return `:v${this.#values.push(convertToAttr(value, { removeUndefinedValues: true })) - 1}`;
  }

  #test(test: Test): string {
    if ('present' in test) return `attribute_exists(${this.name(test.present)})`;
    if ('absent' in test) return `attribute_not_exists(${this.name(test.absent)})`;
    if ('either' in test) return `(${test.either.map((inner) => this.#test(inner)).join(' OR ')})`;
    if ('startsWith' in test) return `begins_with(${this.name(test.attribute)}, ${this.#value(test.startsWith)})`;
    return `${this.name(test.attribute)} ${test.is} ${this.#value(test.value)}`;
  }
}

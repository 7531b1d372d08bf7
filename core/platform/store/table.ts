import {
  type AttributeValue,
  DeleteItemCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  GetItemCommand,
  type GetItemInput,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { UserError } from '../../base/errors.ts';
import { gathered } from '../../base/gather.ts';
import { type Change, Expressions, type Test } from './expression.ts';
import { CHANGED_AT, FORMAT } from './layout.ts';

export interface Key {
  pk: string;
  sk: string;
}

export interface Query {
  /** Tests of the keys. */
  where: Test[];
  /** An index may lag behind the table. Without one, the read is consistent. */
  index?: string;
  attributes?: string[];
  descending?: boolean;
  limit?: number;
}

/** Shorter than it takes to delete a table and restore another under its name. */
const ID_KEPT_MS = 120_000;

export const keyOfItem = ({ pk, sk }: Key): Key => ({ pk, sk });

/** The one DynamoDB table. Every write is to a single item, and a failed condition is a result, not an error. */
export class Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;
  #id?: { value: string; until: number };
  readonly #getItem = gathered(([input]: [GetItemInput, ...GetItemInput[]]) =>
    this.#client.send(new GetItemCommand(input)),
  );

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  /** Differs for a table that was restored, even under the same name. */
  async id(): Promise<string> {
    if (this.#id && Date.now() < this.#id.until) return this.#id.value;
    const { Table } = await this.#client.send(new DescribeTableCommand({ TableName: this.#name }));
    this.#id = { value: Table?.TableId ?? this.#name, until: Date.now() + ID_KEPT_MS };
    return this.#id.value;
  }

  /** A consistent read of the whole item, or of the named attributes. */
  async get<Item extends Key>(key: Key, attributes?: string[]): Promise<Item | undefined> {
    const expressions = new Expressions();
    const input = {
      ...this.#at(key),
      ConsistentRead: true,
      ProjectionExpression: expressions.projection(attributes),
      ...expressions.placeholders(),
    };
    const { Item } = await this.#getItem(JSON.stringify([key.pk, key.sk, attributes]), input);
    return Item && read<Item>(Item);
  }

  async query<Item extends Key>({ where, index, attributes, descending, limit }: Query): Promise<Item[]> {
    const expressions = new Expressions();
    const input = {
      TableName: this.#name,
      IndexName: index,
      ConsistentRead: !index,
      ScanIndexForward: !descending,
      KeyConditionExpression: expressions.condition(where),
      ProjectionExpression: expressions.projection(attributes),
      ...expressions.placeholders(),
    };
    const items: Item[] = [];
    let start: Record<string, AttributeValue> | undefined;
    do {
      const page = await this.#client.send(
        new QueryCommand({ ...input, ExclusiveStartKey: start, Limit: limit && limit - items.length }),
      );
      for (const item of page.Items ?? []) items.push(read<Item>(item));
      start = page.LastEvaluatedKey;
    } while (start && items.length !== limit);
    return items;
  }

  async put<Item extends Key>(item: Item, when?: Test[]): Promise<boolean> {
    const expressions = new Expressions();
    const command = new PutItemCommand({
      TableName: this.#name,
      Item: marshall({ ...item, format: FORMAT }, { removeUndefinedValues: true }),
      ConditionExpression: expressions.condition(when),
      ...expressions.placeholders(),
    });
    return Boolean(await ifConditionHolds(this.#client.send(command)));
  }

  /** Creates the item if it is missing, unless a condition forbids that. */
  async update(key: Key, change: Change): Promise<boolean> {
    return Boolean(await this.#update(key, change, 'NONE'));
  }

  /** Like `update`, and gives the item as it became. `guard` runs before each attempt, and throws to stop it. */
  async updateAndRead<Item extends Key>(key: Key, change: Change, guard?: () => void): Promise<Item | undefined> {
    const result = await this.#update(key, change, 'ALL_NEW', guard);
    return result?.Attributes && read<Item>(result.Attributes);
  }

  async remove(key: Key, when?: Test[]): Promise<boolean> {
    const expressions = new Expressions();
    const input = { ...this.#at(key), ConditionExpression: expressions.condition(when), ...expressions.placeholders() };
    return Boolean(await ifConditionHolds(this.#client.send(new DeleteItemCommand(input))));
  }

  #update(key: Key, change: Change, returns: 'NONE' | 'ALL_NEW', guard?: () => void) {
    const expressions = new Expressions();
    const command = new UpdateItemCommand({
      ...this.#at(key),
      UpdateExpression: expressions.update(stamped(change)),
      ConditionExpression: expressions.condition(change.when),
      ReturnValues: returns,
      ...expressions.placeholders(),
    });
    if (!guard) return ifConditionHolds(this.#client.send(command));
    guard();
    // This step is inside the SDK's retries. Passing options keeps the client from reusing another command's steps.
    command.middlewareStack.add(
      (next) => (request) => {
        guard();
        return next(request);
      },
      { step: 'finalizeRequest', priority: 'low' },
    );
    return ifConditionHolds(this.#client.send(command, {}));
  }

  #at({ pk, sk }: Key) {
    return { TableName: this.#name, Key: { pk: { S: pk }, sk: { S: sk } } };
  }
}

/** Done here so that no writer can move an object's version and leave watches unaware of it. */
const stamped = (change: Change): Change =>
  change.add?.version || change.set?.version ? { ...change, set: { ...change.set, [CHANGED_AT]: Date.now() } } : change;

function read<Item>(attributes: Record<string, AttributeValue>): Item {
  const item = unmarshall(attributes);
  if (item.format > FORMAT) {
    throw new UserError(
      'FailedPrecondition',
      `the table holds data in format ${item.format}, and this release reads up to ${FORMAT}; upgrade Driftless`,
    );
  }
  return item as Item;
}

async function ifConditionHolds<Result>(write: Promise<Result>): Promise<Result | undefined> {
  try {
    return await write;
  } catch (error) {
    if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return undefined;
    throw error;
  }
}

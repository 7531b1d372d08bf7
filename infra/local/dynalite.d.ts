// dynalite ships no types. These are the parts of it that table.ts drives.

declare module 'dynalite/actions/*' {
  const action: (store: object, input: object, done: (error: unknown, output?: object) => void) => void;
  export default action;
}

declare module 'dynalite/db/index.js' {
  type Item = Record<string, unknown> | undefined | null;
  const db: {
    updateIndexes(store: object, table: object, before: Item, after: Item, done: (error?: unknown) => void): void;
  };
  export default db;
}

declare module 'dynalite/validations/*' {
  const validations: {
    types: object;
    custom?: object;
    checkTypes(input: object, types: object): object;
    checkValidations(input: object, types: object, custom: object | undefined, store: object): void;
    /** These two give the fault, if there is one. */
    validateAttributeValue(value: object): string | undefined;
    validateExpressions(input: Record<string, unknown>): string | undefined;
  };
  export default validations;
}

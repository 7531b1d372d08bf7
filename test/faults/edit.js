import { registerHooks } from 'node:module';

/** Makes one replacement in a module of the product as it is loaded, so it must be called before that. */
export function editOnLoad({ file, from, to }, what) {
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.endsWith(`/${file}`)) return loaded;
      const source = Buffer.from(loaded.source).toString();
      if (!from.test(source)) throw new Error(`${file} no longer holds ${from}; bring ${what} up to date`);
      return { ...loaded, source: source.replace(from, to) };
    },
  });
}

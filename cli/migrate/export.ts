import { randomUUID } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { invalid, validated } from '../../core/base/errors.ts';
import { dig } from '../../core/base/json.ts';
import { printYaml } from '../../core/base/yaml/print.ts';
import { signIn } from '../api-client.ts';
import type { OutputOptions, ServerOptions } from '../options.ts';
import { warn } from '../output.ts';
import { withProgress } from '../progress.ts';

export interface ExportOptions extends ServerOptions, OutputOptions {
  credentials?: boolean;
  paused?: boolean;
  file?: string;
}

const APPS_PER_REQUEST = 2000;

const replySchema = z.object({
  metadata: z.object({ continue: z.string().optional() }).optional(),
  items: z.array(z.looseObject({})),
  omitted: z.array(z.object({ kind: z.string(), name: z.string(), reason: z.string() })),
});

export async function exportAll(options: ExportOptions): Promise<void> {
  const { credentials = false, paused = false, file, output } = options;
  const api = await signIn(options);
  const replies: z.infer<typeof replySchema>[] = [];
  await withProgress('Exporting', async () => {
    const path = `/api/v1/export?credentials=${credentials}&paused=${paused}&limit=${APPS_PER_REQUEST}`;
    for (let next: string | undefined = ''; next !== undefined; next = replies.at(-1)?.metadata?.continue) {
      const reply = await api('GET', `${path}&continue=${encodeURIComponent(next)}`);
      replies.push(validated(replySchema, reply, `the reply of ${api.server}`));
    }
  });
  const [items, omitted] = [replies.flatMap(({ items }) => items), replies.flatMap(({ omitted }) => omitted)];
  // Both forms escape control characters, so the text needs no cleaning, which would change values.
  const text =
    output === 'json'
      ? `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`
      : items.map(printYaml).join('---\n');
  if (file) await replaceFile(file, text);
  else process.stdout.write(text);
  for (const [reason, alike] of Map.groupBy(omitted, ({ reason }) => reason))
    warn(`left out, as it ${reason}: ${alike.map(({ kind, name }) => `${kind} ${name}`).join('; ')}`);
}

/** An earlier backup stays until the new one is whole, and only its owner can read that. */
async function replaceFile(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, text, { mode: 0o600, flag: 'wx', flush: true });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw invalid(`cannot write ${path}: ${dig(error, 'code')}`);
  }
}

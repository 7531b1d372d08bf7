import { isObject } from '../../base/json.ts';
import { replicatedFrom } from '../../base/model/replica.ts';
import { secretData } from '../../base/model/secret.ts';
import type { SettingsData } from '../../base/model/settings.ts';
import { maskUrls } from '../../base/model/url-secrets.ts';
import { parseYaml } from '../../base/yaml/parse.ts';
import { ACCOUNTS_SECRET } from '../../control/access/accounts.ts';
import type { Caller } from '../../control/access/caller.ts';
import { isAdministrator, meets, needsFor, requireAdministration } from '../../control/access/objects.ts';
import { INITIAL_ADMIN_SECRET } from '../../control/administration/install.ts';
import { holdsPasswords } from '../../control/admission/write.ts';
import { homeOf } from '../../control/clusters/destination.ts';
import { type Config, SETTINGS_MAPS } from '../../control/objects/config.ts';
import type { ControlKind } from '../../control/objects/identity.ts';
import type { ControlObject } from '../../control/objects/item.ts';
import { objectPages, type Pages, type Range, rangeOfObjects } from '../../control/objects/pages.ts';
import { byOrder, listOrder, STORED } from '../../control/objects/read.ts';
import { EXPORTED, hasPause, PAUSED } from '../../control/pause/reason.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { annotated, entriesWhere, KIND_ORDER, type Portable, portable } from './portable.ts';

interface Omitted {
  kind: ControlKind;
  name: string;
  reason: string;
}

interface Export {
  /** The objects, each with what to sort it by. */
  pages: Pages<{ order: string; value: Portable }>;
  /** What is left out, of all that the caller may see. It is known once the pages have been read. */
  omitted(): Omitted[];
  /** The app after which the next range begins. */
  next: string | undefined;
}

interface Options {
  credentials?: boolean;
  paused?: boolean;
  /** Only these apps. The first range also has all that goes before the apps, and the last all that goes after. */
  range?: Range;
}

/** A field that is named like a credential, and whose value is not a `$reference` to a Secret. */
const LITERAL = /(secret|password|bindPW|token|key|authorization|webhookUrl)["']?[ \t]*:[ \t]*(?!["']?\$|""|'')\S/i;
/** The same in a header, whose name is a value too, and in a URL's login or query. */
const LITERAL_IN_REQUEST = [
  /(Bearer|Basic) +[^$\s]/,
  /(secret|token|key|auth)[\w-]*["']?[\s,]+["']?value["']?:[^\n,}$]*([\n,}]|$)/i,
  /:\/\/[^\s/$]+@|[?&][\w-]*(secret|token|key|sig)\w*=[^$\s&]/i,
];
const NEEDS_FLAG = 'holds credentials';

/** The fields of notification services in which every value is a credential, whatever its key. */
const BY_RECIPIENT = /^(recipientUrls|webhooks|serviceKeys|apiKeys)$/i;

function listsLiteral(service: string): boolean {
  try {
    const maps = Object.entries(parseYaml(service, 'a service') ?? {}).filter(([field]) => BY_RECIPIENT.test(field));
    return maps.some(([, map]) => !isObject(map) || Object.values(map).some((value) => !String(value).includes('$')));
  } catch {
    return true;
  }
}

export function holdsCredential(key: string, value: string): boolean {
  if (key === 'token') return !value.trim().startsWith('$');
  if (key === 'oidc.config' || key === 'dex.config') return LITERAL.test(value);
  // A notification service with no reference at all may have its credential in its URL.
  return (
    key.startsWith('service.') &&
    (!value.includes('$') || [LITERAL, ...LITERAL_IN_REQUEST].some((form) => form.test(value)) || listsLiteral(value))
  );
}

const APPS_AT = KIND_ORDER.indexOf('Application');

/** The objects that go last may end the session or the rights of whoever applies the rest. */
const rankOf = ({ kind, metadata: { name } }: ControlObject) =>
  (kind === 'Secret' && name === ACCOUNTS_SECRET) || (kind === 'ConfigMap' && name === SETTINGS_MAPS.rbac)
    ? KIND_ORDER.length + KIND_ORDER.indexOf(kind)
    : KIND_ORDER.indexOf(kind as ControlKind);

/** Every control object that the caller may read, in a form that Driftless and Argo CD can both be given. */
export async function exportObjects(
  runtime: Runtime,
  config: Config,
  caller: Caller,
  options: Options,
): Promise<Export> {
  const { credentials, range } = options;
  if (credentials) requireAdministration(caller, 'export credentials');
  const home = homeOf(await config.clusters(), config.homeCluster)?.secretName;
  const reading = { attributes: STORED };
  const apps = range && (await rangeOfObjects(runtime, 'Application', range, reading));
  const [isFirst, isLast] = [range?.after === undefined, apps?.next === undefined];
  const isInRange = (rank: number) => rank === APPS_AT || (rank < APPS_AT ? isFirst : isLast);
  const kinds = KIND_ORDER.filter((kind) => kind.startsWith('App') || isAdministrator(caller));
  const omitted: { order: string; value: Omitted }[] = [];

  function entryOf(kind: ControlKind, stored: ControlObject) {
    const rank = rankOf(stored);
    if (!isInRange(rank) || !meets(caller, needsFor(kind, 'get', stored, config.controlNamespace))) return [];
    const order = `${String(rank).padStart(2)} ${listOrder(stored.metadata)}`;
    const value = exported(stored, { ...options, home }, (name, reason) =>
      omitted.push({ order, value: { kind, name, reason } }),
    );
    return value ? { order, value } : [];
  }
  async function* pages() {
    for (const kind of isFirst || isLast ? kinds : (['Application'] as const)) {
      const found = (kind === 'Application' && apps?.pages) || objectPages(runtime, kind, reading);
      for await (const page of found) yield page.flatMap(({ object }) => entryOf(kind, object));
    }
  }
  return { pages: pages(), omitted: () => omitted.sort(byOrder).map(({ value }) => value), next: apps?.next };
}

function exported(
  stored: ControlObject,
  { credentials, paused, home }: Options & { home: string | undefined },
  omit: (name: string, reason: string) => void,
): Portable | undefined {
  const object = portable(stored);
  const { kind, metadata } = object;
  const { name } = metadata;
  if (kind === 'Secret' && name === INITIAL_ADMIN_SECRET) return undefined;
  const reason = [
    stored.metadata.deletionTimestamp && 'is being deleted',
    replicatedFrom(stored) && `belongs to the autonomous cluster ${replicatedFrom(stored)}`,
    kind === 'Secret' && !credentials && NEEDS_FLAG,
    kind === 'Secret' && name === home && 'is the home cluster, which each installation has its own way to reach',
  ].find(Boolean);
  if (reason) return void omit(name, reason);

  if (kind === 'ConfigMap' && !credentials && object.data) {
    const data = object.data as SettingsData;
    for (const key of Object.keys(entriesWhere(data, holdsCredential))) omit(`${name}, key ${key}`, NEEDS_FLAG);
    return { ...object, data: entriesWhere(data, (key, value) => !holdsCredential(key, value)) };
  }
  // No other installation has the keys that signed these.
  if (holdsPasswords({ kind, ...metadata }))
    return { ...object, data: entriesWhere(secretData(object), (key) => !key.endsWith('.tokens')) };
  const shown = credentials ? object : maskUrls(object);
  if (shown !== object) omit(`${name}, the login in a URL`, NEEDS_FLAG);
  const pauses = paused && kind.startsWith('Application') && !hasPause(object);
  return pauses ? annotated(shown, { [PAUSED]: EXPORTED }) : shown;
}

import type { z } from 'zod';
import { applicationPages } from '../../core/apps/repos/heads.ts';
import { ChangeFeed, currentPosition } from '../../core/apps/requests/changes.ts';
import { readPage } from '../../core/apps/requests/pages.ts';
import { type Application, sourcesOf } from '../../core/base/model/application.ts';
import { parseLabelSelector } from '../../core/base/model/selector.ts';
import { maskUrl } from '../../core/base/model/url-secrets.ts';
import { type Caller, protectedApp } from '../../core/control/access/caller.ts';
import type { ControlObject } from '../../core/control/objects/item.ts';
import { mapPages } from '../../core/control/objects/pages.ts';
import { byName, type Entry, Listing } from '../http/listing.ts';
import { type Call, filtered, operation } from '../http/operation.ts';
import { MAX_PAGE, pageInput, text } from '../http/parameters.ts';
import { APPLICATION_STREAM, APPLICATIONS, oneApp } from './application-guard.ts';
import { givenPosition, requireResumable, watchInput, watchObjects } from './watch.ts';

const filterSchema = oneApp.extend({ name: text, selector: text, repo: text, fields: text });

function showing(
  { config }: Call,
  caller: Caller,
  { name, appNamespace, repo, ...filter }: z.infer<typeof filterSchema>,
) {
  const selects = parseLabelSelector(filter.selector ?? '');
  const projects = [...filter.project, ...filter.projects];
  return (object: ControlObject) => {
    const app = object as Application;
    return (
      (name ?? app.metadata.name) === app.metadata.name &&
      (appNamespace ?? app.metadata.namespace) === app.metadata.namespace &&
      (projects.length === 0 || projects.includes(app.spec.project)) &&
      (!repo || sourcesOf(app.spec).some(({ repoURL = '' }) => maskUrl(repoURL) === maskUrl(repo))) &&
      selects(app.metadata.labels) &&
      caller.can('applications', 'get', protectedApp(app, config.controlNamespace))
    );
  };
}

export const LIST_OPERATIONS = [
  operation({
    method: 'GET',
    path: APPLICATIONS,
    summary: 'List applications',
    input: filterSchema.extend(pageInput),
    guard: filtered('applications'),
    async handle(call, filter, caller) {
      const shows = showing(call, caller, filter);
      const { pages, position, next } =
        filter.limit || filter.continue
          ? await readPage(call, filter.limit || MAX_PAGE, filter.continue)
          : { position: currentPosition(), pages: applicationPages(call.runtime), next: undefined };
      const metadata = { resourceVersion: String(position), continue: next };
      const shown = mapPages(pages, (apps) => apps.filter(shows));
      return new Listing(byName(shown), () => ({ metadata })).trimmed(filter.fields);
    },
  }),
  operation({
    method: 'GET',
    path: '/api/v1/changes/applications',
    summary: 'List the changes to applications since a version, without waiting for any',
    input: filterSchema.extend({ resourceVersion: givenPosition }),
    guard: filtered('applications'),
    async handle(call, input, caller) {
      const since = Number(input.resourceVersion);
      requireResumable(since);
      const shows = showing(call, caller, input);
      const feed = new ChangeFeed(call.runtime, 'Application', { since });
      async function* entries(): AsyncGenerator<Entry[]> {
        for await (const { changes } of feed.look()) {
          const shown = changes.filter(({ object }) => shows(object));
          yield shown.map(({ type, object }) => ({ order: '', value: { type, application: object } }));
        }
      }
      const rest = () => ({ metadata: { resourceVersion: String(feed.position) } });
      return new Listing(entries(), rest).trimmed(input.fields);
    },
  }),
  operation({
    method: 'GET',
    path: APPLICATION_STREAM,
    summary: 'Stream changes to applications',
    input: filterSchema.extend(watchInput),
    guard: filtered('applications'),
    handle(call, input, caller) {
      const { name, appNamespace: namespace = call.config.controlNamespace } = input;
      const only = name ? { name, namespace } : undefined;
      const shows = showing(call, caller, input);
      return watchObjects(call, input, { kind: 'Application', field: 'application', only, shows });
    },
  }),
];

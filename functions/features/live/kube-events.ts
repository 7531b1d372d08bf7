import pLimit from 'p-limit';
import { z } from 'zod';
import { selectedPages } from '../../../core/apps/requests/objects.ts';
import { UserError } from '../../../core/base/errors.ts';
import type { Application } from '../../../core/base/model/application.ts';
import { mapPages } from '../../../core/control/objects/pages.ts';
import { listOrder } from '../../../core/control/objects/read.ts';
import { applicationEvents, failedSyncsOf } from '../../../core/features/live/application-events.ts';
import { Listing } from '../../http/listing.ts';
import { operation } from '../../http/operation.ts';
import { flag, text } from '../../http/parameters.ts';
import { accessTo } from '../../kube/access.ts';
import { parseFieldSelector, selectionOf } from '../../kube/selection.ts';

const FIELDS = ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((field) => `involvedObject.${field}`);

/** What `kubectl describe` ends with. Only apps have events. */
export const EVENTS_OPERATION = operation({
  method: 'GET',
  path: '/kube/api/v1/namespaces/{namespace}/events',
  summary: "List the events of a namespace's applications",
  input: z.object({ namespace: z.string(), fieldSelector: text, watch: flag }),
  guard: accessTo('Application', 'get'),
  async handle({ runtime }, { namespace, fieldSelector = '', watch }, access) {
    if (watch) throw new UserError('Unimplemented', "events can't be watched; watch the application");
    const { matches, required } = parseFieldSelector(fieldSelector, [...FIELDS, 'reason', 'type']);
    const name = required('involvedObject.name');
    const selection = { ...selectionOf(access, { namespace }), only: name ? { namespace, name } : undefined };
    async function entriesOf(app: Application) {
      const events = applicationEvents(app, await failedSyncsOf(runtime, app));
      return events.filter(matches).map((value) => ({ order: listOrder(app.metadata), value }));
    }
    const entries = mapPages(selectedPages(access, selection), async (apps) =>
      (await pLimit(16).map(apps as Application[], entriesOf)).flat(),
    );
    return new Listing(entries, () => ({ apiVersion: 'v1', kind: 'EventList', metadata: {} }));
  },
});

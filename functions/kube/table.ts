import { dig, isObject } from '../../core/base/json.ts';
import type { KubeObject } from '../../core/base/model/resource.ts';
import type { ControlKind } from '../../core/control/objects/identity.ts';

interface Column {
  name: string;
  cell(object: KubeObject): unknown;
  type?: string;
  format?: string;
  /** Above 0, it is shown only with `-o wide`. */
  priority?: number;
}

const META_API = 'meta.k8s.io/v1';
/** Each unit with its seconds, and the count of it from which the next is used. */
const UNITS = [
  ['s', 1, 120],
  ['m', 60, 180],
  ['h', 3600, 48],
  ['d', 86_400, Infinity],
] as const;

function ageOf({ metadata }: KubeObject): string {
  const seconds = Math.max(0, Date.now() - Date.parse(metadata.creationTimestamp ?? '')) / 1000;
  const unit = UNITS.find(([, length, limit]) => seconds < length * limit);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]}` : '<unknown>';
}

const field = (name: string, path: string, more?: Partial<Column>): Column => ({
  name,
  cell: (object) => dig(object, ...path.split('.')) ?? '',
  ...more,
});
const sizeOf = (map: unknown) => (isObject(map) ? Object.keys(map).length : 0);

const NAME = field('Name', 'metadata.name', { format: 'name' });
const AGE = { name: 'Age', cell: ageOf };
const DATA: Column = {
  name: 'Data',
  type: 'integer',
  cell: (object) => sizeOf(object.data) + sizeOf(object.binaryData),
};

/** The columns that each kind has on a cluster, since scripts count them. */
const COLUMNS: Record<ControlKind, Column[]> = {
  Application: [
    field('Sync Status', 'status.sync.status'),
    field('Health Status', 'status.health.status'),
    field('Revision', 'status.sync.revision', { priority: 10 }),
    field('Project', 'spec.project', { priority: 10 }),
  ],
  ApplicationSet: [AGE],
  AppProject: [AGE],
  ImageUpdater: [AGE],
  ConfigMap: [DATA, AGE],
  Secret: [field('Type', 'type'), DATA, AGE],
  SealedSecret: [field('Status', 'status.conditions.0.message'), field('Synced', 'status.conditions.0.status'), AGE],
};

export const wantsTable = (request: Request): boolean =>
  /^application\/json(?=[^,]*;\s*as=Table)(?=[^,]*;\s*v=v1\b)/.test(request.headers.get('accept') ?? '');

/** The table that `kubectl get` prints, and how to make its rows of objects, which must be masked already. */
export function tableFor(request: Request, kind: ControlKind, resourceVersion: string | undefined) {
  const columns = [NAME, ...COLUMNS[kind]];
  const included = new URL(request.url).searchParams.get('includeObject');
  const attached = (object: KubeObject) =>
    included === 'Object' ? object : { apiVersion: META_API, kind: 'PartialObjectMetadata', metadata: object.metadata };
  return {
    head: {
      apiVersion: META_API,
      kind: 'Table',
      metadata: { resourceVersion },
      columnDefinitions: columns.map(({ cell, ...column }) => ({ type: 'string', format: '', priority: 0, ...column })),
    },
    rowOf: (object: KubeObject) => ({
      cells: columns.map(({ cell }) => cell(object)),
      object: included === 'None' ? null : attached(object),
    }),
  };
}

/** One object, in the form that the request asks for. */
export function inWantedForm(request: Request, kind: ControlKind, object: KubeObject): object {
  if (!wantsTable(request)) return object;
  const { head, rowOf } = tableFor(request, kind, object.metadata.resourceVersion);
  return { ...head, rows: [rowOf(object)] };
}

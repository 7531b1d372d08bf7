import { useEffect, useRef, useState } from 'preact/hooks';
import type { Application } from '../../core/base/model/application.ts';
import type { Source } from '../../core/base/model/source.ts';
import { appRoute, type Named } from '../data/api.ts';
import { shortRepo } from '../data/format.ts';
import { useGet, useSettled } from '../data/load.ts';
import { sourcesOf } from '../data/model.ts';
import { type Need, useRefusal } from '../data/permissions.ts';
import { Field } from '../parts/form.tsx';
import { Loaded } from '../parts/states.tsx';
import { ConfirmPromotion } from './promote-dialog.tsx';

const originOf = ({ repoURL, chart }: Source) => [repoURL, chart].filter(Boolean).join('/');

/** For each source, where it comes from, unless it isn't promoted. */
function promotedOrigins({ spec, status }: Application): (string | undefined)[] {
  const { revisions, waiting } = status?.promotion ?? {};
  const known = revisions ?? waiting?.[0]?.revisions;
  return sourcesOf(spec).map((source, at) => (known?.[at] === '' ? undefined : originOf(source)));
}

export function HotfixDialog({ named, toForce, close }: { named: Named; toForce: Need; close(): void }) {
  const whyNoForce = useRefusal(toForce);
  const loading = useGet<Application>(appRoute(named));
  const [typed, setTyped] = useState<ReadonlyMap<string | undefined, string>>(new Map());
  const origins = loading.data ? promotedOrigins(loading.data) : [];
  const fields = [...new Set(origins.filter((origin) => origin !== undefined))];
  const revisions = origins.map((origin) => typed.get(origin)?.trim() ?? '');
  const isChosen = useSettled(String(revisions)) === String(revisions) && revisions.some(Boolean);
  const inputs = useRef<HTMLDivElement>(null);
  // The fields come after the dialog has opened.
  useEffect(() => inputs.current?.querySelector('input')?.focus(), [fields.length]);
  return (
    <ConfirmPromotion
      named={named}
      app={loading.data}
      revisions={isChosen ? revisions : undefined}
      mayForce={!whyNoForce}
      close={close}
    >
      <div ref={inputs} class="stack">
        <Loaded from={loading}>
          {() =>
            fields.map((origin) => (
              <Field
                key={origin}
                label={fields.length > 1 ? `Revision of ${shortRepo(origin)}` : 'Revision'}
                hint={
                  whyNoForce
                    ? `A proven revision, an older one included. Any other takes force. ${whyNoForce}`
                    : 'Any branch, tag, commit or version, proven or not. Its diff is shown before anything changes.'
                }
                onInput={({ currentTarget }) => setTyped(new Map(typed).set(origin, currentTarget.value))}
              />
            ))
          }
        </Loaded>
      </div>
    </ConfirmPromotion>
  );
}

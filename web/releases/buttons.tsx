import type { PromotionStatus } from '../../core/base/model/status.ts';
import type { Named } from '../data/api.ts';
import { useNeedOn } from '../data/permissions.ts';
import { DialogButton } from '../parts/buttons.tsx';
import { HotfixDialog } from './hotfix-dialog.tsx';
import { PromoteDialog } from './promote-dialog.tsx';
import { provenOf } from './state.ts';

export function PromotionButtons({ app, of }: { app: Named & { spec: { project: string } }; of: PromotionStatus }) {
  const need = useNeedOn(app);
  const proven = provenOf(of);
  const { name } = app.metadata;
  return (
    <div class="row">
      {of.mode === 'manual' && (
        <DialogButton
          label="Promote"
          subject={`to ${name}`}
          icon="up"
          look={proven.length > 0 ? 'primary' : undefined}
          needs={need('sync')}
          disabled={proven.length === 0 && 'No newer revision is proven yet.'}
        >
          {(close) => <PromoteDialog named={app} proven={proven} close={close} />}
        </DialogButton>
      )}
      <DialogButton label="Hotfix" subject={`for ${name}`} needs={need('sync')}>
        {(close) => <HotfixDialog named={app} toForce={need('override')} close={close} />}
      </DialogButton>
    </div>
  );
}

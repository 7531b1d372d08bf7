import type { Application } from '../../base/model/application.ts';
import type { ObjectItem } from '../../control/objects/item.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import { PROMOTION_SETTINGS } from './declarations.ts';
import type { Places } from './direction.ts';
import type { Ledger } from './ledger.ts';
import type { Pin } from './sources.ts';

/** What an app is held at. */
export interface Promoted {
  pins: Pin[];
  /** Absent while the app is held at what it ran when it got the annotation. */
  at?: number;
  /** Absent if it was automatic. */
  by?: string;
  forced?: true;
  /** What people have moved the app away from since automation last moved it. Automation doesn't bring it back. */
  left?: Pin[][];
}

export interface PromotionRequest extends Pick<Promoted, 'pins' | 'by' | 'forced'> {
  id: string;
  uid: string;
  /** When it was made, which may be long before the app's step serves it. */
  at: number;
}

/** What an app's own steps remember of promotion. */
export interface GateState {
  uid: string;
  /** Kept once some app is promoted from this one. */
  stage?: {
    /** The origins of the sources that the ledger's revisions are of. */
    origins: string[];
    ledger: Ledger;
    /** The end of the last sync that the ledger knows of. */
    noted?: number;
    /** The `observeAfter` that has been served. */
    answered?: number;
  };
  promoted?: Promoted;
  /** The id of the last request that has been served. */
  served?: string;
  /** The last answer of the sources' hosts, and a digest of the question. */
  places?: { asked: string; answer: Places };
}

export interface StageItem extends ObjectItem {
  gate?: Encrypted<unknown>;
  /** Set by later stages: the app is to look at its sources, or at its cluster, at or after this time. */
  resolveAfter?: number;
  observeAfter?: number;
  promotionRequest?: Encrypted<PromotionRequest>;
}

export const isPromoted = (app: Pick<Application, 'metadata'>): boolean => PROMOTION_SETTINGS.from.of(app).length > 0;

/** An item may outlast its app, and pass to another of the same name. */
export async function gateStateOf({ encryption }: Runtime, item: StageItem): Promise<GateState> {
  const state = (await encryption.decrypt(item, item.gate)) as GateState | undefined;
  return state && state.uid === item.uid ? state : { uid: item.uid ?? '' };
}

import type { AgentCondition, AgentState } from './item.ts';
import type { Site } from './remote.ts';

/** What one step of one managed or autonomous cluster works with. */
export interface ClusterStep extends Site {
  ledger: AgentState;
  /** What is wrong, as far as the step has come. */
  conditions: AgentCondition[];
  /** Throws unless the step still holds its lease. */
  guard(): void;
  /** Writes `ledger`, if it has changed. */
  save(): Promise<void>;
}

import { annotation, type KubeObject } from './resource.ts';

/**
 * On an app or set that automation is deleting because Git dropped it, or dropped its owner: when that was. Unlike a
 * person's deletion, such a one is taken back if Git wants the app or set again before it has gone.
 */
export const DROPPED_AT = 'driftless/dropped-at';

export function droppedAt(object: Pick<KubeObject, 'metadata'> | undefined): number | undefined {
  const text = object?.metadata.deletionTimestamp && annotation(object, DROPPED_AT);
  return (text && Date.parse(text)) || undefined;
}

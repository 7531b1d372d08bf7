export const MUTANTS = {
  'sent-mark': {
    file: 'core/features/managed/requests.ts',
    from: /annotated\(copy, \{ \[SENT_SYNC\]: request\.id \}\)/,
    to: 'copy',
  },
};

export const MUTANTS = {
  soak: {
    file: 'core/features/promotion/ledger.ts',
    from: /if \(left <= 0\) return/,
    to: 'if (from !== undefined) return',
  },
  settling: {
    file: 'core/features/promotion/sighting.ts',
    from: /const isSettling = /,
    to: '$& false &&',
  },
  'soak-end': {
    file: 'core/features/promotion/demands.ts',
    from: /if \(!isAsked && ends/,
    to: 'if (false && ends',
  },
  'write-once': {
    file: 'core/features/images/git.ts',
    from: /if \(isRepeat && head === base\)/,
    to: 'if (false)',
  },
  'push-record': {
    file: 'core/features/images/git.ts',
    from: /if \(head === base\) await pLimit/,
    to: 'if (false) await pLimit',
  },
};

export const MUTANTS = {
  'fresh-vault-read': {
    file: 'core/sources/vault/resolve.ts',
    from: /const notBefore = .*;/,
    to: 'const notBefore = Date.now() - CACHE_MS;',
  },
  'saved-outbox': {
    file: 'core/features/notifications/outbox.ts',
    from: /stored\?\.notices \?\? \[\]/,
    to: '[]',
  },
};

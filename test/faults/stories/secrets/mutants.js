export const MUTANTS = {
  'fresh-vault-read': {
    file: 'core/sources/vault/resolve.ts',
    from: /const notBefore = .*;/,
    to: 'const notBefore = Date.now() - CACHE_MS;',
  },
  'delivery-retries': {
    file: 'core/features/notifications/step.ts',
    from: /return mayPass && at/,
    to: 'return false && at',
  },
};

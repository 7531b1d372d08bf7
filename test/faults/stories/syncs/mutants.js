export const MUTANTS = {
  'lease-check': {
    file: 'core/platform/store/lease.ts',
    from: /assertHeld\(\): void \{/,
    to: '$& return;',
  },
  'early-inventory': {
    file: 'core/engine/sync/advance.ts',
    from: /context\.inventory\.intend\(task\.ref, resource\);/,
    to: ';',
  },
  resending: {
    file: 'core/platform/step/tick.ts',
    from: /async function resend\(.*\{\n/,
    to: '$& return;',
  },
  'renewal-catch': {
    file: 'core/platform/store/lease.ts',
    from: /\.catch\(\(error\) => log\.debug\('lease not renewed', \{ error \}\)\)/,
    to: '',
  },
  redaction: {
    file: 'core/base/redact.ts',
    from: /export function redact\(.*\{\n/,
    to: '$& return message;',
  },
};

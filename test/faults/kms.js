import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { decryptBytes, deriveKey, encryptBytes } from '../../core/platform/store/cipher.ts';
import { CLASS_CONTEXT_KEY } from '../../core/platform/store/layout.ts';
import { FUNCTIONS } from '../../infra/description.ts';
import { AwsError, arnOf } from '../../infra/local/aws-error.ts';

export const KMS_KEY = arnOf('kms', 'key/faults');

/** The passing errors that KMS documents for both calls. */
const INTERNAL = [
  ['KMSInternalException', 500],
  ['KeyUnavailableException', 500],
  ['DependencyTimeoutException', 503],
];

/** Wraps as the key file does, so that the referee can open the table without being struck by faults. */
export class Kms {
  #world;
  #root;

  constructor(world) {
    this.#world = world;
    this.#root = readFileSync(world.rig.operator.env.DRIFTLESS_KEY_FILE);
  }

  async answer({ role }, action, { KeyId, EncryptionContext, CiphertextBlob }, where) {
    const { weather, random, referee } = this.#world;
    const { decrypts, createsKeys } = FUNCTIONS[role];
    const dataClass = EncryptionContext[CLASS_CONTEXT_KEY];
    if (KeyId !== KMS_KEY || !decrypts.includes(dataClass) || !(action === 'Decrypt' || createsKeys)) {
      referee.broken('rig', `${role} may not perform kms:${action} for ${dataClass}`);
      throw new AwsError('AccessDeniedException', 'not authorized');
    }
    if (weather.isAway('key')) throw new AwsError('DisabledException', `${KeyId} is disabled.`);
    if (weather.strikes('kms throttle', where)) throw new AwsError('ThrottlingException', 'Rate exceeded');
    if (weather.isAway('kms') || weather.strikes('kms error', where)) {
      const [name, status] = random.pick(INTERNAL);
      throw new AwsError(name, 'the request can be retried', status);
    }
    const key = deriveKey(this.#root, CLASS_CONTEXT_KEY, dataClass);
    return action === 'Decrypt'
      ? { Plaintext: decryptBytes(key, CiphertextBlob) }
      : { CiphertextBlob: encryptBytes(key, randomBytes(32)) };
  }
}

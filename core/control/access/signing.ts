import { randomBytes, randomUUID } from 'node:crypto';
import { EncryptJWT, errors, type JWTPayload, jwtDecrypt, jwtVerify, SignJWT } from 'jose';
import { invalid, UserError } from '../../base/errors.ts';
import { memoized } from '../../base/model/settings.ts';
import { timestamp } from '../../base/time.ts';
import { skewOf } from '../../platform/runtime/clock.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import { deriveKey } from '../../platform/store/cipher.ts';
import type { Encrypted } from '../../platform/store/encryption.ts';
import { equals } from '../../platform/store/expression.ts';
import { PARTITIONS } from '../../platform/store/layout.ts';
import type { Key } from '../../platform/store/table.ts';
import { announceConfigChange, type Config } from '../objects/config.ts';
import { unixNow } from './identity.ts';

interface SigningKey {
  id: string;
  secret: string;
  createdAt: string;
}

/** Kept apart from `argocd-secret`, which other functions can read, in a class that only `api` may decrypt. */
interface SigningItem extends Key {
  /** The first one signs. */
  keys: Encrypted<SigningKey[]>;
  edits?: number;
}

export const ISSUER = 'argocd';
const SIGNING: Key = { pk: `${PARTITIONS.identity}signing`, sk: 'keys' };
const MAX_KEYS = 20;

const newKey = (): SigningKey => ({
  id: randomUUID(),
  secret: randomBytes(32).toString('base64'),
  createdAt: timestamp(),
});

export async function createSigningKey({ table, encryption }: Runtime): Promise<void> {
  await table.put({ ...SIGNING, keys: await encryption.encrypt(SIGNING, 'identity', [newKey()]) }, [{ absent: 'pk' }]);
}

const readKeys = async ({ table, encryption }: Runtime): Promise<SigningKey[]> =>
  (await encryption.decrypt(SIGNING, (await table.get<SigningItem>(SIGNING))?.keys)) ?? [];

async function changeKeys(runtime: Runtime, change: (keys: SigningKey[]) => SigningKey[]): Promise<void> {
  const { table, encryption } = runtime;
  const item = await table.get<SigningItem>(SIGNING);
  const keys = await encryption.encrypt(
    SIGNING,
    'identity',
    change((await encryption.decrypt(SIGNING, item?.keys)) ?? []),
  );
  if (!(await table.update(SIGNING, { set: { keys }, add: { edits: 1 }, when: [equals('edits', item?.edits)] }))) {
    throw new UserError('Aborted', 'the signing keys were changed meanwhile; try again');
  }
  await announceConfigChange(runtime);
}

export const listSigningKeys = async (runtime: Runtime) =>
  (await readKeys(runtime)).map(({ id, createdAt }, index) => ({ id, createdAt, signs: index === 0 }));

/** New tokens get a new key. Those of older keys work until their key is retired. */
export const rotateSigningKey = (runtime: Runtime): Promise<void> =>
  changeKeys(runtime, (keys) => {
    if (keys.length >= MAX_KEYS) throw invalid(`there are already ${MAX_KEYS} signing keys; retire one first`);
    return [newKey(), ...keys];
  });

/** Ends every session and token that the key has signed. */
export async function retireSigningKey(runtime: Runtime, id: string): Promise<void> {
  // An earlier call may have removed the key and died before warm functions were told.
  await announceConfigChange(runtime);
  await changeKeys(runtime, (keys) => {
    if (keys[0]?.id === id) throw invalid(`signing key ${id} is the one in use; rotate first`);
    if (!keys.some((key) => key.id === id)) throw new UserError('NotFound', 'there is no signing key with that id');
    return keys.filter((key) => key.id !== id);
  });
}

export const reencryptSigningKeys = (runtime: Runtime): Promise<void> => changeKeys(runtime, (keys) => keys);

/** Read once for each version of the configuration. */
const cacheOf = memoized((_: Config): { keys?: SigningKey[] } => ({}));

async function currentKey(runtime: Runtime, config: Config): Promise<SigningKey> {
  const cache = cacheOf(config);
  cache.keys ??= await readKeys(runtime);
  const [key] = cache.keys;
  if (!key) throw new Error('the table has no signing key');
  return key;
}

async function keyNamed(runtime: Runtime, config: Config, id: string | undefined): Promise<SigningKey> {
  const cache = cacheOf(config);
  // A cold function may sign with a new key before the rotation has been announced.
  if (!cache.keys?.some((key) => key.id === id)) cache.keys = await readKeys(runtime);
  const key = cache.keys.find((candidate) => candidate.id === id);
  if (!key) throw new errors.JWKSNoMatchingKey();
  return key;
}

const forSigning = ({ secret }: SigningKey) => Buffer.from(secret, 'base64');
const forSealing = (key: SigningKey) => deriveKey(forSigning(key), 'seal');

/** Whether a token says that Driftless signed it. One for `argocd login --sso` must name another issuer. */
export const claimsToBeOurs = ({ iss, signed_by: signer = iss }: JWTPayload): boolean => signer === ISSUER;

export async function signToken(runtime: Runtime, config: Config, claims: JWTPayload): Promise<string> {
  const key = await currentKey(runtime, config);
  return new SignJWT({
    iss: ISSUER,
    iat: unixNow(),
    nbf: unixNow(),
    ...claims,
    ...(claims.iss && { signed_by: ISSUER }),
  })
    .setProtectedHeader({ alg: 'HS256', typ: 'JWT', kid: key.id })
    .sign(forSigning(key));
}

/** The claims of a token that Driftless signed. Throws jose's errors for any other. */
export async function verifyToken(runtime: Runtime, config: Config, token: string): Promise<JWTPayload> {
  const keyFor = async ({ kid }: { kid?: string }) => forSigning(await keyNamed(runtime, config, kid));
  const clockTolerance = Math.max(2, skewOf(runtime) / 1000);
  const options = { algorithms: ['HS256'], requiredClaims: ['sub', 'iat', 'jti'], clockTolerance };
  return (await jwtVerify(token, keyFor, options)).payload;
}

/** Text that a browser can carry for us, but neither read nor change. */
export async function encryptClaims(runtime: Runtime, config: Config, claims: JWTPayload): Promise<string> {
  const key = await currentKey(runtime, config);
  return new EncryptJWT(claims)
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM', kid: key.id })
    .encrypt(forSealing(key));
}

/** Undefined for text that `encryptClaims` didn't make. */
export async function decryptClaims(runtime: Runtime, config: Config, sealed: string): Promise<JWTPayload | undefined> {
  const keyFor = async ({ kid }: { kid?: string }) => forSealing(await keyNamed(runtime, config, kid));
  const options = { keyManagementAlgorithms: ['dir'], contentEncryptionAlgorithms: ['A256GCM'] };
  try {
    return (await jwtDecrypt(sealed, keyFor, options)).payload;
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}

import { createCipheriv, createDecipheriv, createHmac, createSecretKey, KeyObject, randomBytes } from 'node:crypto';

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

type Secret = Uint8Array | KeyObject;

const objects = new WeakMap<Uint8Array, KeyObject>();

// Node takes five times as long over a key that is given as bytes.
function asObject(key: Secret): KeyObject {
  if (key instanceof KeyObject) return key;
  const object = objects.get(key) ?? createSecretKey(key);
  objects.set(key, object);
  return object;
}

export const mac = (key: Secret, text: string): Buffer => createHmac('sha256', asObject(key)).update(text).digest();

/** A key for one purpose. Ciphertext moved to another purpose doesn't open, and random nonces stay far from repeating. */
export const deriveKey = (key: Uint8Array, ...purpose: string[]): Buffer => mac(key, JSON.stringify(purpose));

/** AES-256-GCM, as nonce, ciphertext and tag. */
export function encryptBytes(key: Secret, plaintext: Uint8Array): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', asObject(key), nonce);
  return Buffer.concat([nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

export function decryptBytes(key: Secret, sealed: Uint8Array): Buffer {
  const decipher = createDecipheriv('aes-256-gcm', asObject(key), sealed.subarray(0, NONCE_BYTES), {
    authTagLength: TAG_BYTES,
  });
  decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}

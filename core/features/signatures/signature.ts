import { createMessage, enums, type Key, readSignature, SignaturePacket, type Subkey, verify } from 'openpgp';
import { messageOf } from '../../base/errors.ts';
import { SETTINGS_MAPS } from '../../control/objects/config.ts';
import type { GitObject } from '../../sources/git/objects.ts';
import { PGP_CONFIG } from './keyring.ts';
import { signedTextOf } from './signed-text.ts';

/** A key or subkey that signs, and the primary key that it belongs to. */
export interface SigningKey {
  primary: Key;
  key: Key | Subkey;
}

/** The results have Argo CD's names. A `reason` completes "the commit". */
export type Finding =
  | { result: 'Unsigned' | 'Unknown'; reason: string }
  | { result: 'Bad' | 'Invalid'; reason: string; algorithm: string; keyId: string }
  | ({ result: 'Good'; algorithm: string; keyId: string } & SigningKey);

const ALGORITHMS: Partial<Record<enums.publicKey, string>> = {
  [enums.publicKey.rsaEncryptSign]: 'RSA',
  [enums.publicKey.rsaSign]: 'RSA',
  [enums.publicKey.dsa]: 'DSA',
  [enums.publicKey.ecdsa]: 'ECDSA',
};

export const signingKeysOf = (keys: Key[]): SigningKey[] =>
  keys.flatMap((primary) => primary.getKeys().map((key) => ({ primary, key })));

/** Why a key can't sign now. The date in a signature is the signer's own claim, so an earlier one excuses nothing. */
export async function whyUnusable({ primary, key }: SigningKey): Promise<string | undefined> {
  try {
    await primary.getSigningKey(key.getKeyID(), new Date(), undefined, PGP_CONFIG);
    return undefined;
  } catch (error) {
    const message = messageOf(error);
    if (/revoked/i.test(message)) return 'has been revoked';
    return /expired/i.test(message) ? 'has expired' : `can't be used: ${message}`;
  }
}

async function parseSignature(armoredSignature: string) {
  if (!armoredSignature.startsWith('-----BEGIN PGP ')) return 'has an SSH or X.509 signature, and only PGP is verified';
  const signature = await readSignature({ armoredSignature, config: PGP_CONFIG }).catch(() => undefined);
  const [packet, another] = signature?.packets ?? [];
  // In place of a packet of an unknown version or algorithm, the library gives a stub.
  if (!signature || !(packet instanceof SignaturePacket)) return "has a signature that can't be read";
  if (another || armoredSignature.includes('\n-----BEGIN ')) return 'has more than one signature';
  return { signature, packet };
}

/** Checks the signature of a commit or tag against the known keys, whichever projects trust them. */
export async function examineSignature(object: GitObject, keys: Key[]): Promise<Finding> {
  const signed = signedTextOf(object);
  if (!signed) return { result: 'Unsigned', reason: 'is not signed, and the project requires a signature' };
  const parsed = await parseSignature(signed.signature);
  if (typeof parsed === 'string') return { result: 'Unknown', reason: parsed };
  const { signature, packet } = parsed;
  const keyId = packet.issuerKeyID.toHex().toUpperCase();
  const made = { keyId, algorithm: (packet.publicKeyAlgorithm && ALGORITHMS[packet.publicKeyAlgorithm]) ?? 'EDDSA' };
  const refused = (result: 'Bad' | 'Invalid', reason: string): Finding => ({ result, reason, ...made });

  async function against(candidate: SigningKey): Promise<Finding> {
    const unusable = await whyUnusable(candidate);
    if (unusable) return refused('Invalid', `is signed with key ${keyId}, which ${unusable}`);
    if (Number(packet.getExpirationTime()) <= Date.now()) return refused('Invalid', 'has a signature that has expired');
    try {
      const message = await createMessage({ binary: signed?.payload as Uint8Array });
      // With no date, a signer whose clock is ahead of ours is no fault.
      const options = { message, signature, date: null, format: 'binary', config: PGP_CONFIG } as const;
      await verify({ ...options, verificationKeys: candidate.primary, expectSigned: true });
      return { result: 'Good', ...made, ...candidate };
    } catch (error) {
      return refused('Bad', `has a bad signature of key ${keyId}: ${messageOf(error)}`);
    }
  }
  const findings = await Promise.all(
    signingKeysOf(keys)
      .filter(({ key }) => key.getKeyID().equals(packet.issuerKeyID))
      .map(against),
  );
  return (
    findings.find(({ result }) => result === 'Good') ??
    findings[0] ??
    refused('Invalid', `is signed with key ${keyId}, which is not in ${SETTINGS_MAPS.gpgKeys}`)
  );
}

/** Argo CD's `signatureInfo`. */
export function summaryOf(finding: Finding): string {
  if ('keyId' in finding) return `${finding.result} signature from ${finding.algorithm} key ${finding.keyId}`;
  return finding.result === 'Unsigned' ? 'Revision is not signed.' : `UNKNOWN signature: the commit ${finding.reason}`;
}

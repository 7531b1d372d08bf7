import { startVault } from '../../../rig/vault.js';
import { forward } from '../../network.js';

/** Each value is this and a number. Its length is a multiple of three, so that it is found in base64 as well. */
export const VAULT_VALUE = 'the-value-in-the-vault--';
export const PLACEHOLDER = '<path:secret/data/database#password>';
const SECRET_ID = 'the-secret-id-for-the-vault';

export const passwordIn = ({ kind, data }) => (kind === 'Secret' ? atob(data.password ?? '') : data.password);

/** The number of the vault's value that an object holds, or NaN. */
export const rotationIn = (object) => Number(passwordIn(object)?.match(`^${VAULT_VALUE}(\\d+)$`)?.[1]);

export const isVaulted = ({ metadata }) => /-(vaulted|dsn)$/.test(metadata.name);

/** A real Vault as one of the rig's hosts, and as `rig.vault`. Gives the settings with which Driftless signs in. */
export async function addVault(rig) {
  const { address, write } = rig.stopLater(await startVault());
  await write('sys/policies/acl/reader', { policy: 'path "secret/data/*" { capabilities = ["read"] }' });
  await write('sys/auth/approle', { type: 'approle' });
  await write('auth/approle/role/driftless', { role_id: 'driftless', token_policies: ['reader'], token_ttl: 600 });
  await write('auth/approle/role/driftless/custom-secret-id', { secret_id: SECRET_ID });
  rig.hide(SECRET_ID);
  // Every token of Vault's starts so.
  rig.secrets.push('hvs.');
  rig.hosts.set(address, { name: 'vault', answer: forward });
  rig.vault = {
    put: (rotation) => write('secret/data/database', { data: { password: VAULT_VALUE + rotation } }),
    dropKey: () => write('secret/data/database', { data: { other: 'value' } }),
    revokeTokens: () => write('sys/leases/revoke-prefix/auth/approle', {}),
  };
  return {
    AVP_TYPE: 'vault',
    VAULT_ADDR: address,
    AVP_AUTH_TYPE: 'approle',
    AVP_ROLE_ID: 'driftless',
    AVP_SECRET_ID: SECRET_ID,
  };
}

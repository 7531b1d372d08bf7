import { invalid, UserError } from '../../../base/errors.ts';
import { describe, type KubeObject, refOf } from '../../../base/model/resource.ts';
import { ON_PROJECT } from '../../../base/settings/annotations.ts';
import type { Scope } from '../../../control/access/scope.ts';
import { refusalFor } from '../../../control/access/visibility.ts';
import { masking } from '../../../engine/app/secrets.ts';
import type { Path } from '../../../engine/diff/fields.ts';
import { NOTHING_VAULTED, type Vaulted } from '../../../engine/diff/prepare.ts';
import { type Prepared, prepare } from '../../../engine/index.ts';
import { surelyAfter } from '../../../platform/runtime/clock.ts';
import { perRuntime } from '../../../platform/runtime/runtime.ts';
import { refuseCiphertext } from '../../../sources/render/ciphertext.ts';
import { holdsKey } from '../../../sources/sops/keys.ts';
import { vaultedIn } from '../../../sources/vault/placeholders.ts';
import { createVaultResolver, type VaultAccess } from '../../../sources/vault/resolve.ts';
import type { Snapshot } from '../../repos/desired.ts';
import { refuseSigners } from '../../repos/signatures.ts';
import { sopsKeysFor } from '../../repos/sops.ts';
import type { Step } from '../context.ts';

const FROM_VAULT = {
  origin: 'a vault',
  advice: 'keep the placeholder for a child app with the annotation avp.kubernetes.io/ignore: "true"',
};
const FROM_SOPS = { origin: 'a SOPS file', advice: 'leave it unencrypted' };

const vault = perRuntime(() => createVaultResolver());

/** A snapshot's manifests as they would be sent to this app's destination. */
export async function resourcesOf(step: Step, snapshot: Snapshot): Promise<Prepared> {
  const untrusted = await refuseSigners(step.config, step.scope.rules.spec, snapshot);
  if (untrusted) throw invalid(untrusted);
  const encrypted = snapshot.manifests.map(refuseCiphertext).find(Boolean);
  if (encrypted) throw invalid(encrypted);
  const decrypted = await decryptedIn(step, snapshot);
  const { manifests, hidden, values } = await masking(decrypted.values, () => withVaultValues(step, snapshot));
  for (const [index, paths] of decrypted.hidden) hidden.set(index, [...(hidden.get(index) ?? []), ...paths]);
  const vaulted = { hidden, values: [...values, ...decrypted.values] };
  return withinNamespaces(step.scope, await prepare(step.engine, manifests, vaulted));
}

/** What SOPS files put into a snapshot. One that is kept for a sync or a rollback may have outlived its keys. */
async function decryptedIn(step: Step, { manifests, decrypted }: Snapshot): Promise<Vaulted> {
  if (!decrypted) return NOTHING_VAULTED;
  const granted = await sopsKeysFor(step.config, step.scope.project.metadata.name);
  if (!decrypted.keys.every((key) => holdsKey(granted, key)))
    throw invalid(`these manifests were decrypted with a SOPS key that project '${granted.project}' no longer has`);
  const hidden = new Map(Object.entries(decrypted.places).map(([index, paths]) => [Number(index), paths]));
  for (const [index, paths] of hidden) refuseShown(step, manifests[index] as KubeObject, paths, FROM_SOPS);
  return { hidden, values: decrypted.values };
}

/** An object that the project allows, but that is outside the namespaces of the cluster's credentials, blocks the app. */
export function withinNamespaces(scope: Scope, prepared: Prepared): Prepared {
  const message = prepared.resources.map(({ ref }) => !scope.refuse(ref) && refusalFor({ scope }, ref)).find(Boolean);
  return message
    ? { ...prepared, conditions: [...prepared.conditions, { type: 'ComparisonError', message }] }
    : prepared;
}

const vaultAccess = async ({ config, scope }: Pick<Step, 'config' | 'scope'>): Promise<VaultAccess> => ({
  allowedPaths: ON_PROJECT.vaultPaths.of(scope.project),
  secrets: await config.secrets(),
});

/** Why `resourcesOf` would refuse a snapshot's ciphertext or placeholders. No vault is read. */
export async function secretRefusals(
  step: Pick<Step, 'runtime' | 'config' | 'scope'>,
  snapshot: Snapshot,
): Promise<string[]> {
  const encrypted = snapshot.manifests.flatMap((manifest) => refuseCiphertext(manifest) ?? []);
  const vaulted = vaultedIn(snapshot).flatMap((index) => snapshot.manifests[index] ?? []);
  try {
    if (vaulted.length > 0) vault(step.runtime).check(vaulted, await vaultAccess(step));
    return encrypted;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [...encrypted, error.message];
  }
}

/** Values from a vault join the manifests only here, in memory, so no stored snapshot holds one. */
async function withVaultValues(step: Step, snapshot: Snapshot) {
  const { runtime, config, scope, record, signal } = step;
  const [{ manifests }, vaulted] = [snapshot, vaultedIn(snapshot)];
  const hidden = new Map<number, Path[]>();
  if (vaulted.length === 0) return { manifests, hidden, values: [] };
  const resolved = [...manifests];
  const options = {
    ...(await vaultAccess({ config, scope })),
    notBefore: surelyAfter(runtime, Math.max(record.stored.refreshAt ?? 0, record.stored.request?.at ?? 0)),
    signal,
  };
  const result = await vault(runtime).resolve(
    vaulted.flatMap((index) => manifests[index] ?? []),
    options,
  );
  for (const [at, index] of vaulted.entries()) {
    resolved[index] = result.manifests[at] as KubeObject;
    hidden.set(index, result.resolvedPaths[at] ?? []);
    refuseShown(step, resolved[index], hidden.get(index) ?? [], FROM_VAULT);
  }
  return { manifests: resolved, hidden, values: result.values };
}

/** A control object has routes of its own, which mask only a Secret's data. */
function refuseShown(
  { scope, record }: Step,
  manifest: KubeObject,
  paths: Path[],
  { origin, advice }: typeof FROM_VAULT,
): void {
  const ref = {
    ...refOf(manifest),
    namespace: manifest.metadata.namespace || (record.app.spec.destination.namespace ?? ''),
  };
  if (!scope.isStored(ref)) return;
  const shown = paths.find(([field]) => ref.kind !== 'Secret' || (field !== 'data' && field !== 'stringData'));
  if (!shown) return;
  throw invalid(
    `${describe(ref)}: ${shown.join('.')} can't come from ${origin}, as Driftless would show the value; move it to a Secret's data, or ${advice}`,
  );
}

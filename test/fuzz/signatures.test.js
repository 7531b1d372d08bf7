import { spawnSync } from 'node:child_process';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { parseKeys } from '../../core/features/signatures/keyring.ts';
import { examineSignature } from '../../core/features/signatures/signature.ts';
import { commitAs, useGpg } from '../features/signatures/rig.js';
import { startGit } from '../rig/git.js';
import { attempt, damage, fuzz, soup, survives } from './rig.js';

const gpg = useGpg();
const BEGIN = '-----BEGIN PGP SIGNATURE-----\n';
const WORDS = [
  '\n',
  '\n ',
  ' ',
  '\r',
  '\0',
  'a',
  '=',
  'gpgsig ',
  'gpgsig-sha256 ',
  'gpgsig',
  'parent ',
  'tree ',
  BEGIN,
];
const signed = {};
let host;
let git;
let armored;
let keys;

beforeAll(async () => {
  host = await startGit();
  const [repo, key] = await Promise.all([host.createRepo('signed'), gpg.key('signer')]);
  const options = key.git();
  git = (args, input) => spawnSync('git', [...options, ...args], { cwd: repo.folder, input });
  await commitAs(key, repo);
  await repo.git(...options, 'tag', '--sign', '--message', 'Release', 'v1');
  armored = await key.armored();
  keys = await parseKeys(armored);
  for (const type of ['commit', 'tag']) {
    signed[type] = git(['cat-file', type, 'v1']).stdout.toString('latin1');
    expect(await resultOf(type, signed[type])).toBe('Good');
  }
});
afterAll(() => host.stop());

async function resultOf(type, text) {
  const { value } = await attempt(
    () => examineSignature({ type, content: Buffer.from(text, 'latin1') }, keys),
    () => false,
  );
  return value.result;
}

function isGoodForGit(type, text) {
  const id = git(['hash-object', '-w', '--literally', '--stdin', '-t', type], Buffer.from(text, 'latin1')).stdout;
  return git([`verify-${type}`, String(id).trim()]).status === 0;
}

describe('a signed commit or tag', () => {
  const type = fc.constantFrom('commit', 'tag');
  /** All but the signature's own lines. */
  const meaningOf = (kind, text) =>
    kind === 'tag'
      ? text.slice(0, text.indexOf('\n-----BEGIN'))
      : text.replace(/^gpgsig(-sha256)? [^\n]*\n( [^\n]*\n)*/gm, '');

  fuzz('that is damaged is good only if it still says the same', [type, damage(soup(WORDS, 2))], async (kind, harm) => {
    const text = harm(signed[kind]);
    if ((await resultOf(kind, text)) === 'Good') expect(meaningOf(kind, text)).toBe(meaningOf(kind, signed[kind]));
  });

  const line = soup([...WORDS, 'gpgsig-sha256 a\n'], 3).map((text) => `${text}\n`);
  fuzz(
    'that gains a line outside its signature is good only if Git and gpg find it so',
    [type, fc.noBias(fc.nat()), line],
    async (kind, place, added) => {
      const lines = signed[kind].split(/(?<=\n)/);
      const [first, last] = ['-----BEGIN', '-----END'].map((mark) => lines.findIndex((one) => one.includes(mark)));
      const places = [...lines.keys(), lines.length].filter((at) => at <= first || at > last);
      const text = lines.toSpliced(places[place % places.length], 0, added).join('');
      if ((await resultOf(kind, text)) === 'Good') expect(isGoodForGit(kind, text), text).toBe(true);
    },
    0.3,
  );

  survives(WORDS, (text) => Promise.all([resultOf('commit', `tree ${text}`), resultOf('tag', `object ${text}`)]), 0.2);
});

fuzz(
  'a damaged public key is read or refused',
  [damage(soup(WORDS, 2))],
  (harm) => attempt(() => parseKeys(harm(armored))),
  0.5,
);

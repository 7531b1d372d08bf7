import * as fc from 'fast-check';
import maxSatisfying from 'semver/ranges/max-satisfying.js';
import { describe, expect } from 'vitest';
import { nextLink } from '../../core/base/http/link.ts';
import { bypassesProxy } from '../../core/base/http/no-proxy.ts';
import { readJson } from '../../core/base/int64.ts';
import { maskUrl, maskUrlsIn } from '../../core/base/model/url-secrets.ts';
import { highestVersion, isVersionRange } from '../../core/base/versions.ts';
import { listHostKeys } from '../../core/features/certificates/host-keys.ts';
import { dexConfigOf, openConnector, problemsIn } from '../../core/features/dex/config.ts';
import { imageText, parseImage } from '../../core/features/images/image.ts';
import { registriesIn } from '../../core/features/images/registries.ts';
import { rulesFor, rulesToKeep } from '../../core/features/images/rules.ts';
import { admits } from '../../core/features/images/strategy.ts';
import { policyOf } from '../../core/features/promotion/policy.ts';
import { readableSshKey } from '../../core/sources/git/ssh-key.ts';
import { parsePlugin } from '../../core/sources/plugins/definition.ts';
import { bearerChallenge } from '../../core/sources/registry/challenge.ts';
import { updating } from '../features/images/rig.js';
import { AWKWARD_KEYS, anyText, attempt, data, fuzz, soup, survives } from './rig.js';

const placesIn = (value) =>
  Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, inner]) => [
    [key],
    ...placesIn(inner).map((rest) => [key, ...rest]),
  ]);

/** A valid document with any data in one place, or under an awkward key beside it. */
const altered = (document) =>
  fc
    .tuple(fc.constantFrom(...placesIn(document)), fc.option(fc.constantFrom(...AWKWARD_KEYS), { freq: 2 }), data())
    .map(([path, key, value]) => {
      const copy = structuredClone(document);
      const holder = path.slice(0, -1).reduce((inner, step) => inner[step], copy);
      Object.defineProperty(holder, (!Array.isArray(holder) && key) || path.at(-1), { value, enumerable: true });
      return copy;
    });

describe("a plugin's definition", () => {
  const command = () => ({ command: ['sh'], args: ['-c'] });
  const spec = {
    version: 'v1',
    init: command(),
    generate: command(),
    discover: { fileName: '*.yaml', find: { ...command(), glob: '**/a' } },
    parameters: { static: [{ name: 'a', array: ['a'], map: { a: 'b' } }], dynamic: command() },
  };
  const definition = { kind: 'ConfigManagementPlugin', metadata: { name: 'a', annotations: { a: 'b' } }, spec };
  fuzz(
    'gives a name and a command that can be run, or a refusal',
    [altered(definition)],
    async (document) => {
      const { value } = await attempt(() => parsePlugin(document, 'x'));
      if (!value) return;
      expect(value.name).toMatch(/^\w[\w.+-]*$/);
      expect(value.generate.length).toBeGreaterThan(0);
      for (const word of [...value.generate, ...(value.init ?? [])]) expect(word).not.toContain('\0');
    },
    0.5,
  );
});

describe('dex.config', () => {
  const connector = (type, config) => ({
    id: type,
    type,
    name: type,
    config: { clientID: 'a', clientSecret: '$key', ...config },
  });
  const connectors = [
    connector('github', { orgs: [{ name: 'a', teams: ['b'] }], hostName: 'git.example.com', rootCA: '/ca.pem' }),
    connector('gitlab', { baseURL: 'https://git.example.com', groups: ['a'] }),
    connector('gitea', { baseURL: 'https://git.example.com', orgs: [{ name: 'a' }] }),
    connector('google', {
      hostedDomains: ['example.com'],
      serviceAccountFilePath: '/account.json',
      adminEmail: 'a@example.com',
    }),
    connector('microsoft', { tenant: 'a', groups: ['a'] }),
    connector('oidc', {
      issuer: 'https://id.example.com',
      scopes: ['a'],
      claimMapping: { groups: 'a' },
      rootCAs: ['/a'],
    }),
  ];
  const config = fc
    .constantFrom(...connectors)
    .chain((one) => altered({ connectors: [one], expiry: { idTokens: '1h' } }));
  fuzz(
    'gives connectors or a refusal, and no message shows a Secret',
    [config],
    async (document) => {
      const settings = { 'dex.config': JSON.stringify(document) };
      await attempt(
        () => problemsIn(settings),
        () => false,
      );
      for (const entry of (await attempt(() => dexConfigOf(settings))).value?.connectors ?? [])
        expect((await attempt(() => openConnector(entry, () => 'never-shown'))).refusal ?? '').not.toContain(
          'never-shown',
        );
    },
    0.5,
  );
});

describe('image updates', () => {
  const words = ['a', '1', '.', 'x', '*', '=', ':', '/', '@', ',', ' ', '>', '-', '[', '(', '\\', '\n', '__proto__'];
  const appWith = (notes) => ({ name: 'shop', annotations: updating({ 'image-list': 'a=shop', ...notes }) });
  function read(notes) {
    rulesToKeep(appWith(notes), []);
    for (const { query } of rulesFor(appWith(notes), [])?.images ?? []) admits(query, '1.2.3');
  }
  describe('image-list', () => survives(words, (text) => read({ 'image-list': text }), 0.2));

  const names = ['update-strategy', 'allow-tags', 'ignore-tags', 'platforms', 'force-update', 'pull-secret'];
  const others = ['a.helm.image-tag', 'a.kustomize.image-name', 'write-back-method', 'write-back-target', 'git-branch'];
  const text = soup([...words, 'regexp:', 'git', ':secret:', 'helmvalues', 'digest', 'true'], 4);
  fuzz(
    'any annotations give rules or a refusal',
    [fc.dictionary(fc.constantFrom(...names, ...others), text, { maxKeys: 2 })],
    (notes) => attempt(() => read({ 'write-back-method': 'git', ...notes })),
    0.5,
  );

  const image = fc.record({
    name: fc.constantFrom('a', 'a/b', 'example.com:5000/a', 'localhost/a'),
    tag: fc.option(fc.stringMatching(/^\w[\w.-]{0,9}$/), { nil: undefined }),
    digest: fc.constantFrom(undefined, `sha256:${'a'.repeat(64)}`),
  });
  fuzz('an image is read as it was printed', [image], (it) => expect(parseImage(imageText(it))).toEqual(it));

  const registry = {
    prefix: 'a.example.com',
    api_url: 'https://a.example.com',
    credentials: 'secret:a/b#c',
    default: true,
  };
  fuzz('registries.conf gives registries or a refusal', [altered({ registries: [registry] })], (document) =>
    attempt(() => registriesIn({ 'registries.conf': JSON.stringify(document) })),
  );
});

describe('ranges of versions', () => {
  const words = [
    '1',
    '0',
    '9'.repeat(20),
    '.',
    'x',
    '*',
    'v',
    '-',
    ' - ',
    '+',
    'rc',
    '^',
    '~',
    '>',
    '=',
    '!',
    ',',
    ' ',
    '||',
  ];
  survives(
    words,
    (text) => [isVersionRange(text), highestVersion(text, ['1.0.0', text]), highestVersion('*', [text, '1'])],
    0.2,
  );

  const numbers = (minLength) => fc.array(fc.nat(2), { minLength, maxLength: 3 }).map((parts) => parts.join('.'));
  const comparator = fc.oneof(
    fc.tuple(fc.constantFrom('', '^', '~', '>', '>=', '<', '<= '), numbers(1)).map((parts) => parts.join('')),
    fc.constantFrom('1.x', '0.1.x', '*'),
  );
  const group = fc.oneof(
    fc.array(comparator, { minLength: 1, maxLength: 2 }).map((parts) => parts.join(' ')),
    fc.tuple(numbers(1), numbers(1)).map((ends) => ends.join(' - ')),
  );
  const tag = fc.tuple(numbers(3), fc.constantFrom('', '', '-rc.1')).map((parts) => parts.join(''));
  fuzz(
    "a range that npm knows too picks npm's version",
    [fc.array(group, { minLength: 1, maxLength: 2 }), fc.array(tag)],
    (groups, tags) => {
      expect(highestVersion(groups.join(' || '), tags)).toBe(maxSatisfying(tags, groups.join(' || ')) ?? undefined);
    },
  );
});

describe('promotion', () => {
  const policy = (notes) =>
    policyOf({
      metadata: { name: 'prod', namespace: 'argocd', annotations: { 'driftless/promote-from': 'a', ...notes } },
    });
  const words = ['a', '/', ',', ' ', '\n', '1', '9999999999', '.', '-', 'h', 's', 'manual', 'automatic', '__proto__'];
  survives(
    words,
    (text) => ['promote-from', 'soak', 'promotion'].map((name) => policy({ [`driftless/${name}`]: text })),
    0.2,
  );

  fuzz('a mistake in an annotation never opens the gate', [soup(words, 3), soup(words, 2)], (soak, mode) => {
    const { fault, soakMs, isManual } = policy({ 'driftless/soak': soak, 'driftless/promotion': mode });
    if (fault) return;
    expect(isManual).toBe(!['', 'automatic'].includes(mode.trim()));
    expect(soakMs > 0 && soakMs < Infinity).toBe(/[1-9]/.test(soak));
  });
});

describe('masks on URLs', () => {
  survives(
    ['https://', 'a', '1', ':', '/', '@', '?', '&', 'token=', ' ', '[', 'sha256:'],
    (text) => [maskUrl(text), maskUrlsIn(text)],
    0.2,
  );

  const part = soup(['a', '1', '443', '/', ':', '?', '#', '%', '+', '='], 3).filter((text) => !text.includes('//'));
  const host = fc.constantFrom(
    'git.example.com/team/shop.git',
    'git.example.com',
    'gitea:3000/shop',
    '10.0.0.1/shop',
    '[::1]/a',
  );
  fuzz(
    'no password is shown, whatever it holds',
    [part, part, host],
    (before, after, rest) => {
      const url = `https://deploy:${before}never-shown${after}@${rest}`;
      expect([maskUrl(url), maskUrlsIn(`fetching ${url} failed`)].join()).not.toContain('never-shown');
    },
    0.5,
  );
});

describe('large integers in JSON', () => {
  fuzz('keep their digits', [fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), anyText], (integer, text) => {
    const json = `[${integer},${JSON.stringify(`${text}${integer}`)}]`;
    expect(JSON.stringify(readJson(json))).toBe(json);
  });
});

describe.for([
  // Node takes 16 KiB of headers.
  ['Link', ['<', '>', ';', 'rel', '=', '"', '\\', 'next', ',', ' '], (text) => nextLink(text.slice(0, 2 ** 14))],
  [
    'WWW-Authenticate',
    ['Bearer', ' ', 'realm', '=', '"', '\\', ','],
    (text) => bearerChallenge(text.slice(0, 2 ** 14)),
  ],
  [
    'NO_PROXY',
    ['10.0.0.0', '::1', '/', '8', '999', ':', '[', ']', '%', '.', '*', ','],
    (text) => ['10.0.0.1', '[::1]'].map((host) => bypassesProxy(new URL(`http://${host}`), text)),
  ],
  [
    'an SSH key',
    [
      '-----BEGIN ',
      '-----END ',
      'OPENSSH ',
      'PRIVATE KEY-----',
      '-----BEGIN PRIVATE KEY-----',
      'AAAA',
      '\n',
      'Proc-Type:',
    ],
    readableSshKey,
  ],
  [
    'known hosts',
    ['a', ' ', '\n', '#', '@', 'ssh-rsa', 'AAAA', '='],
    (text) => listHostKeys({ ssh_known_hosts: text }),
  ],
])('%s', ([, words, read]) => survives(words, read, 0.2));

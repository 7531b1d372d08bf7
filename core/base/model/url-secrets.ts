import { readJson } from '../int64.ts';
import { type JsonPath, mapStrings } from '../json-walk.ts';
import { LAST_APPLIED } from './resource.ts';
import { MASK } from './secret.ts';

/** Fields whose whole value is an address, which may therefore lack a scheme or hold any character. */
const URL_FIELD = /url$|^(repo|server|proxy|api|sourceRepos|valueFiles)$/i;

/**
 * A password may hold a slash that nobody escaped, so `a:1/b@c` may be a login, or a port and a path. It counts as a
 * login unless what follows the `@` is a version, and so no host.
 */
const withSlash = (character: string) => String.raw`:(?!\d+/${character}*@v?\d+(?:\.\d+){0,2}(?![\w.:-]))${character}*`;
/** What comes before an image's digest is no login. */
const END = String.raw`@(?!sha\d+:)`;
const LOGIN_OF_URL = new RegExp(String.raw`^(\s*[\w+.:-]+://)([^/:?#]*(?::[^/]*)?|[^/:@[]*${withSlash('[^@]')})${END}`);
const LOGIN_IN_TEXT = new RegExp(
  String.raw`(://)([^\s"/:?#]*(?::[^\s"/]*)?|[^\s"/:@[]*${withSlash('(?:(?!://)[^\\s"@])')})${END}`,
  'g',
);
const LOGIN_WITHOUT_SCHEME = /^(\s*)[^/:@]+:[^/]*@(?!sha\d+:)/;
/** A value that starts with `$` or `{{` only says where the secret is. */
const SECRET_PARAMETER = /([?&](?:[\w-]{0,40}(?:token|secret|password|signature|api_?key)|sig)=)(?![${])[^\s"'&#]+/gi;
/** Shorter than any host's tokens, and without their digits and marks. */
const PERSONS_NAME = /^[a-z.]{0,19}$/i;
const MAX_PATH = 300;

/**
 * Over HTTP a user with no password is often a token, so it is shown only if it is plainly a name, or if the address
 * repeats it, as those of Azure DevOps and Bitbucket do. SSH never takes a secret as its user.
 */
function isPublicLogin(login: string, before: string, after: string): boolean {
  if (login.includes(':')) return false;
  return /ssh$/i.test(before) || PERSONS_NAME.test(login) || after.split(/[/.\s"]/).includes(login);
}

function maskLogin(whole: string, start: string, login: string, at: number, text: string): string {
  const [schemeEnd, end] = [at + start.length - '://'.length, at + whole.length];
  const [rest = ''] = text.slice(end, end + MAX_PATH).split(/[\s"]/, 1);
  return isPublicLogin(login, text.slice(Math.max(0, schemeEnd - 3), schemeEnd), rest) ? whole : `${start}${MASK}@`;
}

/** A text in which each URL has a mask for its login, and for any token in its query. */
export const maskUrlsIn = (text: string): string =>
  text.includes('://') ? text.replace(LOGIN_IN_TEXT, maskLogin).replace(SECRET_PARAMETER, `$1${MASK}`) : text;

/** The same for a text that is one address. */
export const maskUrl = (url: string): string =>
  url.includes('://')
    ? maskUrlsIn(url.replace(LOGIN_OF_URL, maskLogin))
    : url.replace(LOGIN_WITHOUT_SCHEME, `$1${MASK}@`);

/** The same for the string at one place of a document. */
export function maskUrlsAt(text: string, path: Readonly<JsonPath>): string {
  if (!text.includes('@') && !text.includes('://')) return text;
  const field = path.findLast((step) => typeof step === 'string') ?? '';
  if (field === LAST_APPLIED) return maskCopy(text);
  return URL_FIELD.test(field) ? maskUrl(text) : maskUrlsIn(text);
}

function maskCopy(json: string): string {
  try {
    const copy: unknown = readJson(json);
    const masked = maskUrls(copy);
    return masked === copy ? json : JSON.stringify(masked);
  } catch {
    return maskUrlsIn(json);
  }
}

/** A document with no secret in any of its URLs. One that had none is returned itself. */
export const maskUrls = <T>(document: T): T => mapStrings(document, maskUrlsAt);

const HOST_OF_URL = /:\/\/(?:[^/]*@)?([^/]+\/)/;

/** A document with no login for the hosts of these sources, be it the present one or an earlier one. */
export function maskRepositoryLogins<T>(document: T, sources: readonly { repoURL?: string }[]): T {
  const hosts = sources.flatMap(({ repoURL = '' }) => HOST_OF_URL.exec(maskUrl(repoURL))?.[1] ?? []);
  const mask: typeof maskLogin = (whole, start, login, at, text) =>
    hosts.some((host) => text.startsWith(host, at + whole.length)) ? maskLogin(whole, start, login, at, text) : whole;
  return mapStrings(document, (text) => (text.includes('@') ? text.replace(LOGIN_IN_TEXT, mask) : text));
}

export const holdsMaskedUrl = (text: string): boolean =>
  text.includes(`${MASK}@`) || (text.includes('://') && text.includes(`=${MASK}`));

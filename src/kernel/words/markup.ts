const ascii = (text: string): Uint8Array => new TextEncoder().encode(text);
const asciiTable = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(byte < 128 && pattern.test(String.fromCharCode(byte))));

const SCHEMES = ["http:", "https:", "http…", "https…", "ftp://"].map(ascii);
/** These begin a link only at the start of a word, as "awww.ok" holds none. */
const HOSTS = ["www.", "t.co/", "pic.twitter.com/", "pic.x.com/"].map(ascii);
const ESCAPED_AMPERSAND = ascii("amp;");
const IN_URL = asciiTable(/[!#-;=?-~]/);
const LONGEST_ENTITY = 32;

export const IS_ALPHANUMERIC = asciiTable(/[a-z0-9]/i);
/** The bytes for which it is worth calling `markupEnd`. */
export const MAY_START_MARKUP = asciiTable(/[&hfwtp]/i);

/** Where the URL or HTML entity at `at` ends, or `at` if there is none. The text is `bytes[start, end)`. */
export function markupEnd(bytes: Uint8Array, start: number, at: number, end: number): number {
  if (bytes[at] === 0x26) return entityEnd(bytes, at, end);
  let after = prefixEnd(bytes, at, end, SCHEMES);
  if (after === at) {
    if (at > start && IS_ALPHANUMERIC[bytes[at - 1]]) return at;
    after = prefixEnd(bytes, at, end, HOSTS);
    if (after === at || after === end || !IS_ALPHANUMERIC[bytes[after]]) return at;
  }
  // Japanese often follows a link with no space, so a link ends with its ASCII.
  while (after < end && IN_URL[bytes[after]]) after++;
  return after;
}

function entityEnd(bytes: Uint8Array, at: number, end: number): number {
  // Text that was escaped twice has `&amp;lt;`.
  let name = at + 1;
  while (startsWith(bytes, name, end, ESCAPED_AMPERSAND)) name += ESCAPED_AMPERSAND.length;
  const limit = Math.min(end, name + LONGEST_ENTITY);
  let after = name < limit && bytes[name] === 0x23 ? name + 1 : name;
  while (after < limit && IS_ALPHANUMERIC[bytes[after]]) after++;
  if (after < limit && bytes[after] === 0x3b && after - name >= 2) return after + 1;
  return name > at + 1 ? name : at;
}

function prefixEnd(bytes: Uint8Array, at: number, end: number, prefixes: readonly Uint8Array[]): number {
  for (const prefix of prefixes) if (startsWith(bytes, at, end, prefix)) return at + prefix.length;
  return at;
}

function startsWith(bytes: Uint8Array, at: number, end: number, lowerCase: Uint8Array): boolean {
  if (at + lowerCase.length > end) return false;
  for (let index = 0; index < lowerCase.length; index++) {
    const byte = bytes[at + index];
    if ((byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte) !== lowerCase[index]) return false;
  }
  return true;
}

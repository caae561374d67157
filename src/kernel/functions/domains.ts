/** GoogleSQL's `NET.HOST`, `NET.REG_DOMAIN` and `NET.PUBLIC_SUFFIX`. Each gives a part of its argument, as it was written. */
import { library } from "../libraries.ts";
import { bytes } from "../memory/heap.ts";
import { cached } from "./cache.ts";
import { isAsciiSpace } from "./characters.ts";
import { stringOf, type Text, textIn, textOf } from "./values.ts";

const [HASH, DOT, SLASH, COLON, QUESTION, AT, OPEN_BRACKET, BACKSLASH, CLOSE_BRACKET] = [
  35, 46, 47, 58, 63, 64, 91, 92, 93,
];

const isSlash = (byte: number): boolean => byte === SLASH || byte === BACKSLASH;
const endsHost = (byte: number): boolean => isSlash(byte) || byte === QUESTION || byte === HASH;

/** After `scheme://` or `//`, if the URL begins with one. Anything passes for a scheme. */
function authorityStart(start: number, end: number): number {
  let at = start;
  while (at < end && bytes[at] !== COLON && !endsHost(bytes[at])) at++;
  const slashes = bytes[at] === COLON ? at + 1 : start;
  return slashes + 2 <= end && isSlash(bytes[slashes]) && isSlash(bytes[slashes + 1]) ? slashes + 2 : start;
}

export function netHost({ start, end, isPlain }: Text): Text | null {
  while (start < end && isAsciiSpace(bytes[start])) start++;
  while (end > start && isAsciiSpace(bytes[end - 1])) end--;
  let at = (start = authorityStart(start, end));
  for (; at < end && !endsHost(bytes[at]); at++) if (bytes[at] === AT) start = at + 1;
  let stop = start;
  // The colons of an IPv6 address are in brackets.
  if (start < at && bytes[start] === OPEN_BRACKET) {
    do stop++;
    while (stop < at && bytes[stop] !== CLOSE_BRACKET && bytes[stop] !== OPEN_BRACKET);
  }
  while (stop < at && bytes[stop] !== COLON) stop++;
  while (start < stop && bytes[start] === DOT) start++;
  while (stop > start && bytes[stop - 1] === DOT && bytes[stop - 2] === DOT) stop--;
  return stop > start ? textIn(start, stop, isPlain) : null;
}

/** A host's public suffix, with `more` of the labels before it. */
function lastLabels(host: Text, more: number): Text | null {
  const written = stringOf(host);
  const name = written.normalize("NFKC").toLowerCase().replaceAll("\u3002", ".").replace(/\.$/, "");
  const labels = name.split(".");
  if (labels.includes("")) return null;
  // BigQuery knows only ICANN's part of the list, and has no rule for the names that it lacks.
  const options = { extractHostname: false, detectIp: false, validateHostname: false };
  const { publicSuffix, isIcann } = library("tldts").parse(name, options);
  if (!isIcann || !publicSuffix) return null;
  const count = publicSuffix.split(".").length + more;
  if (count > labels.length) return null;
  return textOf(
    written
      .split(".")
      .slice(-count - Number(written.endsWith(".")))
      .join("."),
  );
}

const suffixOf = cached((host) => lastLabels(host, 0));
const domainOf = cached((host) => lastLabels(host, 1));

export function netPublicSuffix(url: Text): Text | null {
  const host = netHost(url);
  return host && suffixOf(host);
}

export function netRegDomain(url: Text): Text | null {
  const host = netHost(url);
  return host && domainOf(host);
}

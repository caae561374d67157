/** GoogleSQL's `NET.HOST`, `NET.REG_DOMAIN` and `NET.PUBLIC_SUFFIX`. Each gives a part of its argument, as it was written. */
import { library } from "../libraries.ts";
import { bytes } from "../memory/heap.ts";
import { cached } from "./cache.ts";
import { afterScheme, authorityEnd } from "./urls.ts";
import { stringOf, type Text, textIn, textOf } from "./values.ts";

const [SLASH, COLON, AT, OPEN_BRACKET, CLOSE_BRACKET] = [47, 58, 64, 91, 93];

const isSpace = (byte: number): boolean => byte === 32 || (byte >= 9 && byte <= 13);

export function netHost({ start, end, isPlain }: Text): Text | null {
  while (start < end && isSpace(bytes[start])) start++;
  while (end > start && isSpace(bytes[end - 1])) end--;
  const hasSlashes = end - start >= 2 && bytes[start] === SLASH && bytes[start + 1] === SLASH;
  start = hasSlashes ? start + 2 : Math.max(start, afterScheme(start, end));
  end = authorityEnd(start, end);
  for (let at = start; at < end; at++) if (bytes[at] === AT) start = at + 1;
  let stop = start;
  if (bytes[start] === OPEN_BRACKET) while (stop < end && bytes[stop] !== CLOSE_BRACKET) stop++;
  while (stop < end && bytes[stop] !== COLON) stop++;
  return stop > start ? textIn(start, stop, isPlain) : null;
}

/** A host's public suffix, with `more` of the labels before it. */
function lastLabels(host: Text, more: number): Text | null {
  const written = stringOf(host);
  const labels = written.split(".");
  const end = labels.findLastIndex((label) => label !== "") + 1;
  const names = labels.slice(
    Math.max(
      0,
      labels.findIndex((label) => label !== ""),
    ),
    end,
  );
  if (names.length === 0 || names.includes("")) return null;
  // BigQuery knows only ICANN's part of the list, and has no rule for the names that it lacks.
  const options = { extractHostname: false, detectIp: false, validateHostname: false };
  const { publicSuffix, isIcann } = library("tldts").parse(names.join(".").toLowerCase(), options);
  if (!isIcann || !publicSuffix) return null;
  const count = publicSuffix.split(".").length + more;
  return count > names.length ? null : textOf(labels.slice(end - count).join("."));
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

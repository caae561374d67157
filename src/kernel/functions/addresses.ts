/** IPv4 and IPv6 addresses. An IPv4 address that is mapped into IPv6, as `::ffff:1.2.3.4`, counts as that IPv4 address. */
import { bytes, room, view } from "../memory/heap.ts";
import { firstMarked, fourDigits, strayDigits } from "../memory/scan.ts";
import { hexValue } from "./characters.ts";
import { type Integer, raise, type Text, textOf, writtenText } from "./values.ts";

const [PERCENT, DOT, SLASH, COLON] = [37, 46, 47, 58];
const GROUPS = 8;
/** By the number of digits. */
const LEAST_OCTETS = Uint8Array.of(0, 0, 10, 100);
/** The bits before an IPv4 address in its mapped form. */
export const IPV4_OFFSET = 96;

/** The last address that was read, as eight groups of 16 bits. IPv4 is in its mapped form. */
export const groups = new Uint16Array(GROUPS);
let wasWrittenAsIpv4 = false;

/** Into the two groups from `index` on. A leading zero is refused, since some programs take it for octal. */
function readIpv4(start: number, end: number, index: number): boolean {
  let value = 0;
  let at = (start - 1) | 0;
  // Octets differ in length, so a branch on that would mostly be mispredicted.
  for (let part = 0; part < 4; part++) {
    const word = view.getInt32((at = (at + 1) | 0), true);
    const length = Math.min(firstMarked(strayDigits(word) | 0x80000000), end - at);
    const octet = fourDigits(word << ((4 - length) << 3));
    at = (at + length) | 0;
    if (length <= 0 || octet > 255 || octet < LEAST_OCTETS[length] || (part < 3 && bytes[at] !== DOT)) return false;
    value = (value << 8) | octet;
  }
  groups[index] = value >>> 16;
  groups[index + 1] = value;
  return at === end;
}

function readIpv6(start: number, end: number): boolean {
  let [count, gap, at] = [0, -1, start];
  if (end - start >= 2 && bytes[at] === COLON && bytes[at + 1] === COLON) [gap, at] = [0, at + 2];
  while (at < end) {
    const first = at;
    let group = 0;
    for (; at < end && at < first + 4 && hexValue(bytes[at]) >= 0; at++) group = (group << 4) | hexValue(bytes[at]);
    if (at === first || count === GROUPS) return false;
    if (at < end && bytes[at] === DOT) {
      if (count > GROUPS - 2 || !readIpv4(first, end, count)) return false;
      count += 2;
      break;
    }
    groups[count++] = group;
    if (at === end) break;
    if (bytes[at++] !== COLON || at === end) return false;
    if (bytes[at] === COLON && gap < 0) [gap, at] = [count, at + 1];
  }
  if (gap < 0 || count === GROUPS) return gap < 0 && count === GROUPS;
  const shift = GROUPS - count;
  for (let index = GROUPS - 1; index >= gap; index--) groups[index] = index - shift >= gap ? groups[index - shift] : 0;
  return true;
}

function indexOf(byte: number, start: number, end: number): number {
  while (start < end && bytes[start] !== byte) start++;
  return start;
}

/** Reads a range of the heap into `groups`, and says whether it is an address. A zone, as in `fe80::1%eth0`, is dropped. */
export function readAddress(start: number, end: number): boolean {
  if ((wasWrittenAsIpv4 = readIpv4(start, end, 6))) {
    groups[0] = groups[1] = groups[2] = groups[3] = groups[4] = 0;
    groups[5] = 0xffff;
    return true;
  }
  const zone = indexOf(PERCENT, start, end);
  return zone !== end - 1 && indexOf(SLASH, zone, end) === end && readIpv6(start, zone);
}

export function isIpv4(): boolean {
  return groups[5] === 0xffff && (groups[0] | groups[1] | groups[2] | groups[3] | groups[4]) === 0;
}

/** Zeroes all of `groups` but its first bits. */
export function keepBits(bits: number): void {
  let index = bits >> 4;
  if (index < GROUPS) groups[index++] &= ~(0xffff >> (bits & 15));
  while (index < GROUPS) groups[index++] = 0;
}

/** Reads `address/bits`, or an address alone, into `groups`. Gives how many of their 128 bits count, or -1. */
export function readNetwork(start: number, end: number): number {
  const slash = indexOf(SLASH, start, end);
  if (!readAddress(start, slash)) return -1;
  if (slash === end) return 128;
  let bits = 0;
  for (let at = slash + 1; at < end; at++) bits = (bytes[at] - 48) >>> 0 < 10 ? bits * 10 + bytes[at] - 48 : NaN;
  if (wasWrittenAsIpv4) bits += IPV4_OFFSET;
  if (end === slash + 1 || !(bits <= 128)) return -1;
  keepBits(bits);
  return bits;
}

function spellIpv4(out: number): number {
  for (let index = 0; index < 4; index++) {
    const octet = (groups[6 + (index >> 1)] >> (index & 1 ? 0 : 8)) & 255;
    if (octet >= 100) bytes[out++] = 48 + ((octet / 100) | 0);
    if (octet >= 10) bytes[out++] = 48 + (((octet / 10) | 0) % 10);
    bytes[out++] = 48 + (octet % 10);
    bytes[out++] = DOT;
  }
  return out - 1;
}

/** The first `count` groups, as RFC 5952 has it: the first of the longest runs of two or more zeros becomes `::`. */
function spellIpv6(out: number, count: number): number {
  let [gap, gapLength] = [-1, 1];
  for (let index = 0, run = 0; index < count; index++) {
    run = groups[index] === 0 ? run + 1 : 0;
    if (run > gapLength) [gap, gapLength] = [index + 1 - run, run];
  }
  for (let index = 0; index < count; index++) {
    if (index > 0 || gap === 0) bytes[out++] = COLON;
    if (index === gap) {
      index += gapLength - 1;
      if (index === count - 1) bytes[out++] = COLON;
      continue;
    }
    const group = groups[index];
    for (let shift = (31 - Math.clz32(group | 1)) & 12; shift >= 0; shift -= 4) {
      const digit = (group >> shift) & 15;
      bytes[out++] = digit + (digit < 10 ? 48 : 87);
    }
  }
  return out;
}

/** `groups` in its canonical form. `asIpv4` leaves out the `::ffff:` of an IPv4 address. */
export function spellAddress(asIpv4: boolean): Text {
  let out = room(40);
  if (!isIpv4()) return writtenText(spellIpv6(out, GROUPS), true);
  if (!asIpv4) {
    out = spellIpv6(out, GROUPS - 2);
    bytes[out++] = COLON;
  }
  return writtenText(spellIpv4(out), true);
}

export function maskAddress(address: Text, bits4: Integer = 24, bits6: Integer = 48): Text | null {
  if (bits4 < 0 || bits4 > 32) return raise("ip_mask keeps 0 to 32 bits of an IPv4 address");
  if (bits6 < 0 || bits6 > 128) return raise("ip_mask keeps 0 to 128 bits of an IPv6 address");
  if (!readAddress(address.start, address.end)) return null;
  keepBits(isIpv4() ? IPV4_OFFSET + Number(bits4) : Number(bits6));
  return spellAddress(wasWrittenAsIpv4);
}

export interface Network {
  readonly groups: readonly number[];
  readonly bits: number;
  readonly isIpv4: boolean;
}

export const NOT_A_NETWORK = "is not a network, such as 10.0.0.0/8 or 2001:db8::/32";

export function network(written: string): Network | null {
  const { start, end } = textOf(written);
  const bits = readNetwork(start, end);
  return bits < 0 ? raise(`the text ${NOT_A_NETWORK}`) : { groups: [...groups], bits, isIpv4: isIpv4() };
}

export function isInNetwork(address: Text, network: Network): boolean | null {
  if (!readAddress(address.start, address.end)) return null;
  if (isIpv4() !== network.isIpv4) return false;
  keepBits(network.bits);
  for (let index = GROUPS - 1; index >= 0; index--) if (groups[index] !== network.groups[index]) return false;
  return true;
}

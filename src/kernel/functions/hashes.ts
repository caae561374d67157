/** Digests, and bytes as hexadecimal or base64. */
import type * as Crypto from "node:crypto";
import { bytes, room } from "../memory/heap.ts";
import { hexValue } from "./characters.ts";
import { raise, type Text, writtenText } from "./values.ts";

let crypto: typeof Crypto | undefined;

export function digest(algorithm: string, { start, end }: Text): Text {
  crypto ??= process.getBuiltinModule("node:crypto");
  // A `Buffer` for the result would take longer to make than the hash does.
  const sum = crypto.hash(algorithm, bytes.subarray(start, end), "binary");
  const at = room(sum.length);
  for (let index = 0; index < sum.length; index++) bytes[at + index] = sum.charCodeAt(index);
  return writtenText(at + sum.length, false);
}

export function toHex({ start, end }: Text): Text {
  let out = room(2 * (end - start));
  for (let at = start; at < end; at++) {
    bytes[out++] = "0123456789abcdef".charCodeAt(bytes[at] >> 4);
    bytes[out++] = "0123456789abcdef".charCodeAt(bytes[at] & 15);
  }
  return writtenText(out, true);
}

/** An odd number of digits counts as having a zero in front. */
export function fromHex(text: Text): Text | null {
  const { start, end } = text;
  let out = room(end - start);
  for (let at = start - ((end - start) % 2); at < end; at += 2) {
    const byte = (at < start ? 0 : hexValue(bytes[at]) << 4) | hexValue(bytes[at + 1]);
    if (byte < 0) return raise("is not hexadecimal", text);
    bytes[out++] = byte;
  }
  return writtenText(out, false);
}

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const SEXTETS = new Int8Array(256).fill(-1);
for (let sextet = 0; sextet < 64; sextet++) SEXTETS[BASE64.charCodeAt(sextet)] = sextet;

/** Node's decoder passes over what it cannot read. As in BigQuery, space is allowed, and padding is whole or absent. */
export function fromBase64(text: Text): Text | null {
  let out = room(text.end - text.start);
  let [bits, count, padding] = [0, 0, 0];
  for (let at = text.start; at < text.end; at++) {
    const byte = bytes[at];
    if (SEXTETS[byte] >= 0 && padding === 0) {
      bits = (bits << 6) | SEXTETS[byte];
      if ((count++ & 3) !== 0) bytes[out++] = bits >> (2 * (-count & 3));
    } else if (byte === 61 || byte === 46) padding++;
    else if (byte !== 32 && (byte < 9 || byte > 13)) return raise("is not base64", text);
  }
  const isWhole = (count & 3) !== 1 && (padding === 0 || padding === (-count & 3));
  return isWhole ? writtenText(out, false) : raise("is not base64", text);
}

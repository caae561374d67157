import { bytes, copy, room, view } from "../heap.ts";
import { isSpace, nextSpecial } from "../scan.ts";
import { hexAt, skipString, UNESCAPED } from "./scan.ts";

/**
 * Writes the inside of a valid JSON string, unescaped, at the top of scratch and returns its end,
 * or -1 if it holds half a surrogate pair.
 */
export function unescape(start: number, end: number): number {
  let out = room(end - start);
  for (let at = start; at < end;) {
    if (bytes[at] !== 92) {
      const stop = nextSpecial(at);
      out = copy(at, stop, out);
      at = stop;
    } else if (bytes[at + 1] !== 117) {
      bytes[out++] = UNESCAPED[bytes[at + 1]];
      at += 2;
    } else {
      let point = hexAt(at + 2);
      at += 6;
      if ((point & 0xf800) === 0xd800) {
        const low = view.getUint16(at, true) === 0x755c ? hexAt(at + 2) : 0;
        if (point > 0xdbff || (low & 0xfc00) !== 0xdc00) return -1;
        point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
        at += 6;
      }
      out = writeCodePoint(point, out);
    }
  }
  return out;
}

function writeCodePoint(point: number, out: number): number {
  const following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  bytes[out++] = following === 0 ? point : (0xff80 >> following) | (point >> (6 * following));
  for (let shift = 6 * following - 6; shift >= 0; shift -= 6) bytes[out++] = 0x80 | ((point >> shift) & 63);
  return out;
}

/** Writes valid JSON, without the space between its tokens, at the top of scratch and returns its end. */
export function compact(start: number, end: number): number {
  let out = room(end - start);
  for (let at = start; at < end;) {
    const byte = bytes[at];
    if (byte === 34) {
      const stop = skipString(at);
      out = copy(at, stop, out);
      at = stop;
    } else {
      if (!isSpace(byte)) bytes[out++] = byte;
      at++;
    }
  }
  return out;
}

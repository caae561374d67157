/** Functions that cut and put together strings and bytes. */
import { copyAny, room } from "../memory/heap.ts";
import { type Text, writtenText } from "./values.ts";

export function concatTexts(...parts: Text[]): Text {
  let size = 0;
  for (const { start, end } of parts) size += end - start;
  let out = room(size);
  let isPlain = true;
  for (const part of parts) {
    out = copyAny(part.start, part.end, out);
    isPlain &&= part.isPlain;
  }
  return writtenText(out, isPlain);
}

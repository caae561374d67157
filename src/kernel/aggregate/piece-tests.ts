import { canonicalAt } from "../batch/values.ts";
import { room, scratch, SCRATCH_START, view } from "../memory/heap.ts";
import { fillFromScratch, fillWithText, NULL, slots, TEXT } from "../memory/slots.ts";
import { withinTimeLimit } from "../patterns.ts";
import { clearVerdict, verdict } from "../run/verdict.ts";
import type { ScalarType } from "../types.ts";
import { valueReader } from "../values/literal.ts";
import { copyBytes } from "./bytes.ts";
import { type ItemValues, pieceBounds, textView } from "./items.ts";
import { PIECE } from "./shape.ts";

/** The measures' conditions that name the piece, as generated code. They read slots, like any other condition. */
export interface PieceTests {
  /** Takes the piece. */
  readonly slot: number;
  /** What they ask about the piece's row is decided once for the row, and comes as flags. */
  readonly flags: readonly { readonly column: number; readonly slot: number }[];
  readonly usesPatterns: boolean;
  readonly tests: readonly (() => boolean)[];
}

/** Gives each test its `verdicts`, which are null for the pieces that fail it. An error goes to `onFault`. */
export function testPieces(
  { slot, flags, usesPatterns, tests }: PieceTests,
  count: number,
  valuesOf: (column: number) => ItemValues,
  type: ScalarType,
  verdicts: readonly ItemValues[],
  onFault: (item: number, reason: string) => void,
): void {
  const pieces = valuesOf(PIECE);
  const flagValues = flags.map(({ column }) => valuesOf(column));
  const read = valueReader(type);
  let item = 0;
  const testUpTo = (end: number): void => {
    for (; item < end; item++) {
      scratch.top = SCRATCH_START;
      if (type === "string") fillWithPiece(slot, pieceBounds[2 * item], pieceBounds[2 * item + 1]);
      else fillWithText(slot, TEXT, canonicalAt(type, pieces.vector, pieces.rows[item]));
      read?.(slot);
      for (let flag = 0; flag < flags.length; flag++) {
        const { vector, rows } = flagValues[flag];
        slots[flags[flag].slot] = vector.present[rows[item]] === 0 ? NULL : TEXT;
      }
      for (let test = 0; test < tests.length; test++) verdicts[test].vector.present[item] = tests[test]() ? 1 : 0;
      if (verdict.rejected) onFault(item, `a measure's \`where\` cannot test a piece: ${takeReason()}`);
    }
  };
  if (!usesPatterns) return testUpTo(count);
  while (!withinTimeLimit(() => testUpTo(count)) && item < count) {
    // The whole process may have been held up, so the piece in hand gets a try of its own.
    if (withinTimeLimit(() => testUpTo(item + 1))) continue;
    clearVerdict();
    onFault(item++, "a pattern in a measure's `where` backtracks without end on a piece");
  }
}

function takeReason(): string {
  clearVerdict();
  return verdict.reason;
}

function fillWithPiece(slot: number, start: number, end: number): void {
  const at = room(end - start);
  copyBytes(textView, start, end, view, at);
  fillFromScratch(slot, TEXT, at + end - start);
}

import { bytes, room } from "../memory/heap.ts";
import { DAY } from "../time/calendar.ts";
import type { TimeType } from "../time/canonical.ts";
import type { Directive } from "../time/directives.ts";
import { spelt, timeLayout, type TimeLayout, writeTime } from "../time/strftime.ts";
import { UTC, type Zone } from "../time/zone.ts";
import { spelledOffset } from "./time-casts.ts";
import { elementsOf, TO_WRITE } from "./time-elements.ts";
import { type Integer, microsOf, secondsOf, type Text, writtenText } from "./values.ts";

interface WrittenFormat {
  readonly layout: TimeLayout;
  readonly isPlain: boolean;
}

/** An element in the directives of templates. */
function directivesFor(element: Directive): Directive[] {
  const { letter, modifier } = element;
  // BigQuery pads a year only when asked to.
  if (letter === "Y" || letter === "G") return [{ ...element, modifier: modifier === "E4" ? "" : "-" }];
  if (letter !== "S" || !/^E[*1-9]/.test(modifier)) return [element];
  const point = modifier === "E*" ? [] : [{ letter: "", modifier: "", text: "." }];
  return [element, ...point, { letter: "N", modifier: modifier.slice(1), text: "" }];
}

const formatOf =
  (type: TimeType) =>
  (format: string): WrittenFormat | null => {
    const elements = elementsOf(format, type, TO_WRITE);
    if (!elements) return null;
    const isPlain = !elements.some(({ text }) => /["\\\p{Cc}]/u.test(text));
    return { layout: timeLayout(elements.flatMap(directivesFor)), isPlain };
  };

export const dateFormat = formatOf("date");
export const datetimeFormat = formatOf("datetime");
export const timeFormat = formatOf("time");
export const timestampFormat = formatOf("timestamp");

function formatted({ layout, isPlain }: WrittenFormat, seconds: number, micros: number, offset: number): Text {
  const length = writeTime(layout, seconds, micros, offset);
  const start = room(length);
  for (let index = 0; index < length; index++) bytes[start + index] = spelt[index];
  return writtenText(start + length, isPlain);
}

export function formatDate(format: WrittenFormat, days: number): Text {
  return formatted(format, days * DAY, 0, 0);
}

export function formatTime(format: WrittenFormat, time: Integer, zone: Zone = UTC): Text {
  const seconds = secondsOf(time);
  return formatted(format, seconds, microsOf(time), spelledOffset(seconds, zone));
}

import { bytes } from "../heap.ts";
import type { Wanted } from "../json/key-tree.ts";
import { isDigit, isLetter, nextInLine, nextSpecial } from "../scan.ts";
import { SPARE_SLOT, NULL, PLAIN, slots, TEXT, UNWANTED_SLOT } from "../slots.ts";
import { bindNames, complete } from "./binding.ts";
import { found, malformed, RECORD, type FormatDefinition, type FormatOf, type Parser } from "./format.ts";
import { endLine, refuseBareReturns, takeLine } from "./lines.ts";
import { fillField, readQuoted, splitRequest } from "./log-fields.ts";
import { logFormatFault, logFormatFields, logFormatParser } from "./log-format.ts";

const SHARED = ["ident", "user", "time", "request", "method", "path", "protocol", "code", "size", "referer", "agent"];
const FIELDS = { apache: ["host", ...SHARED], nginx: ["remote", ...SHARED, "http_x_forwarded_for"] };
const [CLIENT, IDENT, USER, TIME, REQUEST, METHOD, PATH, PROTOCOL, CODE, SIZE, REFERER] = FIELDS.nginx.keys();

/** Why the last line was not read. */
let fault = "";

function fail(reason: string): number {
  fault = reason;
  return -1;
}

const NOT_A_LOG = "not an access log line in the common or combined format; for another layout, set `log_format`";
const CUT_OFF = "the line is cut off inside a quoted field";

function readNumber(slot: number, start: number): number {
  let end = start;
  if (bytes[end] === 45) end++;
  else while (isDigit(bytes[end])) end++;
  fillField(slot, PLAIN, start, end);
  return end > start && bytes[end] <= 32 ? end : -1;
}

/** Returns the position of the line end, or -1. */
function readLine(slotOf: Int32Array, start: number): number {
  let quote = nextSpecial(start);
  // What comes before the request seldom holds anything that needs an escape.
  const kind = bytes[quote] === 34 && bytes[quote - 2] === 93 ? PLAIN : TEXT;
  const clientEnd = nextInLine(start, 32);
  if (clientEnd === start || bytes[clientEnd] !== 32) return fail(NOT_A_LOG);
  const identEnd = bytes[clientEnd + 2] === 32 ? clientEnd + 2 : nextInLine(clientEnd + 1, 32);
  if (bytes[clientEnd + 1] === 10 || bytes[identEnd] !== 32) return fail(NOT_A_LOG);
  let close = quote - 2;
  if (kind === TEXT) {
    close = nextInLine(identEnd, 93);
    while (bytes[close] === 93 && (bytes[close + 1] !== 32 || bytes[close + 2] !== 34))
      close = nextInLine(close + 1, 93);
    quote = close + 2;
  }
  let open = close - 27;
  if (open <= identEnd || bytes[open] !== 91) for (open = close; open > identEnd && bytes[open] !== 91;) open--;
  if (bytes[close] !== 93 || bytes[close + 1] !== 32 || open < identEnd + 3 || bytes[open - 1] !== 32) {
    return fail(NOT_A_LOG);
  }
  // With a virtual host in front, the client would pass for the ident.
  if (open > identEnd + 3 && bytes[identEnd + 1] === 45 && bytes[identEnd + 2] === 32) return fail(NOT_A_LOG);
  fillField(slotOf[CLIENT], kind, start, clientEnd);
  fillField(slotOf[IDENT], kind, clientEnd + 1, identEnd);
  fillField(slotOf[USER], kind, identEnd + 1, open - 1);
  fillField(slotOf[TIME], kind, open + 1, close);

  const request = slotOf[REQUEST] === UNWANTED_SLOT ? SPARE_SLOT : slotOf[REQUEST];
  let at = readQuoted(request, quote + 1);
  if (at < 0) return fail(CUT_OFF);
  splitRequest(request, slotOf[METHOD], slotOf[PATH], slotOf[PROTOCOL]);
  if (bytes[at + 1] !== 32 || (at = readNumber(slotOf[CODE], at + 2)) < 0) return fail(NOT_A_LOG);
  if (bytes[at] !== 32 || (at = readNumber(slotOf[SIZE], at + 1)) < 0) return fail(NOT_A_LOG);

  let field = REFERER;
  for (; bytes[at] === 32 && bytes[at + 1] === 34; at++) {
    if ((at = readQuoted(field < slotOf.length ? slotOf[field++] : UNWANTED_SLOT, at + 2)) < 0) return fail(CUT_OFF);
    if (bytes[at + 1] > 32) return fail(isLetter(bytes[at + 1]) ? "a quoted field holds a bare quote" : NOT_A_LOG);
  }
  for (; field < slotOf.length; field++) slots[slotOf[field]] = NULL;
  return bytes[at] === 10 ? at : nextInLine(at, 10);
}

function standardParser(kind: "apache" | "nginx", wanted: readonly Wanted[]): Parser {
  const binding = bindNames(FIELDS[kind], wanted);
  return {
    begin() {},
    next(at, limit) {
      const newline = readLine(binding.slotOf, at);
      if (newline >= 0) {
        complete(binding);
        const next = endLine(at, newline, limit);
        refuseBareReturns();
        return next;
      }
      const next = takeLine(at, limit);
      if (found.status === RECORD) malformed(fault);
      return next;
    },
  };
}

export const accessLog: FormatDefinition<FormatOf<"apache">> = {
  parser: ({ kind, logFormat }, wanted) =>
    logFormat ? logFormatParser(kind, logFormat, wanted) : standardParser(kind, wanted),
  fields: ({ kind, logFormat }) => (logFormat ? logFormatFields(kind, logFormat) : FIELDS[kind]),
  fault: ({ kind, logFormat }) => (logFormat ? logFormatFault(kind, logFormat) : undefined),
};

import type { Differences } from "./differences.ts";
import type { Samples } from "./samples.ts";

export const TEXT_SAMPLES: Samples = {
  values: {
    string: [
      ...["''", "'a'", "'b'", '"abc"', "'a,b,,c'", "' a b '", "'Hello, World'", "'ÉéßİΣ'", "'日本語'", "'a😀b𝒳'"],
      ...[String.raw`'\uffff'`, String.raw`'a\tb\n"c\\'`, String.raw`r'\d%_'`, "'''it's'''", "'12'", "'a%'"],
    ],
    bytes: ["b''", "b'a'", "b'b'", "b'abc'", "b'a,b'", String.raw`b'\x00\xff'`, String.raw`b'\xc3\xa9'`],
    json: ["1", "1.5", "true", "null", '"a"', "[1,[2],null]", '{"a":{"b":[1,"x"]},"b":null}'].map(
      (text) => `JSON '${text}'`,
    ),
  },
  prepared: {
    pattern: ["'a'", "'(b+)'", "'^.'", "''", String.raw`r'\w+'`, "'('"],
    replacement: ["''", "'x'", String.raw`r'<\0>'`],
    path: ["'$'", "'$.a'", "'$.a.b[1]'", "'$[1]'", "'a'"],
  },
};

export const TEXT_DIFFERENCES: Differences = {
  "a JSON path need not be a literal": ({ theirs }) => /^JSONPath must be a string literal/.test(theirs.error),
};

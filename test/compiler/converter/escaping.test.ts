import fc from "fast-check";
import { expect, test } from "vitest";
import { convert } from "../../support/converter.ts";
import { seededRuns } from "../../support/seeds.ts";

const BREAKOUTS = [
  '"',
  "'",
  "`",
  "\\",
  "${",
  "}",
  "*/",
  "//",
  "\n",
  "\u2028",
  "\0",
  "</script>",
  ")",
  "]",
  ";",
  "+",
  "__proto__",
  "globalThis.escaped=1",
];
const hostile = fc
  .array(fc.constantFrom(...BREAKOUTS), { minLength: 1, maxLength: 8 })
  .map((parts) => `x${parts.join("")}x`);

test("text from a spec stays text wherever it enters the converter", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      const literal = text.replaceAll("$", "$$$$");
      const pattern = text.replace(/[^\w]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
      const fields = {
        key: { type: "string", from: `r["${text.replace(/["\\]/g, "\\$&")}"]`, description: text },
        value: { type: "string", value: literal },
        fallback: { type: "string", from: "s", null_if: [literal], default: `${literal}!` },
        replaced: { type: "string", from: "s", transform: [{ replace: [pattern, `${literal}?`] }] },
        time: { type: "date", format: `%F${text}` },
      };
      const where = { key: { eq: literal, contains: literal, starts_with: literal, in: [literal], matches: pattern } };
      const { rows, rejects, filtered } = convert(
        { fields, where },
        JSON.stringify({ r: { [text]: text }, s: text, time: `2024-03-01${text}` }),
      );
      expect([rejects, filtered]).toEqual([[], 0]);
      expect(rows).toEqual([
        { key: text, value: text, fallback: `${text}!`, replaced: `${text}?`, time: "2024-03-01" },
      ]);
      expect(globalThis).not.toHaveProperty("escaped");
    }),
    seededRuns(200),
  );
});

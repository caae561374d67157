import { expect, test } from "vitest";
import { parseDuration, parseSize } from "../../src/kernel/units.ts";

test("durations", () => {
  const written = ["0", "250ms", "1.5s", "1h30m", "2 days", "1w"];
  expect(written.map(parseDuration)).toEqual([0, 250, 1500, 5_400_000, 172_800_000, 604_800_000]);
  for (const text of ["", "10", "-1s", "1M", "1 month", "s", "1s x"])
    expect(() => parseDuration(text)).toThrow("not a duration");
});

test("sizes", () => {
  expect(["512", "64k", "16MB", "1.5 GiB"].map(parseSize)).toEqual([512, 65_536, 16 << 20, 3 << 29]);
  for (const text of ["", "MB", "1 XB", "-1"]) expect(() => parseSize(text)).toThrow("not a size");
});

import { expect, test } from "vitest";
import * as FUNCTIONS from "../../src/plan/expressions/functions.ts";
import { evaluate } from "./evaluate.ts";

const documented = Object.entries(FUNCTIONS).filter(([, { usage }]) => usage);

test.each(documented)("the example of %s gives what the manual says", (_, { example, does }) => {
  expect(does).toBeTruthy();
  const [expression, result] = example as [string, string];
  const expected = evaluate(result);
  expect(expected.error).toBeUndefined();
  expect(evaluate(expression)).toEqual(expected);
});

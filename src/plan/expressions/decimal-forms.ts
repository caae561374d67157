import { NUMERIC_DIGITS } from "../../kernel/values/literal.ts";
import type { Form, KernelName, Parameter } from "./definition.ts";

/**
 * One form for numeric and one for bignumeric, which `decimal` stands for. After the arguments, the kernel is given the
 * constants and the type's scale.
 */
export function decimalForms(
  takes: readonly (Parameter | "decimal")[],
  gives: Form["gives"] | "decimal",
  run: KernelName,
  ...constants: number[]
): Form[] {
  return (["numeric", "bignumeric"] as const).map((type) => ({
    takes: takes.map((it) => (it === "decimal" ? type : it)),
    gives: gives === "decimal" ? type : gives,
    run: (args, js) => js.call(run, ...args, ...constants, NUMERIC_DIGITS[type][1]),
  }));
}

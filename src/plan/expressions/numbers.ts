import { js } from "../../base/javascript.ts";
import { add, divide, multiply, negate, subtract } from "./arithmetic.ts";
import { decimalForms } from "./decimal-forms.ts";
import type { Definition, Form, KernelName, Prepared } from "./definition.ts";
import { ORDERED_TYPES } from "./expr.ts";

const NUMBERS: readonly string[] = ["integer", "numeric", "bignumeric", "float"];

/** Of one number, where an integer is taken as a float. */
function ofNumber(decimal: KernelName, float: Form["run"]): Form[] {
  return [...decimalForms(["decimal"], "decimal", decimal), { takes: ["float"], gives: "float", run: float }];
}

function ofTwoNumbers(decimal: KernelName, other: "integer" | "float", run: KernelName): Form[] {
  return [...decimalForms(["decimal", "decimal"], "decimal", decimal), { takes: [other, other], gives: other, run }];
}

export const ABS: Definition = {
  usage: "ABS(x)",
  does: "The number without its sign.",
  example: ["ABS(-3)", "3"],
  forms: [
    { takes: ["integer"], gives: "integer", run: "absoluteInteger" },
    ...ofNumber("absoluteDecimal", ([x]) => js`Math.abs(${x})`),
  ],
};

export const SIGN: Definition = {
  usage: "SIGN(x)",
  does: "-1, 0 or 1.",
  example: ["SIGN(-3)", "-1"],
  forms: [{ takes: ["integer"], gives: "integer", run: "signOf" }, ...ofNumber("decimalSign", "signOf")],
};

function roundings(decimal: KernelName, toWhole: Form["run"], toPlaces: KernelName): Form[] {
  return [
    ...decimalForms(["decimal"], "decimal", decimal, 0),
    ...decimalForms(["decimal", "integer"], "decimal", decimal),
    { takes: ["float"], gives: "float", run: toWhole },
    { takes: ["float", "integer"], gives: "float", run: toPlaces },
  ];
}

const MODE: Prepared = { name: "mode", prepare: "roundingMode" };

export const ROUND: Definition = {
  usage: "ROUND(x[, places[, mode]])",
  does:
    "Rounded, halves away from zero. Negative places lie before the point. An integer gives a float. For a numeric or " +
    "a bignumeric, the mode may be `'ROUND_HALF_EVEN'`.",
  example: ["ROUND(2 / 3, 2)", "0.67"],
  forms: [
    ...roundings("roundDecimal", "nearestWhole", "roundFloat"),
    ...decimalForms(["decimal", "integer", MODE], "decimal", "roundDecimalBy").map((form): Form => ({
      ...form,
      fault: ([, , mode]) => (mode === undefined ? "the mode of ROUND must be a string literal" : undefined),
    })),
  ],
};

export const TRUNC: Definition = {
  usage: "TRUNC(x[, places])",
  does: "Rounded toward zero. The float 0.3 is a little less than it reads, so `TRUNC(0.3, 1)` is 0.2: use a numeric for money.",
  example: ["TRUNC(2 / 3, 2)", "0.66"],
  forms: roundings("truncateDecimal", ([x]) => js`Math.trunc(${x})`, "truncateFloat"),
};

export const FLOOR: Definition = {
  usage: "FLOOR(x)",
  does: "Rounded down.",
  example: ["FLOOR(-1.5)", "-2.0"],
  forms: ofNumber("floorDecimal", ([x]) => js`Math.floor(${x})`),
};

export const CEIL: Definition = {
  usage: "CEIL(x)",
  does: "Rounded up.",
  example: ["CEIL(1.2)", "2.0"],
  forms: ofNumber("ceilDecimal", ([x]) => js`Math.ceil(${x})`),
};

export const CEILING: Definition = {
  usage: "CEILING(x)",
  does: "The same as `CEIL`.",
  example: ["CEILING(1.2)", "2.0"],
  forms: CEIL.forms,
};

export const DIV: Definition = {
  usage: "DIV(a, b)",
  does: "The quotient, rounded toward zero. It takes no floats.",
  example: ["DIV(404, 100)", "4"],
  forms: ofTwoNumbers("decimalQuotient", "integer", "integerQuotient"),
};

export const MOD: Definition = {
  usage: "MOD(a, b)",
  does: "The remainder, which has the sign of `a`. It takes no floats.",
  example: ["MOD(-7, 3)", "-1"],
  forms: ofTwoNumbers("decimalRemainder", "integer", "integerRemainder"),
};

export const POW: Definition = {
  usage: "POW(x, y)",
  does: "`x` to the power of `y`. Integers give a float.",
  example: ["POW(2, 10)", "1024.0"],
  forms: ofTwoNumbers("decimalPower", "float", "floatPower"),
};

export const POWER: Definition = {
  usage: "POWER(x, y)",
  does: "The same as `POW`.",
  example: ["POWER(2, 10)", "1024.0"],
  forms: POW.forms,
};

export const SQRT: Definition = {
  usage: "SQRT(x)",
  does: "The square root. A negative number is an error.",
  example: ["SQRT(2.25)", "1.5"],
  forms: ofNumber("decimalRoot", "floatRoot"),
};

export const EXP: Definition = {
  usage: "EXP(x)",
  does: "e to the power of `x`.",
  example: ["EXP(NUMERIC '1')", "NUMERIC '2.718281828'"],
  forms: ofNumber("decimalExp", "floatExp"),
};

const NATURAL_LOGARITHMS = ofNumber("decimalLn", "floatLn");

export const LN: Definition = {
  usage: "LN(x)",
  does: "The natural logarithm. Zero or less is an error.",
  example: ["LN(1)", "0.0"],
  forms: NATURAL_LOGARITHMS,
};

export const LOG: Definition = {
  usage: "LOG(x[, base])",
  does: "The logarithm, which without a base is the natural one.",
  example: ["LOG(8, 2)", "3.0"],
  forms: [...NATURAL_LOGARITHMS, ...ofTwoNumbers("decimalLog", "float", "floatLog")],
};

export const LOG10: Definition = {
  usage: "LOG10(x)",
  does: "The logarithm to base 10.",
  example: ["LOG10(1000)", "3.0"],
  forms: ofNumber("decimalLog10", "floatLog10"),
};

/** An operator's forms for numbers, with null in place of an error. */
function safeForms({ forms = [] }: Definition): Form[] {
  return forms
    .filter(({ gives }) => NUMBERS.includes(gives))
    .map(({ takes, gives, run }) => ({
      takes,
      gives,
      run(args, scope, call) {
        const result = typeof run === "string" ? scope.call(run, ...args) : run(args, scope, call);
        return scope.call("forgive", scope.call("errorSoFar"), result);
      },
    }));
}

export const SAFE_DIVIDE: Definition = {
  usage: "SAFE_DIVIDE(a, b)",
  does: "`a / b`, or null where that is an error.",
  example: ["IFNULL(SAFE_DIVIDE(1, 0), 0)", "0.0"],
  forms: safeForms(divide),
};

export const SAFE_ADD: Definition = {
  usage: "SAFE_ADD(a, b)",
  does: "`a + b`, or null where that overflows.",
  example: ["SAFE_ADD(9223372036854775807, 1) IS NULL", "TRUE"],
  forms: safeForms(add),
};

export const SAFE_SUBTRACT: Definition = {
  usage: "SAFE_SUBTRACT(a, b)",
  does: "`a - b`, or null where that overflows.",
  example: ["SAFE_SUBTRACT(3, 1)", "2"],
  forms: safeForms(subtract),
};

export const SAFE_MULTIPLY: Definition = {
  usage: "SAFE_MULTIPLY(a, b)",
  does: "`a * b`, or null where that overflows.",
  example: ["SAFE_MULTIPLY(6, 7)", "42"],
  forms: safeForms(multiply),
};

export const SAFE_NEGATE: Definition = {
  usage: "SAFE_NEGATE(a)",
  does: "`-a`, or null where that overflows.",
  example: ["SAFE_NEGATE(1)", "-1"],
  forms: safeForms(negate),
};

export const IEEE_DIVIDE: Definition = {
  usage: "IEEE_DIVIDE(a, b)",
  does: "The quotient of two floats, with an infinity or NaN in place of an error.",
  example: ["IEEE_DIVIDE(1, 4)", "0.25"],
  forms: [{ takes: ["float", "float"], gives: "float", run: ([a, b]) => js`((${a}) / (${b}))` }],
};

export const IS_NAN: Definition = {
  usage: "IS_NAN(x)",
  does: "Whether a float is NaN.",
  example: ["IS_NAN(IEEE_DIVIDE(0, 0))", "TRUE"],
  forms: [{ takes: ["float"], gives: "boolean", run: ([x]) => js`Number.isNaN(${x})` }],
};

export const IS_INF: Definition = {
  usage: "IS_INF(x)",
  does: "Whether a float is an infinity of either sign.",
  example: ["IS_INF(IEEE_DIVIDE(1, 0))", "TRUE"],
  forms: [{ takes: ["float"], gives: "boolean", run: ([x]) => js`(Math.abs(${x}) === Infinity)` }],
};

export const RANGE_BUCKET: Definition = {
  usage: "RANGE_BUCKET(point, bounds)",
  does: "How many of an array's bounds are at or below the point. They must be in ascending order.",
  example: ["RANGE_BUCKET(250, [10, 100, 1000])", "2"],
  forms: [{ takes: ["T", "T[]"], only: [...ORDERED_TYPES, "bytes"], gives: "integer", run: "rangeBucket" }],
};

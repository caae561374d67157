import { decimalForms } from "./decimal-forms.ts";
import type { Definition, Form, KernelName } from "./definition.ts";
import { TIME_ADDITIONS, TIME_CASTS, TIME_SUBTRACTIONS } from "./time-operators.ts";

export const add: Definition = {
  operator: "+",
  usage: "a + b",
  does: "The sum. As with all arithmetic, a result that its type cannot hold is an error.",
  example: ["40 + 2", "42"],
  forms: [
    { takes: ["integer", "integer"], gives: "integer", run: "addIntegers" },
    ...decimalForms(["decimal", "decimal"], "decimal", "addDecimals"),
    { takes: ["float", "float"], gives: "float", run: "addFloats" },
    ...TIME_ADDITIONS,
  ],
};

export const subtract: Definition = {
  operator: "-",
  usage: "a - b",
  does: "The difference.",
  example: ["44 - 2", "42"],
  forms: [
    { takes: ["integer", "integer"], gives: "integer", run: "subtractIntegers" },
    ...decimalForms(["decimal", "decimal"], "decimal", "subtractDecimals"),
    { takes: ["float", "float"], gives: "float", run: "subtractFloats" },
    ...TIME_SUBTRACTIONS,
  ],
};

export const multiply: Definition = {
  operator: "*",
  usage: "a * b",
  does: "The product. A numeric is rounded to 9 places and a bignumeric to 38, halves away from zero.",
  example: ["NUMERIC '19.99' * 3", "NUMERIC '59.97'"],
  forms: [
    { takes: ["integer", "integer"], gives: "integer", run: "multiplyIntegers" },
    ...decimalForms(["decimal", "decimal"], "decimal", "multiplyDecimals"),
    { takes: ["float", "float"], gives: "float", run: "multiplyFloats" },
  ],
};

export const divide: Definition = {
  operator: "/",
  usage: "a / b",
  does: "The quotient, which for two integers is a float. Division by zero is an error.",
  example: ["7 / 2", "3.5"],
  forms: [
    ...decimalForms(["decimal", "decimal"], "decimal", "divideDecimals"),
    { takes: ["float", "float"], gives: "float", run: "divideFloats" },
  ],
};

export const negate: Definition = {
  operator: "-",
  usage: "-a",
  does: "The number with its sign changed.",
  example: ["-(1 - 3)", "2"],
  forms: [
    { takes: ["integer"], gives: "integer", run: "negateInteger" },
    ...decimalForms(["decimal"], "decimal", "negateDecimal"),
    { takes: ["float"], gives: "float", run: "negateFloat" },
  ],
};

export const CAST: Definition = {
  operator: "CAST",
  usage: "CAST(value AS type)",
  does:
    "The value as another type. A number is rounded to fit, halves away from zero, and text may spell an integer in " +
    "hexadecimal (`0x1F`). Where that fails, `SAFE_CAST` gives null.",
  example: ["CAST('42' AS INT64)", "42"],
  forms: [
    { takes: ["integer"], gives: "float", run: "integerToFloat" },
    ...decimalForms(["integer"], "decimal", "integerToDecimal"),
    { takes: ["integer"], gives: "boolean", run: "integerToBoolean" },
    { takes: ["integer"], gives: "string", run: "integerToString" },
    { takes: ["float"], gives: "integer", run: "floatToInteger" },
    ...decimalForms(["float"], "decimal", "floatToDecimal"),
    { takes: ["float"], gives: "string", run: "floatToString" },
    ...decimalForms(["decimal"], "integer", "decimalToInteger"),
    ...decimalForms(["decimal"], "float", "decimalToFloat"),
    ...decimalForms(["decimal"], "string", "decimalToString"),
    { takes: ["numeric"], gives: "bignumeric", run: "numericToBignumeric" },
    { takes: ["bignumeric"], gives: "numeric", run: "bignumericToNumeric" },
    { takes: ["boolean"], gives: "integer", run: "booleanToInteger" },
    { takes: ["boolean"], gives: "string", run: "booleanToString" },
    { takes: ["string"], gives: "integer", run: "stringToInteger" },
    { takes: ["string"], gives: "float", run: "stringToFloat" },
    { takes: ["string"], gives: "numeric", run: "stringToNumeric" },
    { takes: ["string"], gives: "bignumeric", run: "stringToBignumeric" },
    { takes: ["string"], gives: "boolean", run: "stringToBoolean" },
    { takes: ["string"], gives: "bytes", run: "stringToBytes" },
    { takes: ["bytes"], gives: "string", run: "bytesToString" },
    ...TIME_CASTS,
  ],
};

function bitForms(integers: KernelName, bytes: KernelName, ...others: ("same" | "integer")[]): Form[] {
  return (
    [
      ["integer", integers],
      ["bytes", bytes],
    ] as const
  ).map(([type, run]) => ({
    takes: [type, ...others.map((other) => (other === "same" ? type : other))],
    gives: type,
    run,
  }));
}

export const bitAnd: Definition = {
  operator: "&",
  usage: "a & b",
  does: "The bits that are set in both. The bit operators take integers, or bytes of one length.",
  example: ["12 & 10", "8"],
  forms: bitForms("andIntegers", "andBytes", "same"),
};

export const bitOr: Definition = {
  operator: "|",
  usage: "a | b",
  does: "The bits that are set in either.",
  example: ["12 | 10", "14"],
  forms: bitForms("orIntegers", "orBytes", "same"),
};

export const bitXor: Definition = {
  operator: "^",
  usage: "a ^ b",
  does: "The bits that are set in just one.",
  example: ["12 ^ 10", "6"],
  forms: bitForms("xorIntegers", "xorBytes", "same"),
};

export const bitNot: Definition = {
  operator: "~",
  usage: "~a",
  does: "Every bit inverted.",
  example: ["~0", "-1"],
  forms: bitForms("invertInteger", "invertBytes"),
};

export const shiftLeft: Definition = {
  operator: "<<",
  usage: "a << n",
  does: "The bits moved left. Those that leave are lost.",
  example: ["1 << 10", "1024"],
  forms: bitForms("shiftIntegerLeft", "shiftBytesLeft", "integer"),
};

export const shiftRight: Definition = {
  operator: ">>",
  usage: "a >> n",
  does: "The bits moved right. Zeros come in, even for a negative number.",
  example: ["1024 >> 3", "128"],
  forms: bitForms("shiftIntegerRight", "shiftBytesRight", "integer"),
};

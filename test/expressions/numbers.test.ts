import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as kernel from "../../src/kernel/api/numbers.ts";
import { raised } from "../../src/kernel/functions/values.ts";
import { seededRuns } from "../support/seeds.ts";
import { evaluate } from "./evaluate.ts";

/** Each expression gives a type and a value, as in `integer 3`, or an error that fits a pattern. */
function gives(cases: Record<string, string | RegExp>): void {
  test.for(Object.entries(cases))("%s", ([expression, expected]) => {
    const { type, json, error } = evaluate(expression);
    if (expected instanceof RegExp) expect(error).toMatch(expected);
    else expect(error ?? `${type} ${json.replaceAll('"', "")}`).toBe(expected);
  });
}

const [MOST, LEAST] = ["9223372036854775807", "-9223372036854775808"];
const MOST_NUMERIC = "99999999999999999999999999999.999999999";
const LEAST_BIGNUMERIC = "-578960446186580977117854925043439539266.34992332820282019728792003956564819968";
const [NAN, INF] = ["IEEE_DIVIDE(0, 0)", "IEEE_DIVIDE(1, 0)"];
const RANGE = /out of range/;
const ZERO = /division by zero/;

describe("arithmetic", () => {
  gives({
    "9007199254740991 + 2": "integer 9007199254740993",
    "9007199254740993 - 9007199254740992 = 1": "boolean true",
    "3037000499 * 3037000499": "integer 9223372030926249001",
    "3037000500 * 3037000500": RANGE,
    [`${MOST} + 1`]: RANGE,
    [`${LEAST} - 1`]: RANGE,
    [`-(${LEAST})`]: RANGE,
    "IEEE_DIVIDE(1, 0 * -1)": "float Infinity",
    "1 / 0": ZERO,
    [`${NAN} / 0`]: ZERO,
    "1e308 * 10": RANGE,
    "1e308 / 0.1": RANGE,
    [`${INF} - ${INF}`]: "float NaN",
    "NUMERIC '0.1' + 0.2": "numeric 0.3",
    "NUMERIC '-2' / 3": "numeric -0.666666667",
    "NUMERIC '0.000000001' / -2": "numeric -0.000000001",
    "NUMERIC '-0.000000001' * NUMERIC '0.5'": "numeric -0.000000001",
    "BIGNUMERIC '1' / 3": `bignumeric 0.${"3".repeat(38)}`,
    "NUMERIC '1' / 0": ZERO,
    [`NUMERIC '${MOST_NUMERIC}' + NUMERIC '1e-9'`]: RANGE,
    [`-BIGNUMERIC '${LEAST_BIGNUMERIC}'`]: RANGE,
    "DIV(-7, 2)": "integer -3",
    [`DIV(${LEAST}, -1)`]: RANGE,
    [`MOD(${LEAST}, -1)`]: "integer 0",
    "MOD(1, 0)": ZERO,
    "DIV(NUMERIC '7.5', 2)": "numeric 3",
    "MOD(NUMERIC '-7.5', 2)": "numeric -1.5",
    [`ABS(${LEAST})`]: RANGE,
    [`SIGN(${NAN})`]: "float NaN",
    "SIGN(NUMERIC '-0.01')": "numeric -1",
    "SAFE_DIVIDE(1e308, 0.1)": "float null",
    [`SAFE_NEGATE(${LEAST})`]: "integer null",
    "SAFE_DIVIDE(1 / 0, 1)": ZERO,
    "1 / 0 + SAFE_DIVIDE(1, 0)": ZERO,
  });
});

describe("bits", () => {
  gives({
    "1 << 63": `integer ${LEAST}`,
    "1 << 64": "integer 0",
    "-1 >> 1": `integer ${MOST}`,
    "1 << -1": /negative/,
    "~9007199254740991 = -9007199254740992": "boolean true",
    [String.raw`TO_HEX(b'\x01\x82' << 9)`]: "string 0400",
    [String.raw`TO_HEX(b'\x81\x02' >> 1)`]: "string 4081",
    [`TO_HEX(b'ab' >> ${MOST})`]: "string 0000",
    [String.raw`TO_HEX(~b'\x0f' ^ b'\x11')`]: "string e1",
    "b'a' & b'ab'": /one length/,
  });
});

test("integers are exact, and have one form, on both sides of 2^53", () => {
  const nearPowers = fc
    .tuple(fc.bigInt(0n, 63n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n))
    .map(([power, offset, sign]) => BigInt.asIntN(64, sign * ((1n << power) + offset)));
  const integers = fc.oneof(nearPowers, fc.bigInt(-(2n ** 54n), 2n ** 54n));
  const held = (value: bigint | null) => {
    if (value === null || BigInt.asIntN(64, value) !== value) return null;
    return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  };
  const property = fc.property(integers, integers, fc.bigInt(0n, 65n), (a, b, count) => {
    const exact = {
      addIntegers: [b, a + b],
      subtractIntegers: [b, a - b],
      multiplyIntegers: [b, a * b],
      integerQuotient: [b, b === 0n ? null : a / b],
      integerRemainder: [b, b === 0n ? null : a % b],
      andIntegers: [b, a & b],
      orIntegers: [b, a | b],
      xorIntegers: [b, a ^ b],
      shiftIntegerLeft: [count, BigInt.asIntN(64, a << count)],
      shiftIntegerRight: [count, BigInt.asIntN(64, BigInt.asUintN(64, a) >> count)],
    };
    for (const [name, [other, result]] of Object.entries(exact)) {
      const given = kernel[name](held(a), held(other));
      raised.reason = null;
      expect(given, name).toBe(held(result));
    }
  });
  fc.assert(property, seededRuns(3000));
});

describe("rounding", () => {
  gives({
    "ROUND(-2.5)": "float -3",
    "ROUND(0.49999999999999994)": "float 0",
    "ROUND(0.125, 2)": "float 0.13",
    "ROUND(2.675, 2)": "float 2.67",
    "ROUND(8.345, 2)": "float 8.35",
    "ROUND(1250, -2)": "float 1300",
    "ROUND(1.26e-30, 31)": "float 1.3e-30",
    [`ROUND(1.5, ${MOST})`]: "float 1.5",
    [`ROUND(1.5, ${LEAST})`]: "float 0",
    "ROUND(1.7e308, -308)": RANGE,
    "TRUNC(0.3, 1)": "float 0.2",
    "TRUNC(-0.75, 2)": "float -0.75",
    "ROUND(NUMERIC '2.675', 2)": "numeric 2.68",
    "ROUND(NUMERIC '-2.5', 0, 'ROUND_HALF_EVEN')": "numeric -2",
    "ROUND(NUMERIC '3.5', 0, 'ROUND_HALF_EVEN')": "numeric 4",
    "ROUND(NUMERIC '2.51', 0, 'ROUND_HALF_EVEN')": "numeric 3",
    [`ROUND(NUMERIC '5', ${LEAST})`]: "numeric 0",
    [`ROUND(NUMERIC '${MOST_NUMERIC}')`]: RANGE,
    "TRUNC(NUMERIC '-199.9', -2)": "numeric -100",
    "FLOOR(NUMERIC '-0.000000001')": "numeric -1",
    "CEIL(BIGNUMERIC '1e-38')": "bignumeric 1",
  });

  test("a mode must be a known literal", () => {
    expect(() => evaluate("ROUND(NUMERIC '1', 0, 'UP')")).toThrow(/ROUND_HALF_EVEN/);
    expect(() => evaluate("ROUND(NUMERIC '1', 0, UPPER('round_half_even'))")).toThrow(/literal/);
  });
});

// The decimals are those of Python's `decimal` module, at 200 digits.
describe("powers and logarithms", () => {
  gives({
    "POW(0, -1)": ZERO,
    "POW(-8, 1 / 3)": /fractional/,
    "POW(10, 400)": RANGE,
    [`POW(1, ${NAN})`]: "float 1",
    "SQRT(-1)": /square root/,
    "EXP(1000)": RANGE,
    "LN(0)": /positive/,
    "LOG(2, 1)": /base/,
    [`LOG(2, ${INF})`]: "float NaN",
    "SQRT(BIGNUMERIC '2')": "bignumeric 1.41421356237309504880168872420969807857",
    "SQRT(NUMERIC '1e28')": "numeric 100000000000000",
    "SQRT(NUMERIC '-1')": /square root/,
    "LN(BIGNUMERIC '2')": "bignumeric 0.69314718055994530941723212145817656808",
    "LN(BIGNUMERIC '1e-38')": "bignumeric -87.49823353377373599268367527800583988884",
    "LN(NUMERIC '0')": /positive/,
    "LOG10(BIGNUMERIC '1e38')": "bignumeric 38",
    "LOG10(NUMERIC '2')": "numeric 0.301029996",
    "LOG(NUMERIC '8', 0.5)": "numeric -3",
    "LOG(BIGNUMERIC '1024', 2)": "bignumeric 10",
    "LOG(NUMERIC '8', 1)": /base/,
    "EXP(NUMERIC '66')": "numeric 46071866343312915426773184428.060086893",
    "EXP(NUMERIC '67')": RANGE,
    "EXP(NUMERIC '-1e28')": "numeric 0",
    "EXP(BIGNUMERIC '89')": "bignumeric 448961281917434524628424557964531627776.59805863718515260493172176526871508946",
    "POW(NUMERIC '1.5', 100.5)": "numeric 497933717093180188.794804833",
    "POW(NUMERIC '0.5', 10)": "numeric 0.000976563",
    "POW(NUMERIC '-2', 63)": `numeric ${LEAST}`,
    "POW(NUMERIC '-1', NUMERIC '1e28')": "numeric 1",
    "POW(NUMERIC '2', NUMERIC '1e28')": RANGE,
    "POW(NUMERIC '0', 0)": "numeric 1",
    "POW(NUMERIC '-2', 0.5)": /fractional/,
    "POWER(1 + BIGNUMERIC '1e-38', BIGNUMERIC '1e38')": "bignumeric 2.71828182845904523536028747135266249774",
  });
});

describe("RANGE_BUCKET", () => {
  gives({
    "RANGE_BUCKET(1, [1, 1, 2])": "integer 2",
    "RANGE_BUCKET(1, ARRAY<INT64>[])": "integer 0",
    "RANGE_BUCKET('b', ['a', 'c'])": "integer 1",
    [`RANGE_BUCKET(${NAN}, [1.0])`]: "integer null",
    "RANGE_BUCKET(0, [2, 1])": /ascending/,
    "RANGE_BUCKET(0, [1, NULL])": /null/,
    [`RANGE_BUCKET(0.0, [${NAN}])`]: /NaN/,
  });
});

describe("CAST", () => {
  // Through a call, so that it is a row that is cast, and not a literal.
  const from = (value: string, type: string) => `CAST(COALESCE(${value}) AS ${type})`;
  gives({
    [from("-2.5", "INT64")]: "integer -3",
    [from("9223372036854775808.0", "INT64")]: RANGE,
    [from(NAN, "INT64")]: /NaN/,
    [from(INF, "NUMERIC")]: /infinity/,
    [from("0.1", "BIGNUMERIC")]: "bignumeric 0.10000000000000000555111512312578270212",
    [from("-0.0009765625", "NUMERIC")]: "numeric -0.000976563",
    [from("1e23", "NUMERIC")]: "numeric 99999999999999991611392",
    [from("NUMERIC '9223372036854775807.5'", "INT64")]: RANGE,
    [from("BIGNUMERIC '-0.0000000005'", "NUMERIC")]: "numeric -0.000000001",
    [from("BIGNUMERIC '0.3'", "FLOAT64")]: "float 0.3",
    [from("1e14", "STRING")]: "string 100000000000000",
    [from("1e15", "STRING")]: "string 1e+15",
    [from("-0.00001", "STRING")]: "string -1e-05",
    [from("1 / 3", "STRING")]: "string 0.33333333333333331",
    [from("1234567890123456.25", "STRING")]: "string 1234567890123456.2",
    [from("5e-324", "STRING")]: "string 4.94065645841247e-324",
    [from(`-${INF}`, "STRING")]: "string -inf",
    [from(String.raw`' +007\n'`, "INT64")]: "integer 7",
    [from("'-0x8000000000000000'", "INT64")]: `integer ${LEAST}`,
    [from("'0x8000000000000000'", "INT64")]: RANGE,
    [from("'1.0'", "INT64")]: /"1.0" is not an integer/,
    [from("''", "INT64")]: /is not an integer/,
    [from("'0x1.8p1'", "FLOAT64")]: "float 3",
    [from("'-Infinity'", "FLOAT64")]: "float -Infinity",
    [from("'1e400'", "FLOAT64")]: "float Infinity",
    [from("'1,5'", "FLOAT64")]: /is not a number/,
    [from("'-.15e-8'", "NUMERIC")]: "numeric -0.000000002",
    [from("'1e-99999999999999999999'", "NUMERIC")]: "numeric 0",
    [from("'1e99999999999999999999'", "NUMERIC")]: RANGE,
    [from(`'${MOST_NUMERIC}5'`, "NUMERIC")]: RANGE,
    [from(`'${LEAST_BIGNUMERIC}'`, "BIGNUMERIC")]: `bignumeric ${LEAST_BIGNUMERIC}`,
    [from("'False'", "BOOL")]: "boolean false",
    [from("'1'", "BOOL")]: /neither true nor false/,
    [from("-3", "BOOL")]: "boolean true",
    [from(String.raw`b'\xc3\xa9'`, "STRING")]: "string é",
    [from(String.raw`b'\xed\xa0\x80'`, "STRING")]: /UTF-8/,
    [from("REPEAT('0', 1000000) || '1'", "INT64")]: "integer 1",
    [from("REPEAT('1', 1000000) || 'x'", "FLOAT64")]: /is not a number/,
    [from("'0.' || REPEAT('9', 1000000)", "NUMERIC")]: "numeric 1",
  });
});

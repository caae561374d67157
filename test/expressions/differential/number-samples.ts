import type { Random } from "../../support/random.ts";
import type { Samples } from "./samples.ts";

const words = (text: string) => text.trim().split(/\s+/);
const quoted = (text: string) => `'${text}'`;
const often = <T>(times: number, sample: T): T[] => Array(times).fill(sample);
const sign = (random: Random) => random.pick(["", "", "-"]);
const digits = (random: Random, most: number) =>
  Array.from({ length: 1 + random.below(most) }, () => random.below(10)).join("");
const decimal = (random: Random, whole: number, places: number) =>
  `${sign(random)}${digits(random, whole)}.${digits(random, places)}`;
const scientific = (random: Random, most: number) => `${decimal(random, 1, 18)}e${random.below(2 * most + 1) - most}`;
const small = (random: Random) => String(random.below(16) - 3);

const decimals = (type: string, whole: number, places: number, ends: string) => [
  ...words(`0 1 -1 2 10 0.5 -0.5 2.5 1e-${places} 5e-${places} 9223372036854775807.5 ${ends}`).map(
    (text) => `${type} '${text}'`,
  ),
  ...often(10, (random: Random) => `${type} '${decimal(random, 3, 3)}'`),
  ...often(6, (random: Random) => `${type} '${decimal(random, whole, places)}'`),
];

const MOST_NUMERIC = `${"9".repeat(29)}.${"9".repeat(9)}`;
const NEARLY_MOST_BIGNUMERIC = "578960446186580977117854925043439539266.3499233282028201972879200395656481996";

const NUMBER_TEXTS = [
  ...words(String.raw`
    0 -0 +7 007 1. .5 -.5e1 . - 1e 1e3 1E-3 1,000 1_0 +-1 0x1F -0X1f 0x 0x1.8p1 0x1p-1074 0x7fffffffffffffff
    0x8000000000000000 -0x8000000000000000 9223372036854775807 9223372036854775808 -9223372036854775808
    9007199254740993 inf -Infinity NaN infinit 1e400 1e-400 0.0000000005 -0.0000000015 1e29 1e39 \t12\x20 1\x202
    \u00a01 １ ${MOST_NUMERIC}4 ${MOST_NUMERIC}5 ${NEARLY_MOST_BIGNUMERIC}8 -${NEARLY_MOST_BIGNUMERIC}8
  `).map(quoted),
  ...often(8, (random: Random) => quoted(sign(random) + digits(random, 20))),
  ...often(8, (random: Random) => quoted(decimal(random, 8, 12))),
  ...often(8, (random: Random) => quoted(scientific(random, 45))),
];

export const NUMBER_SAMPLES: Samples = {
  values: {
    boolean: ["TRUE", "FALSE"],
    integer: [
      ...words(`0 1 -1 2 63 64 100 0x1F 2147483648 -2147483649 9007199254740991 9007199254740992 -9007199254740993
        9223372036854775807 -9223372036854775808`),
      ...often(20, small),
      ...often(6, (random: Random) => sign(random) + digits(random, 18)),
    ],
    float: [
      ...words(`0.0 -0.0 1.0 -1.0 .5 -2.5 2. 0.1 1.005 0.49999999999999994 1e15 1e-5 9007199254740992.0
        9223372036854775808.0 -9223372036854775808.0 1.7976931348623157e308 5e-324 1234567890123456.25`),
      ...["nan", "inf", "-inf"].map((text) => `CAST('${text}' AS FLOAT64)`),
      ...often(10, (random: Random) => decimal(random, 3, 3)),
      ...often(6, (random: Random) => scientific(random, 25)),
      (random) => scientific(random, 300),
    ],
    numeric: decimals("NUMERIC", 29, 9, `${MOST_NUMERIC} -${MOST_NUMERIC}`),
    bignumeric: decimals("BIGNUMERIC", 38, 38, `${NEARLY_MOST_BIGNUMERIC}7 -${NEARLY_MOST_BIGNUMERIC}8`),
  },
  prepared: { roundingMode: ["ROUND_HALF_EVEN", "ROUND_HALF_AWAY_FROM_ZERO", "round_half_even", "UP"].map(quoted) },
  arguments: {
    "CAST.integer.string": NUMBER_TEXTS,
    "CAST.float.string": NUMBER_TEXTS,
    "CAST.numeric.string": NUMBER_TEXTS,
    "CAST.bignumeric.string": NUMBER_TEXTS,
    "CAST.boolean.string": ["true", "FALSE", "True", " true", "1", "t", ""].map(quoted),
    "RANGE_BUCKET.1.integer[]": ["[0, 5, 5, 10]", "[-1]"],
    "RANGE_BUCKET.1.float[]": ["[-1, 0.5, 1e9]"],
    "RANGE_BUCKET.1.string[]": ["['A', 'a', 'é']"],
  },
};

import type { Random } from "../../test/support/random.ts";

const SYLLABLES = "ka ri to mu se lo pa ne vi do ran tel mor bi su ex on qua".split(" ");
const JAPANESE = [
  ..."あいうえおかきくけこさしすたちつてとなにのはまもやらりるをんアイカコシスタトラリン今日明雨晴東京大阪電車学校仕事猫犬食",
];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const WEEKDAYS = "Sun Mon Tue Wed Thu Fri Sat".split(" ");

export function repeat(count: number, make: () => string, separator = ""): string {
  let text = count > 0 ? make() : "";
  for (let index = 1; index < count; index++) text += separator + make();
  return text;
}

export const word = ({ below, pick }: Random): string => repeat(1 + below(4), () => pick(SYLLABLES));

/** Latin or Japanese, now and then with a character that JSON and CSV must escape. */
export function sentence(random: Random, words: number): string {
  const { below, pick } = random;
  const japanese = below(2) === 0;
  return repeat(words, () => {
    if (below(40) === 0) return pick(['"', "\n", "😺", "\\", ","]);
    return japanese ? repeat(1 + below(3), () => pick(JAPANESE)) : `${word(random)} `;
  });
}

/** A moment of one year, in no order. */
export function shuffledTime({ below }: Random): { iso: string; accessLog: string; tweet: string } {
  const date = new Date(Date.UTC(2024, 0, 1) + below(366 * 86_400) * 1000);
  const iso = date.toISOString();
  const [year, month, day, clock] = [iso.slice(0, 4), MONTHS[date.getUTCMonth()], iso.slice(8, 10), iso.slice(11, 19)];
  return {
    iso: `${iso.slice(0, 19)}Z`,
    accessLog: `${day}/${month}/${year}:${clock} +0900`,
    tweet: `${WEEKDAYS[date.getUTCDay()]} ${month} ${day} ${clock} +0000 ${year}`,
  };
}

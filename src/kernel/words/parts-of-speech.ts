/** Every part of speech in IPADIC. A word that the user adds takes the first that fits its name. */
export const IPADIC_TAGS: readonly string[] = `
  名詞,一般 名詞,サ変接続 名詞,形容動詞語幹 名詞,ナイ形容詞語幹 名詞,副詞可能 名詞,数 名詞,引用文字列 名詞,接続詞的
  名詞,固有名詞,一般 名詞,固有名詞,人名,一般 名詞,固有名詞,人名,姓 名詞,固有名詞,人名,名 名詞,固有名詞,組織
  名詞,固有名詞,地域,一般 名詞,固有名詞,地域,国 名詞,代名詞,一般 名詞,代名詞,縮約 名詞,動詞非自立的 名詞,特殊,助動詞語幹
  名詞,接尾,一般 名詞,接尾,サ変接続 名詞,接尾,形容動詞語幹 名詞,接尾,助数詞 名詞,接尾,助動詞語幹 名詞,接尾,人名
  名詞,接尾,地域 名詞,接尾,特殊 名詞,接尾,副詞可能
  名詞,非自立,一般 名詞,非自立,形容動詞語幹 名詞,非自立,助動詞語幹 名詞,非自立,副詞可能
  動詞,自立 動詞,接尾 動詞,非自立 形容詞,自立 形容詞,接尾 形容詞,非自立 副詞,一般 副詞,助詞類接続
  助詞,格助詞,一般 助詞,格助詞,引用 助詞,格助詞,連語 助詞,係助詞 助詞,終助詞 助詞,接続助詞 助詞,特殊 助詞,副詞化
  助詞,副助詞 助詞,副助詞／並立助詞／終助詞 助詞,並立助詞 助詞,連体化
  接頭詞,名詞接続 接頭詞,形容詞接続 接頭詞,数接続 接頭詞,動詞接続
  記号,一般 記号,アルファベット 記号,括弧開 記号,括弧閉 記号,句点 記号,空白 記号,読点
  助動詞 接続詞 連体詞 感動詞 フィラー その他,間投`
  .trim()
  .split(/\s+/);

const ENGLISH_NAMES = new Map([
  ["noun", ["名詞"]],
  ["common_noun", ["名詞,一般", "名詞,サ変接続"]],
  ["proper_noun", ["名詞,固有名詞"]],
  ["person", ["名詞,固有名詞,人名"]],
  ["place", ["名詞,固有名詞,地域"]],
  ["organization", ["名詞,固有名詞,組織"]],
  ["pronoun", ["名詞,代名詞"]],
  ["number", ["名詞,数"]],
  ["adjectival_noun", ["名詞,形容動詞語幹"]],
  ["verb", ["動詞"]],
  ["adjective", ["形容詞"]],
  ["adverb", ["副詞"]],
  ["adnominal", ["連体詞"]],
  ["conjunction", ["接続詞"]],
  ["particle", ["助詞"]],
  ["auxiliary_verb", ["助動詞"]],
  ["interjection", ["感動詞"]],
  ["prefix", ["接頭詞"]],
  ["filler", ["フィラー"]],
  ["symbol", ["記号"]],
]);

const withAncestors = (tag: string): string[] =>
  tag.split(",").map((_, depth, levels) => levels.slice(0, depth + 1).join(","));

/** What a spec may call a part of speech: an English name, or IPADIC's own to any depth, such as `名詞,固有名詞`. */
export const PARTS_OF_SPEECH: readonly string[] = [
  ...ENGLISH_NAMES.keys(),
  ...new Set(IPADIC_TAGS.flatMap(withAncestors)),
];

/** The longest word that a user may add, in UTF-16 units. */
export const MAX_WORD_LENGTH = 100;

/** The indexes in `IPADIC_TAGS` that a name covers. */
export function tagsNamed(name: string): number[] {
  const wanted = ENGLISH_NAMES.get(name) ?? [name];
  return IPADIC_TAGS.flatMap((tag, index) => (withAncestors(tag).some((it) => wanted.includes(it)) ? [index] : []));
}

/** Why a user's word could never be found, if so. */
export function wordFault(word: string): string | undefined {
  if (!/[\p{L}\p{N}]/u.test(word)) return "it has no letter or digit";
  if (word !== word.trim() || /\p{Cc}/u.test(word))
    return "it starts or ends with a space, or holds a control character";
  if (word.length > MAX_WORD_LENGTH) return `it is longer than ${MAX_WORD_LENGTH} characters`;
  return undefined;
}

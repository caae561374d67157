export { spellBytes as toBase64 } from "../functions/canonical.ts";
export { farmFingerprint } from "../functions/fingerprint.ts";
export * from "../functions/hashes.ts";
export * from "../functions/json.ts";
export { isLike } from "../functions/like.ts";
export {
  extractingRegexp,
  regexp,
  regexpContains,
  regexpExtract,
  regexpExtractAll,
  regexpReplace,
  replacement,
} from "../functions/regexps.ts";
export { bytePosition, characterPosition, hasPrefix, hasSuffix } from "../functions/search.ts";
export {
  byteLength,
  characterLength,
  concatTexts,
  joinTexts,
  leftPart,
  lowerCase,
  normalized,
  padEnd,
  padStart,
  repeatText,
  replaceText,
  reverseText,
  rightPart,
  splitText,
  substring,
  trimEnd,
  trimEnds,
  trimStart,
  upperCase,
} from "../functions/strings.ts";
export { toJsonString } from "../functions/to-json.ts";

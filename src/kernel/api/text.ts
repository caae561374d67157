export { bytePosition, characterPosition, hasPrefix, hasSuffix } from "../functions/search.ts";
export * from "../functions/strings.ts";

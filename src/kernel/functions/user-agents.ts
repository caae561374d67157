import { library } from "../libraries.ts";
import { cached } from "./cache.ts";
import { stringOf, type Text, textIn, textOf } from "./values.ts";

/** Real ones are far shorter, and the libraries' patterns are not linear in time. */
const MAX_BYTES = 1024;
const HANDHELD_SYSTEM = /android|ios|phone|mobile|blackberry|symbian|harmonyos|kaios|tizen|sailfish|bada|webos/i;

const headOf = (text: Text): Text =>
  text.end - text.start > MAX_BYTES ? textIn(text.start, text.start + MAX_BYTES, false) : text;

const recordOf = cached((text) => {
  const parser = new (library("ua-parser-js").UAParser)(stringOf(text));
  const [browser, os] = [parser.getBrowser(), parser.getOS()];
  // A desktop does not say that it is one.
  const device = parser.getDevice().type ?? (os.name && (HANDHELD_SYSTEM.test(os.name) ? "mobile" : "desktop"));
  const record = {
    browser: browser.name,
    browser_version: browser.version,
    os: os.name,
    os_version: os.version,
    device,
  };
  return textOf(JSON.stringify(record, (_, value: unknown) => value || null));
});

/** Empty text for a bot, and null for anything else. */
const botMarkOf = cached((text) => (library("isbot").isbot(stringOf(text)) ? textOf("") : null));

export function userAgent(text: Text): Text | null {
  return recordOf(headOf(text));
}

export function isBot(text: Text): boolean {
  return botMarkOf(headOf(text)) !== null;
}

import type { Field } from "../../kernel/types.ts";
import type { Definition } from "./definition.ts";

const OWN = { notInSql: "the function is Rowcast's own, and BigQuery has none like it" };

const netHost: Definition = {
  usage: "NET.HOST(url)",
  does: "The host of a URL, as it is written there, or null if it has none.",
  example: ["NET.HOST('https://user@Shop.example.co.uk:8443/cart')", "'Shop.example.co.uk'"],
  forms: [{ takes: ["string"], gives: "string", run: "netHost" }],
};

const netRegDomain: Definition = {
  usage: "NET.REG_DOMAIN(url)",
  does: "The host's public suffix and the label before it, or null.",
  example: ["NET.REG_DOMAIN('https://shop.example.co.uk/cart')", "'example.co.uk'"],
  library: "tldts",
  forms: [{ takes: ["string"], gives: "string", run: "netRegDomain" }],
};

const netPublicSuffix: Definition = {
  usage: "NET.PUBLIC_SUFFIX(url)",
  does: "The end of the host that is in ICANN's part of the Public Suffix List, or null.",
  example: ["NET.PUBLIC_SUFFIX('https://shop.example.co.uk/cart')", "'co.uk'"],
  library: "tldts",
  forms: [{ takes: ["string"], gives: "string", run: "netPublicSuffix" }],
};

export { netHost as "NET.HOST", netPublicSuffix as "NET.PUBLIC_SUFFIX", netRegDomain as "NET.REG_DOMAIN" };

export const url_path: Definition = {
  ...OWN,
  usage: "url_path(url)",
  does: "The path without query or fragment, not decoded, and `/` if it is empty. Null unless the text begins with `/` or `scheme://`.",
  example: ["url_path('https://example.com/cart?item=7#top')", "'/cart'"],
  forms: [{ takes: ["string"], gives: "string", run: "urlPath" }],
};

export const url_param: Definition = {
  ...OWN,
  usage: "url_param(url, name)",
  does: "The first value of a query parameter, decoded, with a space for each `+`. Null if there is no such parameter.",
  example: ["url_param('/search?q=caf%C3%A9+noir&page=2', 'q')", "'café noir'"],
  forms: [{ takes: ["string", "string"], gives: "string", run: "urlParam" }],
};

export const url_decode: Definition = {
  ...OWN,
  usage: "url_decode(text)",
  does: "Decodes `%XX` escapes. A `+` stays, and so does an escape that is broken or is not UTF-8.",
  example: ["url_decode('/c++/caf%C3%A9%20100%')", "'/c++/café 100%'"],
  forms: [{ takes: ["string"], gives: "string", run: "urlDecode" }],
};

const AGENT_FIELDS = ["browser", "browser_version", "os", "os_version", "device"].map((name): Field => ({
  name,
  type: "string",
  mode: "nullable",
}));

export const user_agent: Definition = {
  ...OWN,
  usage: "user_agent(text)",
  does: "A record of `browser`, `browser_version`, `os`, `os_version` and `device`, each null where the text does not tell. `device` is `desktop`, `mobile`, `tablet`, `smarttv`, `console`, `wearable` or `embedded`.",
  example: [
    "user_agent('Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0').browser",
    "'Firefox'",
  ],
  library: "ua-parser-js",
  forms: [{ takes: ["string"], gives: "record", fields: AGENT_FIELDS, run: "userAgent" }],
};

export const is_bot: Definition = {
  ...OWN,
  usage: "is_bot(text)",
  does: "Whether a user agent is that of a crawler or a script.",
  example: ["is_bot('curl/8.5.0')", "TRUE"],
  library: "isbot",
  forms: [{ takes: ["string"], gives: "boolean", run: "isBot" }],
};

export const ip_mask: Definition = {
  ...OWN,
  usage: "ip_mask(ip[, bits4, bits6])",
  does: "The address with all but its first bits zeroed: by default 24 of IPv4 and 48 of IPv6. Null for text that is no address.",
  example: ["ip_mask('203.0.113.9')", "'203.0.113.0'"],
  forms: [
    { takes: ["string"], gives: "string", run: "maskAddress" },
    {
      takes: ["string", "integer", "integer"],
      gives: "string",
      run: "maskAddress",
      fault: ([, bits4 = "0", bits6 = "0"]) =>
        Math.min(+bits4, +bits6) < 0 || +bits4 > 32 || +bits6 > 128
          ? "ip_mask keeps 0 to 32 bits of IPv4, and 0 to 128 of IPv6"
          : undefined,
    },
  ],
};

export const ip_in: Definition = {
  ...OWN,
  usage: "ip_in(ip, network)",
  does: "Whether the address lies in a network. Null for text that is no address. `::ffff:10.1.2.3` counts as IPv4.",
  example: ["ip_in('10.1.2.3', '10.0.0.0/8')", "TRUE"],
  forms: [{ takes: ["string", { name: "network", prepare: "network" }], gives: "boolean", run: "isInNetwork" }],
};

import type { Format } from "../types.ts";
import { accessLog } from "./access-log.ts";
import { container } from "./container.ts";
import { csv } from "./csv.ts";
import type { FormatDefinition, FormatOf } from "./format.ts";
import { json } from "./json.ts";
import { ltsv } from "./ltsv.ts";
import { regex } from "./regex.ts";
import { text } from "./text.ts";
import { twitter } from "./twitter.ts";

const FORMATS: { [Kind in Format["kind"]]: FormatDefinition<FormatOf<Kind>> } = {
  apache: accessLog,
  container,
  csv,
  json,
  ltsv,
  nginx: accessLog,
  regex,
  text,
  tsv: csv,
  twitter,
};

export function definitionOf(format: Format): FormatDefinition {
  return FORMATS[format.kind];
}

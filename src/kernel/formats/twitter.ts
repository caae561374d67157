import { UserError } from "../errors.ts";
import type { FormatDefinition, FormatOf } from "./format.ts";
import { jsonCutter } from "./json-cutter.ts";

export const twitter: FormatDefinition<FormatOf<"twitter">> = {
  parser() {
    throw new UserError("the twitter format is not built yet");
  },
  cutter: () => jsonCutter(undefined),
};

import { duration, ref, variant, verbatim } from "./option.ts";
import type { Option, Options } from "./option.ts";

export const commonSinkOptions: Options = {
  name: verbatim("What messages and `status` call this sink. Default: its type, numbered from the second on."),
  where: ref("WhereSpec", "Send only the rows that match."),
  flush_interval: duration(
    "The longest that a row waits for delivery. Default: a second for text output, otherwise what suits the target.",
  ),
};

export function sink(declaration: Parameters<typeof variant>[0]): Option {
  return variant(declaration, commonSinkOptions);
}

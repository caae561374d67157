import type { StdinSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { readPipe, STDIN } from "../pipe.ts";
import type { Source } from "../source.ts";

export const read: Source<StdinSourceSpec> = ({ plan, options, signal }) =>
  readPipe(STDIN, { format: plan.format, skipLines: options.skip_lines, encoding: options.encoding }, signal);

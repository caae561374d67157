import type { StdinSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { layoutOf } from "../chunker.ts";
import { readPipe, STDIN } from "../pipe.ts";
import type { Source } from "../source.ts";

export const read: Source<StdinSourceSpec> = (context) => readPipe(STDIN, layoutOf(context), context.signal);

import type { ForwardSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { pushSource } from "../push/source.ts";
import type { Source } from "../source.ts";
import { serveForward } from "./server.ts";

export const read: Source<ForwardSourceSpec> = pushSource("shared_key", serveForward);

import type { HttpSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { pushSource } from "../push/source.ts";
import type { Source } from "../source.ts";
import { serveHttp } from "./server.ts";

export const read: Source<HttpSourceSpec> = pushSource("token", serveHttp);

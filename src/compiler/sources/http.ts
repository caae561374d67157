import type { HttpSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";
import { checkListen } from "./listen.ts";

export const http: SourceCheck<HttpSourceSpec> = ({ listen }, site) => {
  checkListen(listen, site, "token");
  return { follows: true, facts: ["source.tag"] };
};

import type { ForwardSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";
import { checkListen } from "./listen.ts";

export const forward: SourceCheck<ForwardSourceSpec> = ({ listen }, site) => {
  checkListen(listen, site, "shared_key");
  return { follows: true, facts: ["source.tag", "source.time"] };
};

import type { Format } from "../../kernel/types.ts";
import type { SourceFact } from "../checker/scope.ts";
import type { Site } from "../checker/site.ts";
import type { Spec } from "../spec/types.generated.ts";

export interface SourceTraits {
  /** Whether it never ends by itself. */
  readonly follows: boolean;
  /** What templates may ask of it. */
  readonly facts?: readonly SourceFact[];
  /** Default: what its `format` option says, or JSON. */
  readonly format?: Format;
}

/** The checks of one type of source that its JSON Schema cannot express. They report through `site.at(key)`. */
export type SourceCheck<Options> = (options: Options, site: Site, spec: Spec) => SourceTraits;

import type { SinkSpec } from "../../compiler/spec/types.generated.ts";
import { serverOf } from "../sources/registry.ts";
import type { OpenSink } from "./sink.ts";

interface SinkKind<Options> {
  load(options: Options): Promise<{ open: OpenSink<Options> }>;
  /** With the destination template, what makes one target differ from another. */
  identity?(options: Options): unknown;
  /** Where a `--local` trial puts its rows. Default: where the sink itself does. */
  readonly trial?: "warehouse" | "folder";
}

const kinds: { [Options in SinkSpec as Options["type"]]: SinkKind<Options> } = {
  stdout: { load: () => import("./stdout/index.ts") },
  file: {
    load: ({ format }) => (format === "parquet" ? import("./parquet/index.ts") : import("./file/index.ts")),
    trial: "folder",
  },
  duckdb: { load: () => import("./duckdb/index.ts"), identity: ({ database }) => database, trial: "warehouse" },
  bigquery: {
    load: () => import("./bigquery/index.ts"),
    identity: ({ endpoint, project, dataset }) => [serverOf(endpoint), project, dataset],
    trial: "warehouse",
  },
  maxcompute: {
    load: () => import("./maxcompute/index.ts"),
    identity: ({ endpoint, project }) => [serverOf(endpoint), project],
    trial: "warehouse",
  },
  s3: {
    load: () => import("./s3/index.ts"),
    identity: ({ endpoint, bucket }) => [serverOf(endpoint), bucket],
    trial: "folder",
  },
};

export function sinkKind(options: SinkSpec): SinkKind<SinkSpec> {
  return kinds[options.type] as SinkKind<SinkSpec>;
}

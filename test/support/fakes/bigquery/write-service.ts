import { createRequire } from "node:module";
import { fromJSON } from "@grpc/proto-loader";
import type { ServiceDefinition } from "@grpc/grpc-js";

const require = createRequire(import.meta.url);

/** The Storage Write API's own definition, as the official client ships it. */
export function writeService() {
  const protos = require("@google-cloud/bigquery-storage/build/protos/protos.json");
  const definitions = fromJSON(protos, { longs: String, enums: String });
  return definitions["google.cloud.bigquery.storage.v1.BigQueryWrite"] as ServiceDefinition;
}

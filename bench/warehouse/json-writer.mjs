// The peer for `method: stream`: JSON.parse and Google's JSONWriter, with several large appends in flight.
import { createReadStream } from "node:fs";
import { adapt, managedwriter } from "@google-cloud/bigquery-storage";
import { credentials } from "@grpc/grpc-js";
import { PassThroughClient } from "google-auth-library";

const [input, endpoint, columns] = process.argv.slice(2);
const fields = Object.entries(JSON.parse(columns)).map(([name, type]) => ({ name, type: type.toUpperCase() }));
const times = fields.filter(({ type }) => type === "TIMESTAMP").map(({ name }) => name);

const client = new managedwriter.WriterClient({
  projectId: "p",
  authClient: new PassThroughClient(),
  apiEndpoint: "127.0.0.1",
  port: Number(new URL(endpoint).port),
  sslCreds: credentials.createInsecure(),
});
const connection = await client.createStreamConnection({
  streamType: managedwriter.CommittedStream,
  destinationTable: "projects/p/datasets/d/tables/t",
});
const schema = adapt.convertBigQuerySchemaToStorageTableSchema({ fields });
const protoDescriptor = adapt.convertStorageSchemaToProto2Descriptor(schema, "root");
const writer = new managedwriter.JSONWriter({ connection, protoDescriptor });

const inFlight = [];
let offset = 0;
let rest = "";
for await (const text of createReadStream(input, { encoding: "utf8", highWaterMark: 1 << 20 })) {
  const lines = (rest + text).split("\n");
  rest = lines.pop();
  const rows = lines.map((line) => {
    const row = JSON.parse(line);
    for (const name of times) row[name] = Date.parse(row[name]) * 1000;
    return row;
  });
  if (rows.length === 0) continue;
  inFlight.push(writer.appendRows(rows, offset).getResult());
  offset += rows.length;
  if (inFlight.length > 4) await inFlight.shift();
}
await Promise.all(inFlight);
writer.close();
client.close();

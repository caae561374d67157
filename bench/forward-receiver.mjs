// The least that a durable Forward receiver does: it decodes each event, appends it as JSON, syncs and acknowledges.
import { fdatasyncSync, openSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { Decoder, decodeMultiStream, encode } from "@msgpack/msgpack";

const file = openSync(process.argv[2], "a");
const decoder = new Decoder();

const server = createServer({ noDelay: true }, async (socket) => {
  for await (const [, entries, { chunk }] of decodeMultiStream(socket)) {
    let lines = "";
    for (const [, record] of decoder.decodeMulti(entries)) lines += `${JSON.stringify(record)}\n`;
    writeFileSync(file, lines);
    fdatasyncSync(file);
    socket.write(encode({ ack: chunk }));
  }
});
server.listen(0, "127.0.0.1", () => console.error(`listening on 127.0.0.1:${server.address().port}`));
process.on("SIGTERM", () => process.exit());

// A strict stand-in for BigQuery on loopback. It shares no code with the sink: it decodes what is sent, and refuses
// what the service's documentation says that the service refuses.
import { createServer, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { ServerCredentials } from "@grpc/grpc-js";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "../../ports.ts";
import { Faults } from "../faults.ts";
import { Jobs } from "./jobs.ts";
import { restServer } from "./rest.ts";
import { Store } from "./store.ts";
import { Streams } from "./streams.ts";

export { ApiError } from "./store.ts";

/** Serves REST and gRPC on one port, until the test ends. */
export async function fakeBigQuery(project = "demo-project") {
  const faults = new Faults();
  const store = new Store(project);
  const jobs = new Jobs(store);
  const streams = new Streams(store, faults);
  const rest = restServer(store, jobs, faults);
  const grpc = streams.server.createConnectionInjector(ServerCredentials.createInsecure());

  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on("error", () => {});
    socket.once("data", (head) => {
      socket.pause().unshift(head);
      // HTTP/2 would read a bare socket's descriptor, and miss the bytes that were put back.
      if (head.toString("latin1", 0, 3) === "PRI")
        grpc.injectConnection(Duplex.from({ readable: socket, writable: socket }).on("error", () => {}));
      else rest.emit("connection", socket);
      socket.resume();
    });
  });
  const port = await listenOnLoopback(server);
  onTestFinished(() => {
    streams.server.forceShutdown();
    server.close();
    for (const socket of sockets) socket.destroy();
  });

  const endpoint = `http://127.0.0.1:${port}`;
  return {
    /** What a sink needs to reach it. */
    account: { project, endpoint, auth: "none" },
    faults,
    store,
    jobs,
    streams,
    /** The rows of `dataset.table`. */
    rows: (name: string) => store.tables.get(name)?.rows ?? [],
  };
}

import { createSocket } from "node:dgram";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { createServer as createSecureServer } from "node:tls";
import type { ForwardSourceSpec } from "../../../compiler/spec/types.generated.ts";
import type { Receiver, Serve } from "../push/port.ts";
import { Budget } from "./budget.ts";
import { Collector } from "./collector.ts";
import { Connection, type Job, type Listener } from "./connection.ts";

/** In each period a warning is given once, and only so many are given in all. */
const WARNINGS = { periodMs: 60_000, most: 20 };

export const serveForward: Serve<ForwardSourceSpec> = (receivers, tls) => {
  const jobs = new WeakMap<Receiver<ForwardSourceSpec>, Job>();
  const warned = new Set<string>();

  function jobOf(receiver: Receiver<ForwardSourceSpec>): Job {
    const job = jobs.get(receiver) ?? { ...receiver, collector: new Collector(receiver.inbox, receiver.position) };
    jobs.set(receiver, job);
    return job;
  }

  function warn(message: string): void {
    if (warned.has(message) || warned.size >= WARNINGS.most) return;
    warned.add(message);
    setTimeout(() => warned.delete(message), WARNINGS.periodMs).unref();
    receivers().then(
      ([first]) => first.warn(message),
      () => {},
    );
  }

  const listener: Listener = { jobs: async () => (await receivers()).map(jobOf), budget: new Budget(), warn };
  const accept = (socket: Socket): void => void new Connection(socket, listener).serve();
  // A sender may close its side, and still wait for acknowledgements.
  const options = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
  const server: Server = tls ? createSecureServer({ ...tls, ...options }, accept) : createServer(options, accept);
  server.on("tlsClientError", (_, socket: Socket) => socket.destroy());
  return server.once("listening", () => answerHeartbeats(server, warn));
};

/** Fluentd may probe a server by UDP, and sends it nothing while that goes unanswered. */
function answerHeartbeats(server: Server, warn: (message: string) => void): void {
  const { address, family, port } = server.address() as AddressInfo;
  const socket = createSocket(family === "IPv6" ? "udp6" : "udp4").unref();
  socket.on("message", (probe, sender) => {
    if (probe.length === 1 && sender.port > 0) socket.send("\0", sender.port, sender.address, () => {});
  });
  socket.on("error", (error) => warn(`cannot answer heartbeats by UDP: ${error.message}`));
  socket.bind(port, address);
  server.once("close", () => socket.close());
}

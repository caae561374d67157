import { once } from "node:events";
import type { AddressInfo, Server, Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { TlsOptions } from "node:tls";
import { showAddress, type Address } from "../../../kernel/address.ts";
import { codeOf, messageOf, UserError } from "../../../kernel/errors.ts";
import type { Json } from "../../../kernel/types.ts";
import { Unavailable, type Inbox } from "./inbox.ts";

const ATTACH_WAIT_MS = 5000;

/** One job behind a port. */
export interface Receiver<Options> {
  readonly options: Options;
  /** Closed once the job has stopped. It stays listed, so that input meant for it is refused and not lost. */
  readonly inbox: Inbox;
  /** The last committed progress. */
  readonly position: ReadonlyMap<string, Json>;
  matches(tag: string): boolean;
  warn(message: string): void;
}

/** Gives the jobs behind a port, once all have started. Rejects with `Unavailable` if one has not. */
export type Receivers<Options> = () => Promise<Receiver<Options>[]>;

/** Makes a server that is not yet listening. */
export type Serve<Options> = (receivers: Receivers<Options>, tls: TlsOptions | undefined) => Server;

/** A listening socket that several jobs may share. */
export class Port<Options> {
  /** The address that was bound. */
  readonly listening: Promise<Address>;
  private readonly server: Server;
  private readonly sockets = new Set<Socket>();
  private readonly receivers = new Map<string, Receiver<Options>>();
  private readonly present = new Set<string>();
  private readonly expected: readonly string[];

  /** `expected` names the jobs that must be attached before any input is taken. */
  constructor(address: Address, expected: readonly string[], serve: Serve<Options>, tls: TlsOptions | undefined) {
    this.expected = expected;
    this.server = serve(() => this.allReceivers(), tls).setMaxListeners(0);
    this.server.on("connection", (socket) => {
      this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    });
    this.listening = this.listen(address);
  }

  attach(job: string, receiver: Receiver<Options>): void {
    this.receivers.set(job, receiver);
    this.present.add(job);
    if (this.missing().length === 0) this.server.emit("attached");
  }

  /** Returns whether that was the last job. */
  detach(job: string): boolean {
    this.present.delete(job);
    return this.present.size === 0;
  }

  async close(): Promise<void> {
    this.server.close();
    // Lets the last acknowledgements reach their sockets.
    await nextTurn();
    for (const socket of this.sockets) socket.destroy();
  }

  private missing(): string[] {
    return this.expected.filter((job) => !this.receivers.has(job));
  }

  private async allReceivers(): Promise<Receiver<Options>[]> {
    if (this.missing().length > 0) {
      await once(this.server, "attached", { signal: AbortSignal.timeout(ATTACH_WAIT_MS) }).catch(() => {
        throw new Unavailable("a job on this port has not started");
      });
    }
    return [...this.receivers.values()];
  }

  private async listen(address: Address): Promise<Address> {
    try {
      await once(this.server.listen(address.port, address.host), "listening");
    } catch (error) {
      const reason = codeOf(error) === "EADDRINUSE" ? "the address is in use" : messageOf(error);
      throw new UserError(`cannot listen on ${showAddress(address)}: ${reason}`);
    }
    this.server.on("error", (error) => {
      for (const receiver of this.receivers.values()) receiver.warn(`cannot accept a connection: ${error.message}`);
    });
    return { host: address.host, port: (this.server.address() as AddressInfo).port };
  }
}

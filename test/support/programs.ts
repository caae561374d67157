import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";

/** Looks in `folders`, in Debian's folders and on PATH. */
export function program(name: string, folders: string[] = []): string {
  const all = [...folders, "/usr/sbin", "/usr/bin", ...(process.env.PATH ?? "").split(delimiter)];
  const path = all.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${name} is not installed`);
  return path;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

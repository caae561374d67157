import { isFixed } from "../checker/options.ts";
import type { Site } from "../checker/site.ts";
import { quote } from "../diagnostics/near.ts";

/** `guard` is the option that lets the source listen beyond loopback. */
export function checkListen(listen: string, site: Site, guard: string): void {
  if (!isFixed(listen)) return;
  const [, host, port] = /^(?:(\[[\da-f:.]+\]|[\w.-]+)?:)?(\d{1,5})$/i.exec(listen) ?? [];
  if (port === undefined || Number(port) > 65535) {
    return site.at("listen").report("invalid-value", `${quote(listen)} is not an address`, "write HOST:PORT or PORT");
  }
  const isLoopback = host === undefined || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);
  if (isLoopback || site.at(guard).node || site.at(guard).excused) return;
  const message = `anyone who can reach ${quote(listen)} could add rows`;
  site.at("listen").report("open-listener", message, `add "${guard}: $<env.NAME>", or listen on 127.0.0.1`);
}

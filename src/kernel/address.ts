import { EXIT, UserError } from "./errors.ts";

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** `HOST:PORT` or `[IPV6]:PORT`. A port alone is on loopback. */
export function parseAddress(text: string): Address {
  const match = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text);
  if (match && Number(match[3]) <= 0xffff) return { host: match[1] || match[2] || "127.0.0.1", port: Number(match[3]) };
  const hint = "write HOST:PORT, such as 127.0.0.1:9880";
  throw new UserError(`${JSON.stringify(text)} is not an address: ${hint}`, EXIT.checkFailed);
}

export function showAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

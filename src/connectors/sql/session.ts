import { retry } from "../../base/retry.ts";
import { isLoopback } from "../../kernel/address.ts";
import { codeOf, EXIT, messageOf, UserError } from "../../kernel/errors.ts";
import type { SqlSourceSpec } from "../../plan/options.generated.ts";
import type { SourceContext } from "../common/source.ts";
import { loadTls } from "../common/tls-files.ts";
import type { Access, Connection, Dialect } from "./database.ts";

/** A query with no index to use may sort a whole table before its first row. */
const QUERY_DEADLINE_MS = 15 * 60_000;

const DIALECTS: Record<string, (() => Promise<{ dialect: Dialect }>) | undefined> = {
  "mysql:": () => import("./mysql.ts"),
  "mariadb:": () => import("./mysql.ts"),
  "postgres:": () => import("./postgres.ts"),
  "postgresql:": () => import("./postgres.ts"),
};

/** A database whose connection is made again whenever it is lost. */
export interface Session {
  readonly dialect: Dialect;
  /** `work` may be called several times. */
  run<T>(work: (connection: Connection) => Promise<T>): Promise<T>;
  /** Gives up the connection until the next work. */
  disconnect(): void;
  close(): void;
}

export async function openSession(context: SourceContext<SqlSourceSpec>): Promise<Session> {
  const url = URL.parse(context.options.url);
  const load = url && DIALECTS[url.protocol];
  if (!load) {
    const form =
      "mysql://USER:PASSWORD@HOST/DATABASE or postgres://…, with any #, / or ? in the password percent-encoded";
    throw new UserError(`the sql source's \`url\` must look like ${form}`, EXIT.checkFailed);
  }
  const { dialect } = await load();
  const tls = tlsFor(url, context);
  const access = { tls, trustsServerKey: context.options.allow_public_key_retrieval ?? isLocal(url) };
  const policy = { ...context.policy, deadlineMs: QUERY_DEADLINE_MS };
  let connection: Connection | undefined;
  let troubled = false;
  const closing = new AbortController();
  const signal = AbortSignal.any([context.signal, closing.signal]);

  function disconnect(): void {
    connection?.close();
    connection = undefined;
  }

  function describeFault(error: unknown): string {
    const reason = dialect.explain?.(error) ?? (messageOf(error) || codeOf(error));
    const advice = `see \`tls\`: it takes a \`ca_file\`${dialect.certificateAdvice ?? ""}, or false`;
    const hint = tls && /ssl|secure|certificate/i.test(`${reason}`) ? ` (${advice})` : "";
    return `cannot read from ${url?.host}${url?.pathname}: ${reason}${hint}`;
  }

  function onRetry(error: unknown): void {
    disconnect();
    troubled = true;
    context.reportTrouble(describeFault(error));
  }

  const run = async <T>(work: (connection: Connection) => Promise<T>): Promise<T> => {
    const attempt = async (deadline: AbortSignal): Promise<T> => {
      deadline.addEventListener("abort", disconnect);
      return work((connection ??= await dialect.connect(url, access, deadline)));
    };
    try {
      const result = await retry(attempt, { policy, signal, isPassing: dialect.isPassing, onRetry });
      if (troubled) context.reportTrouble(null);
      troubled = false;
      return result;
    } catch (error) {
      throw error instanceof UserError ? error : new UserError(describeFault(error), EXIT.unfinished, { cause: error });
    }
  };

  function close(): void {
    closing.abort();
    disconnect();
  }

  return { dialect, run, disconnect, close };
}

function tlsFor(url: URL, { options, folder }: SourceContext<SqlSourceSpec>): Access["tls"] {
  if (typeof options.tls === "object") return loadTls(options.tls, folder);
  if (options.tls !== undefined) return options.tls && {};
  if (url.protocol.startsWith("postgres") && url.searchParams.has("sslmode")) return undefined;
  return isLocal(url) ? false : {};
}

function isLocal({ protocol, searchParams, hostname }: URL): boolean {
  const host = searchParams.get(protocol.startsWith("postgres") ? "host" : "socket") ?? hostname;
  return /^(\/|%2f|$)/i.test(host) || isLoopback(host);
}

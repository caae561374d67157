import { createHash, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { unescape } from "node:querystring";
import type { HttpSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { messageOf } from "../../../kernel/errors.ts";
import { parseSize } from "../../../kernel/units.ts";
import { Unavailable } from "../push/inbox.ts";
import type { Receiver, Serve } from "../push/port.ts";
import { readBody } from "./body.ts";
import { itemsOf } from "./records.ts";
import { Refusal } from "./refusal.ts";

/** How much the unanswered requests of one port may hold in memory. */
const HELD_BYTES = 32 << 20;
/** Longer than senders keep an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 120_000;

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": 'Bearer, Basic realm="rowcast"' },
  405: { allow: "POST, PUT" },
  503: { "retry-after": "1" },
};

export const serveHttp: Serve<HttpSourceSpec> = (receivers, tls) => {
  let heldByAll = 0;

  async function take(request: IncomingMessage): Promise<void> {
    if (request.method !== "POST" && request.method !== "PUT") throw new Refusal(405, "send records by POST");
    const tag = tagOf(request);
    const jobs = jobsFor(request, tag, await receivers());
    const limit = Math.min(...jobs.map((job) => parseSize(job.options.max_body)));
    let held = 0;
    try {
      const body = await readBody(request, limit, (bytes) => {
        held += bytes;
        heldByAll += bytes;
        if (heldByAll > Math.max(HELD_BYTES, limit)) throw new Refusal(503, "too much input is waiting for the disk");
      });
      const items = itemsOf(body, request.headers["content-type"], tag, limit);
      // Checked for all jobs first, since a retry would repeat the rows in a job that had taken them.
      if (jobs.some((job) => job.inbox.closed)) throw new Refusal(503, "the job is stopping");
      if (jobs.some((job) => job.inbox.full)) throw new Refusal(503, "the job is behind");
      await Promise.all(jobs.map((job) => job.inbox.store(items)));
    } finally {
      heldByAll -= held;
    }
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    take(request).then(
      () => response.end(),
      (error: unknown) => {
        const status = error instanceof Refusal ? error.status : error instanceof Unavailable ? 503 : 500;
        // Many clients read no answer until they have sent everything.
        request.unpipe().resume();
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...HEADERS[status] });
        response.end(`${messageOf(error)}\n`);
      },
    );
  }

  const server = tls ? createSecureServer(tls, handle) : createServer(handle);
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  return server;
};

/** `/app/access` and `/app.access` both give `app.access`. */
function tagOf(request: IncomingMessage): string {
  const [path] = (request.url ?? "").split("?", 1);
  return unescape(path).split("/").filter(Boolean).join(".");
}

function jobsFor(request: IncomingMessage, tag: string, all: Receiver<HttpSourceSpec>[]): Receiver<HttpSourceSpec>[] {
  const token = tokenOf(request);
  const allowed = all.filter(({ options }) =>
    // Any web page can make a browser post to loopback. Browsers always name the page's origin.
    options.token === undefined ? request.headers.origin === undefined : sameSecret(token, options.token),
  );
  const jobs = allowed.filter((job) => job.matches(tag));
  if (jobs.length > 0) return jobs;
  const refusing = allowed.length === 0 ? all : all.filter((job) => job.matches(tag));
  if (refusing.length === 0) throw new Refusal(404, "no job's `match` takes the tag that this path gives");
  if (refusing.some((job) => job.options.token !== undefined)) throw new Refusal(401, "the token is missing or wrong");
  throw new Refusal(403, "a job with no `token` takes no requests from web pages");
}

/** A bearer token, or the password of Basic authentication. */
function tokenOf(request: IncomingMessage): string {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(.*)$/i.exec(request.headers.authorization ?? "") ?? [];
  if (scheme.toLowerCase() !== "basic") return Buffer.from(value, "latin1").toString();
  const credentials = Buffer.from(value, "base64").toString();
  return credentials.slice(credentials.indexOf(":") + 1);
}

function sameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

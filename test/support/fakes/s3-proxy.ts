import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "../ports.ts";
import { Faults } from "./faults.ts";

function operationOf({ method, url }) {
  const query = new URL(url, "http://s3").searchParams;
  if (method === "GET") return query.has("list-type") ? "list" : "get";
  if (method === "PUT") return query.has("partNumber") ? "part" : "put";
  if (method === "POST") return query.has("uploads") ? "create" : "complete";
  return method.toLowerCase();
}

/** Stands before a real S3 server and deals faults. It also knows `half-reply`, and `garble` for a request's body. */
export async function startS3Proxy(upstream: string) {
  const faults = new Faults();
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const fault = faults.next(operationOf(request));
    if (fault === "unavailable") return response.writeHead(503).end("<Error><Code>SlowDown</Code></Error>");
    if (fault === "garble") body[0] ^= 1;
    const { method, headers, url } = request;
    const work = async () => {
      const [answer] = await once(send(upstream + url, { method, headers, agent: false }).end(body), "response");
      return { answer, bytes: await buffer(answer) };
    };
    const isDoneFirst = !["hang", "reset", "crash"].includes(fault);
    const result = isDoneFirst && (await work());
    faults.serve(fault, {
      work: () => result,
      cut: () => response.destroy(),
      reply({ answer, bytes }) {
        response.writeHead(answer.statusCode, answer.headers);
        if (fault === "half-reply") response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy());
        else response.end(bytes);
      },
    });
  });
  const port = await listenOnLoopback(server);
  onTestFinished(() => void server.close().closeAllConnections());
  return { endpoint: `http://127.0.0.1:${port}`, faults };
}

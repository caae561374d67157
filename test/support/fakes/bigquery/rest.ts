// The REST routes, under /bigquery/v2/projects/{project}/.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Faults } from "../faults.ts";
import type { Jobs } from "./jobs.ts";
import { ApiError, invalid, type Store } from "./store.ts";

const REFUSALS = {
  unavailable: new ApiError(503, "backendError", "The service is unavailable"),
  throttled: new ApiError(403, "rateLimitExceeded", "Exceeded rate limits"),
  denied: new ApiError(403, "accessDenied", "Access Denied: Permission bigquery.tables.updateData denied"),
};
/** Faults of `jobs.insert` that fail the job after it is accepted. */
const JOB_FAILURES = { "job-fails": "backendError", "job-invalid": "invalid", "job-denied": "accessDenied" };

function multipart(contentType: string, body: Buffer) {
  const boundary = /^multipart\/related; boundary=(.+)$/.exec(contentType)?.[1];
  const parts = `\r\n${body.toString("latin1")}`.split(`\r\n--${boundary}`);
  if (parts.length !== 4 || !parts[3].startsWith("--")) throw invalid("Malformed multipart body");
  return parts.slice(1, 3).map((part) => Buffer.from(part.slice(part.indexOf("\r\n\r\n") + 4), "latin1"));
}

export function restServer(store: Store, jobs: Jobs, faults: Faults) {
  const insertJob = ({ request, url, body, fault }) => {
    const upload = url.pathname.startsWith("/upload/");
    if (upload && url.searchParams.get("uploadType") !== "multipart") throw invalid("Unknown upload type");
    const [job, media] = upload ? multipart(request.headers["content-type"], body) : [body];
    return jobs.insert(JSON.parse(job), media, JOB_FAILURES[fault]);
  };
  const routes: [string, RegExp, (call, ...names: string[]) => unknown][] = [
    ["datasets.get", /^GET datasets\/([^/]+)$/, (_, dataset) => ({ location: store.locationOf(dataset) })],
    ["tables.get", /^GET datasets\/([^/]+)\/tables\/([^/]+)$/, (_, ...name) => store.get(name.join(".")).metadata],
    [
      "tables.list",
      /^GET datasets\/([^/]+)\/tables$/,
      ({ url }, dataset) => {
        store.locationOf(dataset);
        const all = [...store.tables].filter(([name]) => name.startsWith(`${dataset}.`));
        const start = Number(url.searchParams.get("pageToken"));
        const page = all
          .slice(start, start + 2)
          .map(([, { metadata }]) => ({ tableReference: metadata.tableReference }));
        return {
          ...(page.length > 0 && { tables: page }),
          ...(start + 2 < all.length && { nextPageToken: `${start + 2}` }),
        };
      },
    ],
    [
      "tables.insert",
      /^POST datasets\/([^/]+)\/tables$/,
      ({ body }, dataset) => store.create(`${dataset}.${JSON.parse(body).tableReference.tableId}`, JSON.parse(body)),
    ],
    [
      "tables.patch",
      /^PATCH datasets\/([^/]+)\/tables\/([^/]+)$/,
      ({ request, body }, ...name) => store.patch(name.join("."), JSON.parse(body), request.headers["if-match"]),
    ],
    ["jobs.insert", /^POST jobs$/, insertJob],
    ["jobs.get", /^GET jobs\/([^/]+)$/, ({ url }, id) => jobs.get(id, url.searchParams.get("location") ?? undefined)],
    [
      "jobs.getQueryResults",
      /^GET queries\/([^/]+)$/,
      ({ url }, id) => {
        if (url.searchParams.get("formatOptions.useInt64Timestamp") !== "true")
          throw invalid("Timestamps would be rounded");
        // The rows are those that `onQuery` returned, as lists of cells.
        const { rows } = jobs.get(id, url.searchParams.get("location") ?? undefined);
        const start = Number(url.searchParams.get("pageToken"));
        const page = rows.slice(start, start + 2).map((cells) => ({ f: cells.map((v) => ({ v })) }));
        return {
          jobComplete: true,
          totalRows: String(rows.length),
          ...(page.length > 0 && { rows: page }),
          ...(start + 2 < rows.length && { pageToken: `${start + 2}` }),
        };
      },
    ],
  ];

  return createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const url = new URL(request.url, "http://127.0.0.1");
    const path = url.pathname.replace(new RegExp(`^(/upload)?/bigquery/v2/projects/${store.project}/`), "");
    const target = `${request.method} ${path}`;
    const [operation = "unknown", pattern, handle] = routes.find((route) => route[1].test(target)) ?? [];
    const fault = faults.next(operation);
    faults.serve(fault, {
      work: () => {
        try {
          if (fault in REFUSALS) throw REFUSALS[fault];
          if (!handle) throw new ApiError(404, "notFound", `No such route: ${target}`);
          const names = pattern.exec(target).slice(1).map(decodeURIComponent);
          return { status: 200, json: handle({ request, url, body, fault }, ...names) };
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          const { status, reason, message } = error;
          return {
            status,
            json: { error: { code: status, message, errors: [{ domain: "global", reason, message }] } },
          };
        }
      },
      reply: ({ status, json }) =>
        fault === "gateway"
          ? response.writeHead(502, { "content-type": "text/html" }).end("<h1>Bad Gateway</h1>")
          : response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json)),
      cut: () => request.socket.destroy(),
    });
  });
}

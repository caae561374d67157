import { parentPort } from "node:worker_threads";
import { codeOf, UserError } from "../kernel/errors.ts";
import { holdLookups } from "../kernel/lookups/file.ts";
import { heap } from "../kernel/memory/heap.ts";
import type { Processor } from "./pipeline/processor.ts";
import { createProcessor } from "./pipeline/processor.ts";
import type { Reply, Request } from "./pipeline/thread.ts";

const processors = new Map<number, Processor>();

async function serve(request: Request): Promise<unknown> {
  switch (request.kind) {
    case "open":
      holdLookups(request.setup.lookups);
      processors.set(request.job, await createProcessor(request.setup));
      return heap.buffer;
    case "process": {
      const { job, context, size, at, buffer } = request;
      const bytes = at === undefined ? buffer.subarray(0, size) : heap.subarray(at, at + size);
      return processors.get(job)?.process({ bytes, context }, buffer);
    }
    case "ask":
      return processors.get(request.job)?.answer(request.aggregate, request.question);
    case "lookups":
      return holdLookups(request.data);
    case "encode":
      return (await import("./state/spooled-rows.ts")).runEncodeTask(request.task);
    case "close":
      return processors.delete(request.job);
  }
}

function reply(message: Reply): void {
  parentPort?.postMessage(message);
}

let previous = Promise.resolve();
parentPort?.on("message", (request: Request) => {
  previous = previous
    .then(async () => reply({ value: await serve(request) }))
    .catch((error: unknown) =>
      reply({ failure: { error, status: error instanceof UserError ? error.status : undefined, code: codeOf(error) } }),
    );
});

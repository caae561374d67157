import type { JobMetadata as Job } from "@google-cloud/bigquery";
import { poll } from "../warehouse/poll.ts";
import { allowStatus, type RestClient, RestError, type RestRequest } from "./rest.ts";

export type { Job };

export interface JobReference {
  readonly jobId: string;
  /** Asked about in any other location, a job seems never to have been submitted. */
  readonly location: string | undefined;
}

export async function datasetLocation(
  rest: RestClient,
  dataset: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const request = { what: `reading dataset ${dataset}`, path: `datasets/${encodeURIComponent(dataset)}` };
  return (await rest.call<{ location?: string }>(request, signal)).location;
}

/** An id that is taken is no failure: an earlier request for the same job got through. */
export function submitJob(
  rest: RestClient,
  reference: JobReference,
  { configuration, what, media }: Pick<Job, "configuration"> & Pick<RestRequest, "what" | "media">,
  signal: AbortSignal,
): Promise<Job | undefined> {
  const data = { jobReference: { projectId: rest.project, ...reference }, configuration };
  return rest.call<Job>({ what, method: "POST", path: "jobs", data, media }, signal).catch(allowStatus(409));
}

export function getJob(rest: RestClient, { jobId, location }: JobReference, signal: AbortSignal): Promise<Job> {
  const path = `jobs/${encodeURIComponent(jobId)}`;
  return rest.call<Job>({ what: `asking about job ${jobId}`, path, params: { location } }, signal);
}

/** Resolves once the job is done, which is not to say that it worked: see `failureOf`. */
export function waitForJob(rest: RestClient, reference: JobReference, signal: AbortSignal): Promise<Job> {
  return poll(async () => {
    const job = await getJob(rest, reference, signal);
    return job.status?.state === "DONE" ? job : undefined;
  }, signal);
}

export function failureOf(job: Job, what: string): RestError | undefined {
  const result = job.status?.errorResult;
  return result && new RestError(what, result);
}

// The fake's datasets and tables, and the rules that the service has for them.
import { rateLimit } from "../faults.ts";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export const invalid = (message: string) => new ApiError(400, "invalid", message);

const ALIASES = { INT64: "INTEGER", FLOAT64: "FLOAT", BOOL: "BOOLEAN", STRUCT: "RECORD" };
const CLUSTERABLE = "STRING INTEGER BOOLEAN NUMERIC BIGNUMERIC DATE DATETIME TIMESTAMP GEOGRAPHY".split(" ");
const TYPES = [...CLUSTERABLE, "FLOAT", "BYTES", "TIME", "JSON", "RECORD"];

export const fieldNamed = (fields, name: string) =>
  fields.find((field) => field.name.toLowerCase() === name.toLowerCase());

/** Checks fields, and spells them as the service answers: no aliases, and no mode where it is NULLABLE. */
export function checkedFields(fields) {
  if (!fields?.length) throw invalid("Schema has no fields");
  return fields.map((field) => {
    const { mode = "NULLABLE", ...rest } = field;
    const type = ALIASES[field.type.toUpperCase()] ?? field.type.toUpperCase();
    if (!/^[A-Za-z_]\w{0,299}$/.test(field.name) || /^_(TABLE_|FILE_|PARTITION)/i.test(field.name)) {
      throw invalid(`Invalid field name "${field.name}"`);
    }
    if (fieldNamed(fields, field.name) !== field) throw invalid(`Field ${field.name} already exists in schema`);
    if (!TYPES.includes(type)) throw invalid(`Invalid value for type: ${field.type}`);
    if (!["NULLABLE", "REQUIRED", "REPEATED"].includes(mode)) throw invalid(`Invalid value for mode: ${mode}`);
    if (field.description?.length > 1024) throw invalid(`The description of ${field.name} is too long`);
    return {
      ...rest,
      type,
      ...(mode !== "NULLABLE" && { mode }),
      ...(type === "RECORD" && { fields: checkedFields(field.fields) }),
    };
  });
}

function checkLayout({ timePartitioning, clustering }, fields) {
  if (timePartitioning && !["HOUR", "DAY", "MONTH", "YEAR"].includes(timePartitioning.type)) {
    throw invalid(`Invalid partitioning type ${timePartitioning.type}`);
  }
  const usable = (name, types) => types.includes(fieldNamed(fields, name)?.type);
  if (timePartitioning?.field && !usable(timePartitioning.field, ["TIMESTAMP", "DATETIME", "DATE"])) {
    throw invalid(`Cannot partition by ${timePartitioning.field}`);
  }
  if (clustering && (clustering.fields.length > 4 || !clustering.fields.every((name) => usable(name, CLUSTERABLE)))) {
    throw invalid(`Cannot cluster by ${clustering.fields}`);
  }
}

function checkChange(before, after) {
  const mismatch = (text) => invalid(`Provided Schema does not match Table. ${text}`);
  for (const old of before) {
    const now = fieldNamed(after, old.name);
    if (!now) throw mismatch(`Field ${old.name} is missing in new schema`);
    if (now.type !== old.type) throw mismatch(`Field ${old.name} has changed type`);
    if (now.mode !== old.mode && (old.mode !== "REQUIRED" || now.mode))
      throw mismatch(`Field ${old.name} has changed mode`);
    if (old.fields) checkChange(old.fields, now.fields);
  }
  for (const field of after) {
    if (field.mode === "REQUIRED" && !fieldNamed(before, field.name)) throw mismatch("Cannot add required fields");
  }
}

export class Store {
  /** Each dataset's location. */
  readonly datasets = new Map([
    ["logs", "asia-northeast1"],
    ["twitter", "US"],
  ]);
  /** By `dataset.table`. `streamed` holds the fields that streaming knows of, until `lag` requests have been refused. */
  readonly tables = new Map();
  /** How many streaming requests still see a table as it was before each create or patch. */
  lag = 0;
  /** Turned off where a client that is killed again and again cannot know what it has used. */
  enforcesRates = true;
  /** Requests that went past a rate limit. */
  overLimit = 0;
  #updates = rateLimit(10_000);
  #version = 0;

  constructor(readonly project: string) {}

  locationOf(dataset: string) {
    const location = this.datasets.get(dataset);
    if (!location) throw new ApiError(404, "notFound", `Not found: Dataset ${this.project}:${dataset}`);
    return location;
  }

  get(name: string) {
    const table = this.tables.get(name);
    if (!table) throw new ApiError(404, "notFound", `Not found: Table ${this.project}:${name}`);
    return table;
  }

  countUpdate(name: string, metadata) {
    if (!this.enforcesRates || this.#updates(name, metadata.timePartitioning ? 50 : 5)) return;
    this.overLimit++;
    throw new ApiError(403, "rateLimitExceeded", "Exceeded rate limits: too many table update operations");
  }

  create(name: string, body) {
    const [, datasetId, tableId] = /^([^.]*)\.(.*)$/s.exec(name);
    const location = this.locationOf(datasetId);
    if (!/^[\p{L}\p{M}\p{N}\p{Pc}\p{Pd}\p{Zs}]+$/u.test(tableId) || Buffer.byteLength(tableId) > 1024) {
      throw invalid(`Invalid table ID "${tableId}"`);
    }
    if (this.tables.has(name)) throw new ApiError(409, "duplicate", `Already Exists: Table ${this.project}:${name}`);
    const fields = checkedFields(body.schema?.fields);
    checkLayout(body, fields);
    this.countUpdate(name, body);
    const tableReference = { projectId: this.project, datasetId, tableId };
    const metadata = {
      type: "TABLE",
      ...body,
      tableReference,
      location,
      schema: { fields },
      etag: `e${++this.#version}`,
    };
    this.tables.set(name, { metadata, rows: [], streamed: undefined, lag: this.lag });
    return metadata;
  }

  patch(name: string, body, etag?: string) {
    const table = this.get(name);
    const { metadata } = table;
    if (etag && etag !== metadata.etag) throw new ApiError(412, "conditionNotMet", "Precondition check failed");
    const fields = body.schema ? checkedFields(body.schema.fields) : metadata.schema.fields;
    checkChange(metadata.schema.fields, fields);
    const partitioning = ({ timePartitioning }) => `${timePartitioning?.type} ${timePartitioning?.field}`;
    if (body.timePartitioning && partitioning(body) !== partitioning(metadata))
      throw invalid("Cannot change partitioning");
    checkLayout(body, fields);
    this.countUpdate(name, metadata);
    Object.assign(table, { streamed: metadata.schema.fields, lag: this.lag });
    return (table.metadata = { ...metadata, ...body, schema: { fields }, etag: `e${++this.#version}` });
  }
}

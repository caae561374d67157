// The batch Tunnel: upload sessions, blocks and commits.
import { inflateSync } from "node:zlib";
import { type Api, OdpsError } from "./api.ts";
import { BadBlock, readBlock } from "./block.ts";

export class Tunnel {
  readonly sessions = new Map();
  maxFieldSize = 8 << 20;
  /** What the documentation leaves open, so that tests can try both. */
  createsPartitions = true;
  repeatsCommit = false;
  #opened = 0;

  constructor(readonly api: Api) {}

  /** As after 24 hours: committed or not, every session is expired or forgotten. */
  expireAll(forget = false) {
    for (const session of this.sessions.values()) session.status = "expired";
    if (forget) this.sessions.clear();
  }

  create(name: string, query: URLSearchParams) {
    const table = this.api.table(name, "NoSuchTable");
    const partition = query.get("partition") ?? "";
    const levels =
      partition === "" ? [] : partition.split(",").map((level) => /^(\w+)=[\w :$#.!@-]{1,128}$/.exec(level));
    if (levels.map((level) => level?.[1].toLowerCase()).join() !== table.keys.map((key) => key.name).join()) {
      throw new OdpsError(400, partition ? "InvalidPartitionSpec" : "MissingPartitionSpec");
    }
    if (!table.partitions.has(partition)) {
      if (query.get("create_partition") !== "true" || !this.createsPartitions)
        throw new OdpsError(404, "NoSuchPartition");
      table.partitions.set(partition, []);
    }
    const id = `upload${++this.#opened}`;
    const overwrite = query.get("overwrite") === "true";
    const session = { id, table, columns: table.columns, partition, overwrite, status: "normal", blocks: new Map() };
    this.sessions.set(id, session);
    return this.#describe(session);
  }

  write(query: URLSearchParams, headers, body: Buffer, fault?: string) {
    const session = this.#session(query);
    const id = Number(query.get("blockid"));
    if (session.status !== "normal") throw new OdpsError(409, "StatusConflict");
    if (!(id >= 0 && id < 20_000)) throw new OdpsError(400, "InvalidBlockID");
    if (headers["transfer-encoding"] !== "chunked") throw new OdpsError(400, "InvalidArgument", "A block is chunked");
    if (fault === "corrupt") throw new OdpsError(400, "CorruptedDataStream");
    try {
      const rows = readBlock(headers["content-encoding"] === "deflate" ? inflateSync(body) : body, session.columns);
      if (fault !== "forget-block") session.blocks.set(id, rows);
    } catch (error) {
      throw error instanceof BadBlock ? new OdpsError(400, "MalformedDataStream", error.message) : error;
    }
  }

  status(query: URLSearchParams) {
    const session = this.#session(query);
    const answer = this.#describe(session);
    if (session.status === "committing") this.#publish(session);
    return answer;
  }

  commit(query: URLSearchParams, fault?: string) {
    const session = this.#session(query);
    if (session.status === "closed" && this.repeatsCommit) return this.#describe(session);
    if (session.status !== "normal") throw new OdpsError(409, "StatusConflict");
    if (fault === "table-modified" || session.columns !== session.table.columns) session.spoilt = true;
    if (session.spoilt) throw new OdpsError(409, "TableModified");
    if (fault === "slow-commit") session.status = "committing";
    else this.#publish(session);
    return this.#describe(session);
  }

  #publish(session) {
    const { table, partition, overwrite, blocks } = session;
    table.partitions.set(partition, (overwrite ? [] : table.partitions.get(partition)).concat(...blocks.values()));
    session.status = "closed";
  }

  #session(query: URLSearchParams) {
    const session = this.sessions.get(query.get("uploadid"));
    if (!session) throw new OdpsError(404, "NoSuchUpload", "The upload session was not found");
    if (session.partition !== (query.get("partition") ?? "")) throw new OdpsError(400, "InvalidPartitionSpec");
    return session;
  }

  #describe({ id, status, columns, table, blocks }) {
    const spelt = (list) =>
      list.map(({ name, type, nullable }) => ({ name, type: type.toUpperCase(), nullable: `${nullable}` }));
    return {
      UploadID: id,
      Status: status,
      Schema: { columns: spelt(columns), partitionKeys: spelt(table.keys) },
      MaxFieldSize: this.maxFieldSize,
      UploadedBlockList: [...blocks].map(([BlockID, rows]) => ({ BlockID, RecordCount: rows.length })),
    };
  }
}

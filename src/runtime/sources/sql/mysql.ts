import { once } from "node:events";
import { createConnection as openSocket } from "node:net";
import { unescape } from "node:querystring";
import mysql, { type FieldPacket } from "mysql2";
import { codeOf } from "../../../kernel/errors.ts";
import { CONNECT_TIMEOUT_MS, KEEP_ALIVE_MS, NETWORK_FAULTS } from "./database.ts";
import type { Column, Connection, Dialect, Kind } from "./database.ts";
import { isString, RowTap } from "./mysql-cells.ts";

const { Types } = mysql;
const BINARY_CHARSET = 63;
const READ_BYTES = 512 << 10;
const FLAGS = { notNull: 1, unsigned: 32, enumOrSet: 256 | 2048 };
/** Too many connections, shutdown, lock waits, deadlock, an interrupted query, a killed or idle connection. */
const PASSING_ERRORS = new Set([1040, 1047, 1053, 1203, 1205, 1213, 1226, 1317, 1927, 4031]);

// Each query must see the rows committed before it and no others, and a zero date must be comparable.
const SESSION = [
  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY",
  "SET autocommit = 1, time_zone = '+00:00', " +
    "sql_mode = REPLACE(REPLACE(REPLACE(@@sql_mode, 'TRADITIONAL', ''), 'NO_ZERO_IN_DATE', ''), 'NO_ZERO_DATE', '')",
];

const KINDS = new Map<number | undefined, Kind>([
  [Types.TINY, "integer"],
  [Types.SHORT, "integer"],
  [Types.INT24, "integer"],
  [Types.LONG, "integer"],
  [Types.LONGLONG, "integer"],
  [Types.YEAR, "integer"],
  [Types.NEWDECIMAL, "number"],
  [Types.FLOAT, "single"],
  [Types.DOUBLE, "number"],
  [Types.DATE, "date"],
  [Types.DATETIME, "datetime"],
  [Types.TIMESTAMP, "instant"],
  [Types.TIME, "text"],
  [Types.JSON, "json"],
]);

export const dialect: Dialect = {
  connect,
  quote,
  parameter: () => "?",
  comparesRows: false,
  isPassing(error) {
    const { errno, fatal } = error as { errno?: number; fatal?: boolean };
    const code = codeOf(error) ?? "";
    const lost = code === "PROTOCOL_CONNECTION_LOST" || (fatal === true && code === "");
    return lost || NETWORK_FAULTS.test(code) || PASSING_ERRORS.has(errno ?? 0);
  },
};

function quote(name: string): string {
  return mysql.escapeId(name, true);
}

async function connect(...[url, tls, signal]: Parameters<Dialect["connect"]>): Promise<Connection> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const path = url.searchParams.get("socket");
  // A new buffer for each read would have V8 collect its whole heap several times a second.
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const callback = (size: number): boolean => (tap.feed(buffer.subarray(0, size)), true);
  const address = path ? { path } : { host, port: Number(url.port || 3306) };
  const socket = openSocket({ ...address, onread: tls ? undefined : { buffer, callback } });
  socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS);
  // The driver does not pass an IP address on to TLS, which would then check the certificate against "localhost".
  Object.assign(socket, { _host: host });
  const client = mysql.createConnection({
    stream: socket,
    host,
    user: unescape(url.username),
    password: unescape(url.password),
    database: unescape(url.pathname.slice(1)),
    ssl: tls ? { ...tls, verifyIdentity: true } : undefined,
    flags: ["-LOCAL_FILES"],
    connectTimeout: CONNECT_TIMEOUT_MS,
    charset: "utf8mb4",
    rowsAsArray: true,
  });
  // A query that streams is not told when its connection is lost.
  let lost: Error | undefined;
  let failQuery: (error: Error) => void = () => {};
  client.on("error", (error: Error) => failQuery((lost ??= error)));

  const tap = new RowTap(client);
  const each: Connection["each"] = ({ sql, values }, onRow) =>
    new Promise((resolve, reject) => {
      if (lost) throw lost;
      failQuery = reject;
      tap.take(client.execute(sql, [...values]), onRow).then(resolve, reject);
    });
  const rows = async (sql: string): Promise<unknown[][]> => (await client.promise().execute(sql))[0] as unknown[][];
  const close = (): void => {
    client.end();
    socket.destroy(Object.assign(new Error("the connection was closed"), { code: "ECONNABORTED" }));
  };

  try {
    await once(client, "connect", { signal });
    for (const sql of SESSION) await client.promise().query(sql);
  } catch (error) {
    close();
    throw error;
  }
  return {
    each,
    rows,
    close,
    async columnsOf(relation) {
      const [, fields] = await client.promise().execute(`SELECT * FROM ${relation} LIMIT 0`);
      return fields.map(columnOf);
    },
    async primaryKeyOf(table) {
      const keyParts = await rows(`SHOW KEYS FROM ${table} WHERE Key_name = 'PRIMARY'`);
      return keyParts.map(([, , , , column]) => String(column));
    },
  };
}

function columnOf(field: FieldPacket & { extendedFormat?: string }): Column {
  const { name, columnType } = field;
  const flags = Number(field.flags);
  const sql = quote(name);
  const column = { name, nullable: !(flags & FLAGS.notNull) };
  if (columnType === Types.GEOMETRY) return { ...column, kind: "text", selection: `ST_AsText(${sql})` };
  if (columnType === Types.BIT) return { ...column, kind: "integer", selection: `CONCAT(CAST(${sql} AS UNSIGNED))` };

  const stringKind = field.characterSet === BINARY_CHARSET ? "bytes" : "text";
  const kind = field.extendedFormat === "json" ? "json" : (KINDS.get(columnType) ?? stringKind);
  // As text, a FLOAT would keep only six digits.
  if (kind === "single") return { ...column, kind, selection: `CONCAT(${sql} + 0e0)` };
  const selection = isString(field) ? sql : `CONCAT(${sql})`;
  if (kind === "json") return { ...column, kind, selection };
  // Compared with text, a number becomes a double, and loses digits.
  const integer = flags & FLAGS.unsigned ? "UNSIGNED" : "SIGNED";
  const decimal = columnType === Types.NEWDECIMAL && `DECIMAL(65, ${field.decimals})`;
  const cast = kind === "integer" ? integer : decimal;
  const order = {
    // An ENUM sorts by its number, but compares as text.
    sql: flags & FLAGS.enumOrSet ? `CONCAT(${sql})` : sql,
    operand: (parameter: string) => (cast ? `CAST(${parameter} AS ${cast})` : parameter),
  };
  return { ...column, kind, selection, order };
}

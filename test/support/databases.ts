import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mysql from "mysql2/promise";
import pg from "pg";
import { freePort } from "./ports.ts";
import { program } from "./programs.ts";

export type Engine = "mariadb" | "postgres";
export const ENGINES: Engine[] = ["mariadb", "postgres"];

export interface Client {
  query(sql: string): Promise<Record<string, unknown>[]>;
  end(): Promise<void>;
}

export interface Database {
  /** For the user `rowcast`, who has no password and may do anything in the database `test`. */
  url: string;
  connect(): Promise<Client>;
  /** Runs statements on a connection of their own, and gives the last one's rows. */
  query(...statements: string[]): Promise<Record<string, unknown>[]>;
  restart(): Promise<void>;
  /** Stops the server and removes its folder. */
  stop(): Promise<void>;
}

interface Setup {
  folder: string;
  port: number;
  tls?: { cert: string; key: string };
}

function serverProgram(name: string): string {
  const debian = "/usr/lib/postgresql";
  return program(name, existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, "bin")) : []);
}

// Neither server is meant to run as root.
const NOBODY = 65534;
const owner = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

const engines = {
  mariadb: {
    stopSignal: "SIGTERM",
    url: (port: number) => `mysql://rowcast@127.0.0.1:${port}/test`,
    prepare({ folder, port, tls }: Setup) {
      const common = ["--no-defaults", `--datadir=${folder}/data`, "--innodb-log-file-size=32M"];
      execFileSync(serverProgram("mariadb-install-db"), [...common, "--skip-test-db"], {
        ...owner,
        cwd: folder,
        stdio: "pipe",
      });
      const user = "CREATE USER IF NOT EXISTS rowcast;\nGRANT ALL ON *.* TO rowcast WITH GRANT OPTION;\n";
      writeFileSync(`${folder}/init.sql`, `CREATE DATABASE IF NOT EXISTS test CHARACTER SET utf8mb4;\n${user}`);
      const network = [`--port=${port}`, "--bind-address=127.0.0.1", `--socket=${folder}/socket`];
      const rest = [`--init-file=${folder}/init.sql`, "--innodb-flush-log-at-trx-commit=2"];
      const secure = tls ? [`--ssl-cert=${tls.cert}`, `--ssl-key=${tls.key}`] : [];
      return [serverProgram("mariadbd"), ...common, ...network, ...rest, ...secure];
    },
    async connect(url: string): Promise<Client> {
      const client = await mysql.createConnection(url);
      client.on("error", () => {});
      return { query: async (sql) => (await client.query(sql))[0] as never, end: async () => client.destroy() };
    },
  },
  postgres: {
    stopSignal: "SIGINT",
    url: (port: number) => `postgres://rowcast@127.0.0.1:${port}/test`,
    prepare({ folder, port, tls }: Setup) {
      const data = ["-D", `${folder}/data`];
      const options = { ...owner, cwd: folder, stdio: "pipe" } as const;
      execFileSync(
        serverProgram("initdb"),
        [...data, "-U", "rowcast", "-E", "UTF8", "--no-locale", "--no-sync"],
        options,
      );
      execFileSync(serverProgram("postgres"), ["--single", "-F", ...data, "postgres"], {
        ...options,
        input: "CREATE DATABASE test",
      });
      const rules = "host all rowcast 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
      writeFileSync(`${folder}/data/pg_hba.conf`, rules);
      const secure = tls ? ["--ssl=on", `--ssl-cert-file=${tls.cert}`, `--ssl-key-file=${tls.key}`] : [];
      return [serverProgram("postgres"), ...data, "-F", "-h", "127.0.0.1", "-p", String(port), "-k", folder, ...secure];
    },
    async connect(url: string): Promise<Client> {
      const client = new pg.Client(url).on("error", () => {});
      await client.connect();
      return { query: async (sql) => (await client.query(sql)).rows, end: () => client.end() };
    },
  },
} as const;

/** Starts a server of its own on a loopback port. With `tls`, PEM text, it offers TLS too. */
export async function startDatabase(engine: Engine, tls?: { cert: string; key: string }): Promise<Database> {
  const { prepare, connect, stopSignal } = engines[engine];
  const folder = mkdtempSync(join(tmpdir(), `rowcast-${engine}-`));
  const own = (path: string): string => {
    if (owner) chownSync(path, owner.uid, owner.gid);
    chmodSync(path, 0o700);
    return path;
  };
  const secretFile = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return own(join(folder, name));
  };
  const port = await freePort();
  const url = engines[engine].url(port);
  const files = tls && { cert: secretFile("cert.pem", tls.cert), key: secretFile("key.pem", tls.key) };
  const [command, ...args] = prepare({ folder: own(folder), port, tls: files });
  let server: ChildProcess;

  async function query(...statements: string[]): Promise<Record<string, unknown>[]> {
    const client = await connect(url);
    try {
      let rows: Record<string, unknown>[] = [];
      for (const sql of statements) rows = await client.query(sql);
      return rows;
    } finally {
      await client.end();
    }
  }

  async function start(): Promise<void> {
    let log = "";
    server = spawn(command, args, { ...owner, cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
    server.stderr?.on("data", (text) => (log = (log + text).slice(-4000)));
    while (!(await query("SELECT 1").catch(() => false))) {
      if (server.exitCode !== null) throw new Error(`${engine} did not start:\n${log}`);
      await sleep(50);
    }
  }

  async function halt(): Promise<void> {
    if (server.kill(stopSignal)) await once(server, "exit");
  }

  await start();
  return {
    url,
    query,
    connect: () => connect(url),
    restart: () => halt().then(start),
    stop: () => halt().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}

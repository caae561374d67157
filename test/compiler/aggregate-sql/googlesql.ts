// Google's reference implementation of GoogleSQL (ZetaSQL), as a server on loopback.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { ZetaSQLClient } from "@fivetrandevelopers/zetasql";
import { freePort } from "../../support/ports.ts";

const suffix = (process.arch.startsWith("arm") ? "_arm" : "") + (process.platform === "darwin" ? "" : ".so");
const program = createRequire(import.meta.url).resolve(
  `@fivetrandevelopers/zetasql/lib/zetasql/remote_server${suffix}`,
);

function decimal(littleEndian: Buffer, scale: number) {
  const digits = BigInt(`0x${Buffer.from(littleEndian).reverse().toString("hex")}`);
  return `${BigInt.asIntN(8 * littleEndian.length, digits)}e-${scale}`;
}

/** Each type as BigQuery's REST API gives it. */
const SPELLINGS = {
  numericValue: (bytes) => decimal(bytes, 9),
  bignumericValue: (bytes) => decimal(bytes, 38),
  dateValue: (days) => new Date(days * 86_400_000).toISOString().slice(0, 10),
  timestampValue: ({ seconds, nanos }) => String(BigInt(String(seconds)) * 1_000_000n + BigInt(nanos / 1000)),
};

export async function startGoogleSql() {
  const port = await freePort();
  const server = spawn(program, ["127.0.0.1", String(port)], { stdio: "ignore" });
  ZetaSQLClient.init(port);
  const client = ZetaSQLClient.getInstance();
  await client.testConnection();
  const languageOptions = {
    ...(await client.getLanguageOptions({ maximumFeatures: true })),
    productMode: "PRODUCT_EXTERNAL",
    reservedKeywords: ["QUALIFY"],
  };
  const api = ZetaSQLClient["API"];
  return {
    async query(sql: string, parameters: ReadonlyMap<string, string>) {
      const { content } = await promisify(api.evaluateQuery.bind(api))({
        sql,
        options: {
          languageOptions,
          defaultTimezone: "UTC",
          queryParameters: [...parameters.keys()].map((name) => ({ name, type: { typeKind: "TYPE_STRING" } })),
        },
        params: [...parameters].map(([name, stringValue]) => ({ name, value: { stringValue } })),
        simpleCatalog: { name: "tests", builtinFunctionOptions: { languageOptions } },
      });
      return (content?.tableData?.row ?? []).map(({ cell }) => ({
        f: cell.map((it) => ({ v: it.value ? (SPELLINGS[it.value] ?? String)(it[it.value]) : null })),
      }));
    },
    stop: () => server.kill("SIGKILL"),
  };
}

import { expect, test } from "vitest";
import { rowcast, workspace } from "../support/cli.ts";

const SPEC = `field_integer: id
tables: {order-items: {field_string: sku}, order_items: {}, 2nd: {}}
sinks:
  - {type: bigquery, dataset: shop, tables: [order-items]}
  - {type: bigquery, dataset: shop, table: both, tables: [order_items, 2nd]}`;

const schema = (...flags: string[]) =>
  rowcast(["schema", "job.yaml", ...flags], { cwd: workspace({ "job.yaml": SPEC }) });

test.each([
  ["ddl", /(?<=EXISTS `shop.)[\w-]+/g, ["order-items", "both"]],
  ["terraform", /(?<=_table" ")\w+/g, ["job_order_items", "job_order_items_2"]],
  ["typescript", /(?<=interface )\w+/g, ["OrderItemsRow", "OrderItemsRow_2", "_2ndRow"]],
])("%s holds all tables, each under a name of its own", async (format, pattern, names) => {
  expect((await schema("--format", format)).stdout.match(pattern)).toEqual(names);
});

test("a format that holds one table needs it picked", async () => {
  expect(await schema()).toMatchObject({ status: 2, stderr: expect.stringContaining("--table") });
  expect(JSON.parse((await schema("--table", "order-items")).stdout).map(({ name }) => name)).toEqual(["id", "sku"]);
});

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { jsonLines, rowcast, workspace, writeFiles } from "../support/cli.ts";
import { typeErrors } from "../support/typecheck.ts";

const ITEMS = {
  unnest: "items",
  fields: { sku: "string", price: "numeric", count: "integer", amount: { expr: "price * count" } },
};
const TABLES = {
  orders: { fields: { big: { expr: "id > 100" } } },
  items: ITEMS,
  sales: { ...ITEMS, aggregate: { group_by: "sku", measures: { total: { sum: "amount" } } } },
};
const ORDER = '{"id": 7, "items": [{"sku": "a", "price": 1.25, "count": 2}, {"sku": "a", "price": 3, "count": 1}]}';

const shop = (tables?: object) => JSON.stringify({ fields: { id: "integer" }, tables });

test("each table has its own files, with its inferred types and its own converter", async () => {
  const cwd = workspace({ "shop.yaml": shop(TABLES) });
  expect(await rowcast(["generate"], { cwd })).toMatchObject({ status: 0 });
  const pathOf = (file: string) => join(cwd, "generated/shop", file);
  expect(JSON.parse(readFileSync(pathOf("items/schema.json"), "utf8")).at(-1)).toMatchObject({
    name: "amount",
    type: "NUMERIC",
  });
  expect(readFileSync(pathOf("orders/table.sql"), "utf8")).toMatch(/orders[^]*big`? BOOL/);

  const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  const [orders, items] = ["orders", "items"].map((table) => require(pathOf(`${table}/convert.mjs`)).convert);
  expect(orders(ORDER)).toEqual({ row: { id: 7n, big: false } });
  expect(items(ORDER)).toMatchObject({
    rows: [
      { id: 7n, amount: "2.5" },
      { id: 7n, amount: "3" },
    ],
  });
  expect(items('{"id": 7, "items": []}')).toEqual({ filtered: true });
  expect(items(ORDER.replace("3", '"x"'))).toMatchObject({ rejected: { column: "price" } });

  writeFiles(cwd, {
    "use.mts": `import { convert as orders } from "./generated/shop/orders/convert.mjs";
      import { convert as items } from "./generated/shop/items/convert.mjs";
      export const big: boolean | null | undefined = orders("").row?.big;
      export const amount: string | null | undefined = items("").rows?.[0].amount;
      items("").row;`,
  });
  expect(typeErrors(join(cwd, "use.mts"))).toEqual([expect.stringContaining("'row' does not exist")]);
});

test("the files of a table that is gone are removed, and so are the job's own once it has tables", async () => {
  const cwd = workspace({ "generated/shop/notes/schema.json": "mine" });
  async function foldersAfter(spec: string) {
    writeFiles(cwd, { "shop.yaml": spec });
    expect(await rowcast(["generate"], { cwd })).toMatchObject({ status: 0 });
    return globSync("**/schema.json", { cwd: join(cwd, "generated") })
      .map((file) => file.slice(0, -12))
      .sort();
  }
  expect(await foldersAfter(shop())).toEqual(["shop", "shop/notes"]);
  expect(await foldersAfter(shop(TABLES))).toEqual(["shop/items", "shop/notes", "shop/orders", "shop/sales"]);
  expect(await foldersAfter(shop({ items: ITEMS }))).toEqual(["shop/items", "shop/notes"]);
  expect(await foldersAfter(`{name: store, field_integer: id}`)).toEqual(["shop/notes", "store"]);
});

test("bundle takes the table that aggregates, or the one that is named", async () => {
  const counted = { aggregate: { group_by: "id", measures: { orders: "count" } } };
  const cwd = workspace({ "one.yaml": shop(TABLES), "two.yaml": shop({ ...TABLES, counted }) });
  const bundle = (...args: string[]) => rowcast(["bundle", ...args, "--out", "out"], { cwd });
  const step = (verb: string, input: string) =>
    spawnSync(process.execPath, ["out/job.mjs", verb], { cwd, input, encoding: "utf8" }).stdout;
  const result = () => jsonLines(step("finish", step("map", `${ORDER}\n`)));
  await bundle("one.yaml");
  expect(result()).toEqual([{ sku: "a", total: "5.5" }]);
  await bundle("two.yaml", "--table", "counted");
  expect(result()).toEqual([{ id: 7, orders: 1 }]);
  expect(await bundle("two.yaml")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/sales, counted.*--table/),
  });
  expect((await bundle("two.yaml", "--table", "orders")).stderr).toMatch(/the table orders has no `aggregate`/);
});

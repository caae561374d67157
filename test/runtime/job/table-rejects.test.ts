import { describe, expect, test } from "vitest";
import { jsonLines } from "../../support/cli.ts";
import { summaryOf } from "../../support/job.ts";
import { counting, following, jobOf, minute, record, timed, windowed } from "./tables.ts";

describe("rejects", () => {
  const typed = (type: string) => ({ fields: { x: type } });

  test("count once for each record, and are replayed and cleared by table", async () => {
    const all = (type: string) => ({ a: typed(type), b: typed(type), c: typed(type), lenient: {} });
    const job = jobOf(all("integer"), record(0, { x: 1 }) + record(1, { x: 1.5 }), { max_rejects: 1 });
    expect((await job.run()).status).toBe(0);
    expect((await job.command("rejects", "--replay")).status).toBe(0);
    expect(await job.status()).toMatchObject({ rejects: 3, tooManyRejects: false });
    expect(jsonLines((await job.command("rejects", "--table", "b")).stdout)).toMatchObject([{ table: "b", line: 2 }]);
    expect((await job.command("rejects", "--table", "d")).status).toBe(2);

    job.edit({ tables: all("float") });
    expect((await job.command("rejects", "--clear", "--table", "a")).stderr).toContain("deleted 1 reject\n");
    await job.command("rejects", "--replay", "--table", "c");
    expect([await job.rejected(), job.column("b"), job.column("c")]).toEqual([["b 2"], [0], [0, 1]]);
    await job.command("rejects", "--replay");
    expect(["a", "b", "c", "lenient"].map((table) => job.column(table))).toEqual([[0], [0, 1], [0, 1], [0, 1]]);
    expect(await job.rejected()).toEqual([]);
  });

  test("of one record count as one, in a run and in status, whatever replays and new tables do", async () => {
    const tables = { a: typed("integer"), b: typed("integer"), c: typed("boolean") };
    const job = jobOf(tables, record(0, { x: 1.5 }) + record(1, { x: 2.5 }), { max_rejects: 1 });
    const run = await job.run();
    expect([run.status, run.stderr]).toEqual([3, expect.stringContaining("2 rejected records, more than max_rejects")]);
    const shown = jsonLines(run.stderr).filter(({ event }) => event === "reject");
    expect(shown.map(({ table }) => table)).toEqual(["a", "c", "a", "c"]);

    job.edit({ tables: { ...tables, d: typed("integer") }, max_rejects: 2 });
    expect((await job.run("--from", "beginning")).status).toBe(0);
    for (const only of [["--table", "b"], []]) {
      expect((await job.command("rejects", "--replay", ...only)).status).toBe(0);
      expect(await job.status()).toMatchObject({ rejects: 8, tooManyRejects: false });
    }
    job.edit({ tables: { a: {}, b: {}, c: {}, d: typed("integer") }, max_rejects: 1 });
    expect((await job.command("rejects", "--replay")).status).toBe(3);
    expect(await job.status()).toMatchObject({ rejects: 2, tooManyRejects: true });
    expect(["a", "b", "c", "d"].map((table) => job.column(table))).toEqual([[0, 1], [0, 1], [0, 1], []]);
  });

  test("a window's row that `having` fails on is one, and a replay tests it again", async () => {
    const tens = (having: string) => ({ rows: {}, tens: { aggregate: { ...windowed().aggregate, having } } });
    const input = timed(0, 2) + timed(10, 13) + timed(20, 24) + timed(30, 31);
    const job = jobOf(tens("1 / ((n - 2) * (n - 3)) > 0"), input, { source: following, max_rejects: 2 });
    expect(summaryOf(await job.run())).toMatchObject({ kept: 10, refused: 2 });
    await job.command("rejects", "--replay");
    const reject = { table: "tens", stage: "result", reason: expect.stringContaining("`having` cannot test") };
    expect([job.column("tens", "n"), await job.rejects()]).toMatchObject([[4], [reject, reject]]);
    job.edit({ tables: tens("n > 2") });
    await job.command("rejects", "--replay");
    expect([job.column("tens", "n"), await job.rejects()]).toEqual([[4, 3], []]);
  });

  test.each([
    ["an error", "CAST(q AS INT64) > 1", "x"],
    ["a pattern that backtracks", "REGEXP_CONTAINS(q, '^(2+)+$')", `${"2".repeat(60)}x`],
  ])("%s on a piece costs the windows only that record", async (_name, where, bad) => {
    const measures = { n: "count", big: { count: true, where } };
    const aggregate = { ...windowed().aggregate, explode: { field: "q", by: "whitespace" }, measures };
    const words = { unnest: "e", fields: { q: { type: "string", from: "@" } }, aggregate };
    const input = [["1 2"], ["2 2", `2 ${bad} 2`], ["2"]].map((e, id) => record(id, { e })).join("");
    const job = jobOf({ rows: {}, words }, input + record(10, { e: ["1"] }), { source: following });
    expect(summaryOf(await job.run())).toMatchObject({ read: 4, kept: 3, rejected: 1 });
    expect([job.column("rows"), await job.rejected()]).toEqual([[0, 1, 2, 10], ["words 2"]]);
    expect(jsonLines(job.text("words.jsonl"))).toMatchObject([{ n: 3, big: 2 }]);
  });

  test("a record that is late for one table, if only with one element, reaches the others", async () => {
    const elements = {
      unnest: "e",
      fields: { at: "timestamp" },
      aggregate: { window: { field: "at", size: "10m", grace: "0s" }, ...counting },
    };
    const at = (id: number, ...minutes: number[]) => record(id, { e: minutes.map((each) => ({ at: minute(each) })) });
    const input = at(1, 1, 12, 2) + at(13, 13, 3, 4) + at(5, 14) + at(21, 21);
    const job = jobOf({ rows: {}, tens: windowed(), elements }, input, { source: following, max_rejects: 2 });
    expect(summaryOf(await job.run("--workers", "2"))).toMatchObject({ read: 4, kept: 2, rejected: 2 });
    await job.command("rejects", "--replay");
    expect(await job.rejects()).toMatchObject([
      { table: "elements", raw: at(13, 13, 3, 4).trim() },
      { table: "tens", raw: at(5, 14).trim() },
    ]);
    expect(job.column("rows")).toEqual([1, 13, 5, 21]);
    expect([job.column("tens", "n"), job.column("elements", "n")]).toEqual([
      [1, 1],
      [2, 2],
    ]);
  });
});

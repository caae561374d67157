import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compileText } from "../../../src/compiler/compile.ts";
import { replayJobs, runJobs } from "../../../src/runtime/run.ts";
import { fileSink, fileSource, range } from "../../support/job.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { following, jobOf, minute, record, refusal, timed, windowed } from "./tables.ts";

describe("a change of tables", () => {
  test("a new one catches up alone, windows too", async () => {
    const job = jobOf({ rows: {}, tens: windowed() }, `${timed(0, 25)}garbled\n`, { source: following });
    await job.run();
    job.add(timed(25, 35));
    job.edit({ tables: { more: {}, rows: {}, tens: windowed(), fives: windowed("5m") } });
    expect(await job.run()).toMatchObject(refusal("sinks file (more), file (fives) is new"));
    await job.run("--from", "beginning");
    job.add(timed(35, 41));
    await job.run();
    expect([job.column("rows"), job.column("more")]).toEqual([range(0, 41), range(0, 41)]);
    expect(job.column("tens", "n")).toEqual(Array(4).fill(10));
    // Its last windows may wait until the file, as its own reader knew it, has been idle for a moment.
    expect(job.column("fives", "n").join("")).toMatch(/^5{6,8}$/);
    expect(await job.read()).toEqual({ job: 42, rows: 42, tens: 42, more: 42, fives: 42 });
    expect(await job.rejected()).toEqual(["fives 26", "more 26", "rows 26", "tens 26"]);
    expect((await job.status()).positions).toHaveLength(1);
  });

  test("a new one in another's destination does not take its place", async () => {
    const ids = { even: "0, 2", odd: "1, 3" };
    const sinkOf = (table: string) => fileSink("out.jsonl", { tables: [table], where: `id IN (${ids[table]})` });
    const job = jobOf({ even: {} }, timed(0, 4), { sinks: [sinkOf("even")] });
    await job.run();
    job.edit({ tables: { odd: {}, even: {} }, sinks: [sinkOf("odd"), sinkOf("even")] });
    await job.run("--from", "beginning");
    expect(job.ids()).toEqual([0, 2, 1, 3]);
  });

  test("one that keeps its destination keeps its place, windows and rejects, under any name", async () => {
    const sinkOf = (table: string) => fileSink("out.jsonl", { tables: [table] });
    const job = jobOf(undefined, `${timed(0, 15)}garbled\n`, {
      source: following,
      ...windowed(),
      sinks: [fileSink("out.jsonl")],
    });
    await job.run();
    job.add(timed(15, 25));
    const sinks = [fileSink("job.jsonl", { tables: ["job"] }), sinkOf("tens")];
    job.edit({ aggregate: undefined, tables: { job: {}, tens: windowed() }, sinks });
    await job.run("--from", "now");
    job.add(timed(25, 31));
    job.edit({ tables: { job: {}, renamed: windowed() }, sinks: [sinks[0], sinkOf("renamed")] });
    expect((await job.run()).status).toBe(0);
    expect([job.column("out", "n"), job.column("job")]).toEqual([[10, 10, 10], range(15, 31)]);
    expect((await job.read()).renamed).toBe(32);
    expect(await job.rejected()).toEqual(["renamed 16"]);
  });

  test("one that was away goes on from its own place", async () => {
    const job = jobOf({ a: {}, b: {} }, timed(0, 2));
    for (const [step, tables] of [{ a: {}, b: {} }, { b: {} }, { a: {}, b: {} }].entries()) {
      job.edit({ tables });
      job.add(timed(2 + step, 3 + step));
      expect((await job.run()).status).toBe(0);
    }
    expect([job.column("a"), job.column("b")]).toEqual([range(0, 5), range(0, 5)]);
    expect(await job.read()).toEqual({ job: 5, a: 5, b: 5 });
  });

  test.each([
    ["removed", {}, "the job no longer sends them anywhere"],
    ["edited", { tens: windowed("5m") }, "its `window` has changed"],
  ])("open windows that are %s must be dropped on purpose", async (_name, changed, words) => {
    const job = jobOf({ rows: {}, tens: windowed() }, timed(0, 15), { source: following });
    await job.run();
    job.add(timed(15, 21));
    job.edit({ tables: { rows: {}, ...changed } });
    expect(await job.run()).toMatchObject(refusal(`table tens has open windows from ${minute(10)} on, but ${words}`));
    expect((await job.command("resolve", "--skip", "--table", "rows")).stderr).toContain("nothing is in doubt");
    expect((await job.command("resolve", "--skip")).stderr).toContain("are dropped");
    expect(existsSync(job.stateFile("windows-2"))).toBe(false);
    expect((await job.run()).status).toBe(0);
    expect([job.column("rows"), job.column("tens", "n")]).toEqual([range(0, 21), "tens" in changed ? [10, 5] : [10]]);
  });

  test("open windows notice an edit of an expression or a check that they depend on", async () => {
    const tens = (scaled: string, more = {}) => {
      const fields = { scaled: { expr: scaled }, key: { expr: "scaled + 1" } };
      return { tens: { fields, aggregate: { ...windowed().aggregate, group_by: ["key"] }, ...more } };
    };
    const job = jobOf(tens("id * 2"), timed(0, 2), { source: following });
    await job.run();
    for (const [tables, option] of [
      [tens("id * 3"), "expr"],
      [tens("id * 2", { checks: { small: "id < 9" } }), "checks"],
    ]) {
      job.edit({ tables });
      expect(await job.run()).toMatchObject(refusal(`its \`${option}\` has changed`));
    }
    job.edit({ tables: tens("(id*2)") });
    expect((await job.run()).status).toBe(0);
  });

  test.each(seeds(2))("tables and sinks may come and go, and each gets every row once (seed %i)", async (seed) => {
    const random = seeded(seed);
    const follow = seed % 2 === 0;
    const job = jobOf({}, "", { source: { ...fileSource, follow }, max_rejects: "100%" });
    const some = <Item>(items: Item[]) => items.filter(() => random.below(3) > 0).toSorted(() => random.below(3) - 1);
    const steps = 10;
    const joinsAt = random.below(steps);
    for (let step = 0; step <= steps; step++) {
      const pick = step < steps ? some : <Item>(items: Item[]) => items;
      const type = step < steps && random.below(2) ? "integer" : "float";
      const rows = [...pick(["a", "b"]), "c"].map((name) => [name, { fields: { x: type } }]);
      const sinks = [...pick(["x", "y"]), "z"].map((name) =>
        fileSink(`${name}-$<table.name>.jsonl`, { tables: rows.map(([table]) => table) }),
      );
      const counted = step >= joinsAt;
      job.edit({
        tables: Object.fromEntries([...rows, ...(counted ? [["counts", windowed("1m")]] : [])]),
        sinks: [...(counted ? [fileSink("counts.jsonl", { tables: ["counts"] })] : []), ...sinks],
      });
      job.add(record(2 * step, { x: 1 }) + record(2 * step + 1, { x: 0.5 }));
      const { plans } = compileText(job.text("job.yaml"), job.path("job.yaml"));
      const options = { once: true, from: "beginning", log() {} } as const;
      expect((await runJobs(plans, options)).status).toBe(0);
      if (step === steps || random.below(2)) expect((await replayJobs(plans, options)).status).toBe(0);
    }
    for (const file of ["x", "y", "z"].flatMap((sink) => ["a", "b", "c"].map((table) => `${sink}-${table}`))) {
      expect(
        job.column(file).sort((a, b) => a - b),
        file,
      ).toEqual(range(0, 2 * steps + 2));
    }
    const windows = job.column("counts", "window_start");
    expect(windows).toEqual(range(0, follow ? windows.length : 2 * steps + 2).map(minute));
    expect(new Set(job.column("counts", "n"))).toEqual(new Set([1]));
    expect(await job.rejected()).toEqual([]);
  });

  test("a backlog is not left behind", async () => {
    const job = jobOf({ a: {}, b: {} }, timed(0, 2), { sinks: [fileSink("$<table.name>/rows.parquet")] });
    writeFileSync(job.path("b"), "");
    expect((await job.run("--retry-for", "1s")).status).toBe(4);
    job.edit({ tables: { a: {} } });
    expect(await job.run()).toMatchObject(refusal("2 rows still wait for the target that sink file (b) had"));
    await job.command("resolve", "--skip", "--table", "b");
    expect((await job.run()).status).toBe(0);
  });
});

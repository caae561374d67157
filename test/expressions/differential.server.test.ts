// Random expressions on random rows must give ZetaSQL's values, types and errors.
// ROWCAST_FUNCTIONS narrows the test to the functions whose whole names a pattern matches: `ROUND|REGEXP_.*|add`.
// The name `syntax` stands for literals and precedence.
import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { spellForm } from "../../src/plan/expressions/types.ts";
import { startGoogleSql } from "../support/googlesql.ts";
import { type Random, seeded } from "../support/random.ts";
import { seeds } from "../support/seeds.ts";
import { type Disagreement, KNOWN_DIFFERENCES } from "./differential/differences.ts";
import { type GoogleSql, ourOutcome, type Outcome, theirOutcome, valueOf } from "./differential/outcomes.ts";
import {
  COLUMNS,
  type Expression,
  literal,
  randomCall,
  randomChain,
  SIGNATURES,
} from "./differential/random-expressions.ts";
import { SPELLINGS } from "./differential/spellings.ts";
import { JOB_ZONES } from "./differential/time-samples.ts";

const ROWS = 8;
const wanted = new RegExp(`^(${process.env.ROWCAST_FUNCTIONS ?? ".*"})$`);
const signatures = SIGNATURES.filter(({ name }) => wanted.test(name));
const names = [...new Set(signatures.map(({ name }) => name))];

let googleSql: GoogleSql;
beforeAll(async () => void (googleSql = await startGoogleSql()));
afterAll(() => googleSql.stop());

/** A column reads these as null or as 0, so only a literal can be one. */
const isBeyondColumns = (message) =>
  message.bytesValue?.length === 0 ||
  message.jsonValue === "null" ||
  Object.is(message.doubleValue, -0) ||
  message.arrayValue?.element.some(isBeyondColumns);

/** Some values of each type, for rows to be drawn from. */
async function randomValues(random: Random) {
  const values = new Map<string, object[]>();
  for (const type of new Set(COLUMNS.values())) {
    const isArray = type.endsWith("[]");
    const literals = Array.from({ length: isArray ? 12 : 120 }, () => literal(random, type));
    const all = await googleSql.prepare(`STRUCT(${literals.join(", ")})`);
    const held = (await all.evaluate()).structValue.field.filter((message) => !isBeyondColumns(message));
    values.set(type, isArray ? held : [...held, ...Array(12).fill({})]);
  }
  return values;
}

type Row = Record<string, object>;
const columnsIn = (sql: string) => [...new Set(sql.match(/\b[a-z]+[12]\b/g))].filter((name) => COLUMNS.has(name));

/** For each row, what each side says, and whether that is the same. */
async function compare({ name, sql }: Expression, zone: string, wholeRows: Row[]) {
  const columns = columnsIn(sql);
  const each = <T>(value: (column: string) => T) => Object.fromEntries(columns.map((it) => [it, value(it)]));
  const table = { zone, types: each((it) => COLUMNS.get(it)), rows: wholeRows.map((row) => each((it) => row[it])) };
  const theirs = await theirOutcome(googleSql, sql, table);
  let ours: Outcome;
  try {
    ours = ourOutcome(sql, table);
  } catch (error) {
    ours = { type: `a crash: ${error}`, results: [] };
  }
  const answer = (outcome: Outcome, index: number) =>
    outcome.refusal === undefined
      ? { type: outcome.type, ...outcome.results[index] }
      : { error: outcome.refusal, isRefusal: true as const };
  return table.rows.map((row, index) => {
    const [a, b] = [answer(ours, index), answer(theirs, index)];
    const agrees = a.type === b.type && !a.error === !b.error && isDeepStrictEqual(a.value, b.value);
    return { agrees, name, sql, zone, row: each((it) => valueOf(row[it])), ours: a, theirs: b };
  });
}

async function smallest(expression: Expression, zone: string, row: Row): Promise<Disagreement | undefined> {
  for (const operand of expression.operands) {
    const inner = await smallest(operand, zone, row);
    if (inner) return inner;
  }
  const [{ agrees, ...it }] = await compare(expression, zone, [row]);
  return agrees ? undefined : it;
}

/** Runs `work` for each seed, and fails with the shortest disagreements of each function. */
async function campaign(salt: number, work: (random: Random, check: (it: Expression) => Promise<boolean>) => unknown) {
  const faults = new Map<string, string[]>();
  for (const seed of seeds(1)) {
    const random = seeded(seed * 1_000_003 + salt * 7919);
    const values = await randomValues(random);
    /** Says whether the two gave the same value, and not null, for some row. */
    await work(random, async (expression) => {
      const zone = random.pick(JOB_ZONES);
      const rows = Array.from({ length: columnsIn(expression.sql).length > 0 ? ROWS : 1 }, () =>
        Object.fromEntries(Array.from(COLUMNS, ([name, type]) => [name, random.pick(values.get(type))])),
      );
      const compared = await compare(expression, zone, rows);
      for (const [index, { agrees, ...whole }] of compared.entries()) {
        if (agrees) continue;
        const it = (await smallest(expression, zone, rows[index])) ?? whole;
        if (!Object.values(KNOWN_DIFFERENCES).some((applies) => applies(it))) {
          const [row, ours, theirs] = [it.row, it.ours, it.theirs].map((part) => JSON.stringify(part).slice(0, 250));
          const report = `${it.sql} on ${row} in ${zone}\n     ours ${ours}\n   theirs ${theirs}`;
          faults.set(it.name, [...(faults.get(it.name) ?? []), report]);
          break;
        }
        if (it.ours.isRefusal || it.theirs.isRefusal) break;
      }
      return compared.some(({ agrees, ours }) => agrees && (ours.value ?? null) !== null);
    });
  }
  const reports = [...faults.values()].flatMap((all) => all.sort((a, b) => a.length - b.length).slice(0, 3));
  if (reports.length > 0) expect.fail(`Rowcast and ZetaSQL disagree:\n${reports.join("\n")}`);
}

function anyCall(random: Random, manner: Parameters<typeof randomCall>[2]) {
  const name = random.pick(names);
  return randomCall(random, random.pick(signatures.filter((it) => it.name === name)), manner);
}

const timeout = 120_000 * seeds(1).length;

test("every form of every function agrees, and gives a value", { timeout }, async () => {
  const unproven = new Set(signatures);
  await campaign(1, async (random, check) => {
    for (const signature of signatures) {
      for (let tries = 0; tries < 2 || (unproven.has(signature) && tries < 100); tries++) {
        if (await check(randomCall(random, signature, { depth: 0, coerced: 0, wrong: 0 }))) unproven.delete(signature);
      }
    }
  });
  expect(signatures.length > 0 || wanted.test("syntax"), "ROWCAST_FUNCTIONS names a function").toBe(true);
  expect(Array.from(unproven, ({ name, form }) => name + spellForm(form))).toEqual([]);
});

test("nested calls agree, with arguments that are coerced", { timeout }, () =>
  campaign(2, async (random, check) => {
    for (let count = 0; count < 4 * names.length; count++)
      await check(anyCall(random, { depth: random.below(3), coerced: 0.25, wrong: 0 }));
  }),
);

test("the same ill-typed calls are refused", { timeout }, () =>
  campaign(3, async (random, check) => {
    for (let count = 0; count < 4 * names.length; count++)
      await check(anyCall(random, { depth: 0, coerced: 0.2, wrong: 0.5 }));
  }),
);

test.runIf(wanted.test("syntax"))("literals are read alike, and operators bind alike", { timeout }, () =>
  campaign(4, async (random, check) => {
    for (const sql of SPELLINGS) await check({ sql, name: sql, operands: [] });
    for (let count = 0; count < 150; count++) await check(randomChain(random));
  }),
);

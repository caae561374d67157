// Random records, and random questions about them, each asked both as a spec and as DuckDB's SQL.

const WORDS = [
  "a",
  "b",
  "ab",
  "猫",
  "犬",
  "😺",
  "\uff5e",
  "é",
  'q"',
  "\\",
  "__proto__",
  "ALL",
  "x".repeat(19),
  "x".repeat(20),
  "長".repeat(50),
];
const TYPES = {
  s: ["string", "VARCHAR"],
  text: ["string", "VARCHAR"],
  k: ["integer", "BIGINT"],
  i: ["integer", "BIGINT"],
  n: ["numeric", "DECIMAL(38,9)"],
  f: ["float", "DOUBLE"],
  b: ["boolean", "BOOLEAN"],
  d: ["date", "DATE"],
  t: ["timestamp", "TIMESTAMP"],
};

export function randomRecords(random, count) {
  const { below, pick } = random;
  const sign = () => pick(["", "-"]);
  const words = () => Array.from({ length: below(4) }, () => pick(WORDS));
  return Array.from({ length: count }, () => {
    const record = {
      s: pick([...WORDS, "", "a\0", "a\tb\n"]),
      text: words().reduce((text, word) => text + word + pick([" ", "\u3000", " \t", "\u00a0", ","]), pick(["", " "])),
      tags: words(),
      k: pick([-100, -9, -1, 0, 2, 10, 500]),
      i: sign() + pick([1 + below(20), `${1 + below(9)}00719925474099${below(10)}`]),
      n: `${sign()}${pick([below(3), "123456789012345678901"])}.${pick(["5", "25", "000000001"])}`,
      // Eighths add up exactly, also in DuckDB.
      f: (below(2001) - 1000) / 8,
      b: pick([true, false]),
      d: pick(["1969-12-31", "2024-02-29", "2024-10-01"]),
    };
    const present = Object.entries(record).filter(() => below(8) > 0);
    const t = new Date(Date.UTC(2024, 2, 30) + below(40) * 5_400_500).toISOString();
    return JSON.stringify({ ...Object.fromEntries(present), t });
  });
}

const EXPLODES = [
  [{ field: "text", by: "whitespace" }, "regexp_split_to_array(text, '[ \t\u3000\u00a0]')"],
  [{ field: "text", by: { delimiter: "," } }, "string_split(text, ',')"],
  [{ field: "tags" }, "tags"],
  [{ field: "tags", stopwords: ["A", "猫"], normalize: ["lower"] }, "[lower(x) FOR x IN tags IF x NOT IN ('a', '猫')]"],
];
const FILTERS = [
  [{ k: { gte: 0 } }, "k >= 0"],
  [{ b: true }, "b"],
];
const PIECE_FILTERS = [
  [{ w: "a" }, "w = 'a'"],
  [{ w: ["ab", "犬", "all", 'q"'] }, `w IN ('ab', '犬', 'all', 'q"')`],
  [{ w: { gt: "b", lte: "😺" } }, "w > 'b' AND w <= '😺'"],
  [{ w: { starts_with: "x" } }, "starts_with(w, 'x')"],
  [{ w: { contains: "長長" } }, "contains(w, '長長')"],
  [{ w: { matches: "^[a-z]+$" } }, "regexp_matches(w, '^[a-z]+$')"],
  [{ w: { is_null: true } }, "false"],
  [{ tags: { contains: "b" } }, "list_contains(tags, 'b')"],
];
const WINDOWS = [
  ["1h", 3600],
  ["1d", 86_400],
];

/** Tests of the piece and of its row, nested in any way. A test of null fails, so that its `not` holds. */
function randomPieceFilter(random, depth = 0) {
  if (depth === 3 || random.below(2) === 0) {
    const [where, sql] = random.pick([...FILTERS, ...PIECE_FILTERS]);
    return [where, `ifnull(${sql}, false)`];
  }
  const [[a, x], [b, y]] = [0, 1].map(() => randomPieceFilter(random, depth + 1));
  return random.pick([
    [{ not: a }, `(NOT ${x})`],
    [{ any: [a, b] }, `(${x} OR ${y})`],
    [{ all: [a, b] }, `(${x} AND ${y})`],
  ]);
}

function randomMeasure(random, columns) {
  const { pick, below } = random;
  const kind = pick(["count", "count", "sum", "avg", "min", "max", "count_distinct", "percentile"]);
  const column = pick(kind === "sum" || kind === "avg" ? ["i", "n", "f", "k"] : columns);
  const [where, filter] =
    columns.includes("w") && below(2) ? randomPieceFilter(random) : below(3) === 0 ? pick(FILTERS) : [];
  const type = kind.startsWith("count") ? "integer" : kind === "avg" ? "inexact" : (TYPES[column]?.[0] ?? "string");
  const measure = (spec, sql) => ({ spec: { ...spec, where }, sql: filter ? `${sql} FILTER (${filter})` : sql, type });
  if (kind === "count" && below(2) === 0) return measure({ count: true }, "count(*)");
  if (kind === "count_distinct") return measure({ count_distinct: column }, `count(DISTINCT ${column})`);
  if (kind !== "percentile") return measure({ [kind]: column }, `${kind}(${column})`);
  const p = pick([0, 7, 50, 95, 99.9, 100]);
  return measure({ percentile: column, p }, `quantile_disc(${column}, ${(p / 100).toFixed(3)})`);
}

export function randomQuestion(random) {
  const { below, pick } = random;
  const some = (items, most) => [...new Set(Array.from({ length: below(most + 1) }, () => pick(items)))];
  const [explode, pieces] = below(2) ? pick(EXPLODES) : [];
  const columns = [...Object.keys(TYPES), ...(explode ? ["w", "w", "w", "w"] : [])];
  const groups = some(columns, 3);
  const measures = [
    { spec: "count", sql: "count(*)", type: "integer" },
    { spec: { sum: "k" }, sql: "sum(k)", type: "integer" },
    { spec: { ratio: ["m0", "m1"] }, sql: "count(*) / nullif(sum(k), 0)", type: "inexact" },
    ...Array.from({ length: below(5) }, () => randomMeasure(random, columns)),
  ].map((measure, index) => ({ ...measure, name: `m${index}` }));
  const [size, seconds] = below(3) === 0 ? pick(WINDOWS) : [];
  const total = groups.length > 0 && below(2) ? "ALL" : undefined;
  const tests = [[{ m0: { gt: 1 } }, "m0 > 1"], ...(groups.includes("k") ? [[{ k: { lt: 10 } }, "k < 10"]] : [])];
  const [having, havingSql = "true"] = below(3) === 0 ? tests.at(-1) : [];
  const rankable = [...groups, ...measures.filter(({ type }) => type !== "inexact").map(({ name }) => name)];
  const order = some(rankable, 2).map((name) => `${name} ${pick(["asc", "desc"])}`);
  const limit = below(3) === 0 ? below(6) : undefined;

  const spec = {
    timezone: "Asia/Tokyo",
    fields: {
      ...Object.fromEntries(Object.entries(TYPES).map(([name, [type]]) => [name, type])),
      tags: { type: "string", repeated: true },
    },
    aggregate: {
      explode: explode && { ...explode, as: "w" },
      group_by: groups.length > 0 ? groups : undefined,
      measures: Object.fromEntries(measures.map(({ name, spec }) => [name, spec])),
      window: size && { field: "t", size },
      total,
      having,
      order_by: order.length > 0 ? order : undefined,
      limit,
    },
  };

  const types = [
    ...(size ? ["timestamp"] : []),
    ...groups.map((name) => TYPES[name]?.[0] ?? "string"),
    ...measures.map(({ type }) => type),
  ];
  const declared = Object.entries(TYPES).map(([name, [, type]]) => `${name}: '${type}'`);
  const window = size ? ["window_start"] : [];
  const by = (keys) => (keys.length > 0 ? `GROUP BY ${keys}` : "");
  const computed = measures.map(({ name, sql }) => `${sql} AS ${name}`);
  const shown = [...window, ...groups, ...measures.map(({ name }) => name)].map((name) => `${name}::VARCHAR`);
  const sql = (path) => `
    WITH records AS (
      SELECT *, time_bucket(INTERVAL ${seconds ?? 1} SECOND, t, INTERVAL '-9' HOUR) AS window_start, ${pieces ? `unnest(${pieces})` : "'-'"} AS w
      FROM read_json('${path}', format = 'newline_delimited', columns = {${declared}, tags: 'VARCHAR[]'})
    ), rows AS (FROM records WHERE w <> ''),
    groups AS (SELECT ${[...window, ...groups, ...computed]} FROM rows ${by([...window, ...groups])}),
    ranked AS (
      SELECT *, row_number() OVER (${size ? "PARTITION BY window_start" : ""} ORDER BY ${[...order, ...groups, "m0"].map((key) => `${key} NULLS LAST`)}) AS place
      FROM groups WHERE ${havingSql}
      ${total ? `UNION ALL BY NAME SELECT ${[...window, ...computed]}, 0 AS place FROM rows ${by(window)}` : ""}
    )
    SELECT ${shown}, place FROM ranked WHERE place <= ${limit ?? 1e9} ORDER BY ${[...window, "place"]}`;

  /** Makes DuckDB's row look like ours. */
  const expectedRow = (row) =>
    types.map((type, column) => {
      const text = row[column];
      if (row.at(-1) === 0n && column === window.length) return total;
      if (text === null) return null;
      if (type === "timestamp") return `${text.replace(" ", "T")}Z`;
      if (type === "numeric") return text.replace(/\.?0*$/, "");
      return type === "float" ? String(Number(text)) : text;
    });
  return { spec, sql, types, expectedRow };
}

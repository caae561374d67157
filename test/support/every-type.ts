/** A spec with a column of each kind, a record for it, and the row that programs get. */
export const EVERY_TYPE = `
fields:
  id: {type: integer, required: true, description: "Exact, even past 2^53"}
  text: string
  ratio: float
  price: numeric
  huge: bignumeric
  ok: boolean
  at: timestamp
  day: date
  local: datetime
  clock: time
  blob: bytes
  extra: json
  place: geography
  tags: {type: string, repeated: true}
  lines: {type: record, repeated: true, fields: {count: integer, notes: {type: json, repeated: true}}}
  buyer: {type: record, fields: {name: string}}
`;

export const EVERY_VALUE = String.raw`{"id": 9007199254740993, "text": "猫 \"x\" \\", "ratio": 1e-7, "price": 1.10, "huge": "1e30", "ok": "no", "at": "2024-03-01 09:00:00.123456+09:00", "day": "2024-03-01", "local": "2024-03-01 09:00", "clock": "09:00", "blob": "AQI=", "extra": {"a": [9007199254740993, "]}\""]}, "place": "POINT(1 2)", "tags": ["a", null, ""], "lines": [{"count": -3, "notes": ["n", {}]}, {}], "buyer": {"name": "null"}}`;

export const EVERY_ROW = {
  id: 9007199254740993n,
  text: '猫 "x" \\',
  ratio: 1e-7,
  price: "1.1",
  huge: `1${"0".repeat(30)}`,
  ok: false,
  at: "2024-03-01T00:00:00.123456Z",
  day: "2024-03-01",
  local: "2024-03-01T09:00:00",
  clock: "09:00:00",
  blob: "AQI=",
  extra: String.raw`{"a":[9007199254740993,"]}\""]}`,
  place: "POINT(1 2)",
  tags: ["a", ""],
  lines: [
    { count: -3n, notes: ['"n"', "{}"] },
    { count: null, notes: [] },
  ],
  buyer: { name: "null" },
};

/** Columns of every type, nested too, with rows that hold the values most easily bent, in their canonical form. */
export const EXACT_FIELDS = {
  s: "string",
  i: "integer",
  f: "float",
  n: "numeric",
  big: "bignumeric",
  b: "boolean",
  ts: "timestamp",
  d: "date",
  dt: "datetime",
  t: "time",
  by: "bytes",
  j: "json",
  g: "geography",
  list: { type: "integer", repeated: true },
  r: {
    type: "record",
    fields: { ts: "timestamp", j: { type: "json", repeated: true }, by: { type: "bytes", repeated: true } },
  },
  rs: {
    type: "record",
    repeated: true,
    fields: { n: "numeric", by: "bytes", inner: { type: "record", fields: { by: "bytes" } } },
  },
};

export const EXACT_ROWS = [
  String.raw`{"s":"猫😺\u0000'\"\n","i":9223372036854775807,"f":0.1,"n":"99999999999999999999999999999.999999999","big":"-123456789012345678901234567890123456789.12345678901234567890123456789012345678","b":true,"ts":"9999-12-31T23:59:59.999999Z","d":"9999-12-31","dt":"2024-03-10T02:30:00.000001","t":"23:59:59.999999","by":"AP9c","j":{"id":123456789012345678901234567890,"x":[0.1234567890123456789012,null,"é"]},"g":"POINT(1 2)","list":[9007199254740993,-1],"r":{"ts":"2015-05-17T10:05:03.5Z","j":[1.10,{"a":"\"\\"}],"by":["AA==","/w=="]},"rs":[{"n":"0.000000001","by":"gA==","inner":{"by":"AQ=="}},{"n":null,"by":null,"inner":null}]}`,
  String.raw`{"s":"","i":-9223372036854775808,"f":"NaN","n":"-100","big":"0","b":false,"ts":"0001-01-01T00:00:00Z","d":"0001-01-01","dt":"1582-10-10T00:00:00","t":"00:00:00","by":null,"j":"text","g":null,"list":[],"r":{"ts":null,"j":[],"by":[]},"rs":[]}`,
  String.raw`{"s":"null","i":0,"f":"-Infinity","n":"0","big":null,"b":null,"ts":"1969-12-31T23:59:59.999999Z","d":null,"dt":null,"t":null,"by":null,"j":null,"g":null,"list":[],"r":null,"rs":[]}`,
  String.raw`{"s":null,"i":null,"f":5e-324,"n":null,"big":null,"b":null,"ts":null,"d":null,"dt":null,"t":null,"by":null,"j":false,"g":null,"list":[],"r":null,"rs":[]}`,
]
  .map((row) => `${row}\n`)
  .join("");

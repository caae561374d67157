/** Ways of writing that random calls do not reach, right and wrong. ZetaSQL says which are which. */
export const SPELLINGS = String.raw`
  0X1f; -0x8000000000000000; 0x8000000000000000; 9223372036854775808; -9223372036854775808; - 9223372036854775808; 007
  1.; .5e1; 1.e2; 1E+2; 1e; 1e400; 1e-400; 1x; 1..2; 0x; 1_000; 1--1; 1 - -1; - -1; + +1; 1 +; (1; 1)
  '\x41\101\u00e9\U0001F600'; '\xe9'; '\351'; '\400'; '\12'; '\x4'; '\ud800'; '\U00110000'; '\q'; '\a\b\f\v\?\"'; '\X41'
  "it's"; """a"b"""; """"a"""; 'a''b'; 'a; r'\'; r'\''; R"\n"; r"""\"""a"""
  b'é'; B"\xff\377"; b'\u00e9'; rb'\x41'; bR'\n'; b"""a"""; br''
  true; False; null; NOT true; nOt FALSE aNd TRUE; case when true then 1 end; CASE 1 END; CASE WHEN TRUE THEN NULL END
  1 /* a */ + 2; 1 -- a; 1 # a; 1 /* a; '/*' || '--'; 1 == 1; 1 ! = 1; 1 < = 1; 1 % 2; 1 IN (); 1 IN (1,); 1 IN [1]
  DECIMAL '1.5'; BIGDECIMAL "1e-38"; numeric ' 1e2 '; NUMERIC '0.0000000005'; NUMERIC '1e29'; NUMERIC 'a'; NUMERIC ''
  NUMERIC '1' + 0.1234567891; NUMERIC '1' + 1e30; BIGNUMERIC '0' + 0.12345678901234567890123; NUMERIC '1' + -0.1
  CAST(0.1 AS BIGNUMERIC); CAST(-1.0000000005 AS NUMERIC); SAFE_CAST(1e30 AS NUMERIC); CAST(2.5 AS DECIMAL); cast(1 as boolean)
  CAST(NULL AS DATE); CAST(NULL AS ARRAY<STRING>); CAST([] AS ARRAY<DATE>); CAST([1] AS ARRAY<INT64>); CAST(1 AS TEXT)
  date '2024-2-9'; DATE '2023-02-29'; DATE r'2024-01-01'; DATE b'2024-01-01'; TIME '1:2:3'; DATETIME '2024-01-01'
  TIMESTAMP '2024-07-01'; TIMESTAMP '2024-07-01 12:00:00 Asia/Tokyo'; JSON '{"a": [1]}'.a[0]; JSON '{'; JSON '{"a":1}'['a']
  []; ARRAY[1]; array<string>[]; [NULL][OFFSET(0)]; [1,]; [[1]]; [1, 'a']; [1, 2.5, NUMERIC '1']; ARRAY<DATE>['2024-01-01']
  ARRAY<INT64>[1.5]; ARRAY<NUMERIC>[1.5]; [1, 2][safe_ordinal(3)]; -[1, 2][1]; [1] || [2]; [1] = [1]; [1] IS NULL
  abs(-1); Safe.Abs(-1); ABS (-1); ABS(); ABS(1,); ABS(1, 2); SAFE.CAST(1 AS STRING); SAFE.SAFE.ABS(1); SAFE.ABS(1 / 0)
`
  .trim()
  .split(/; |\n\s*/);

/** Functions that BigQuery has and Rowcast lacks, so that none is taken for a slip of the hand. */
const GROUPS: readonly [names: string, help?: string][] = [
  [
    "CURRENT_DATE CURRENT_DATETIME CURRENT_TIME CURRENT_TIMESTAMP",
    "a replay must give the same row; for the time of reading, declare a column with `value: $<ingest_time>`",
  ],
  ["GENERATE_UUID RAND SESSION_USER", "a replay must give the same row"],
  [
    `ANY_VALUE APPROX_\\w+ ARRAY_AGG ARRAY_CONCAT_AGG AVG BIT_AND BIT_OR BIT_XOR CORR COUNT COUNTIF COVAR_\\w+ CUME_DIST DENSE_RANK
    FIRST_VALUE LAG LAST_VALUE LEAD LOGICAL_AND LOGICAL_OR MAX MAX_BY MIN MIN_BY NTH_VALUE NTILE PERCENTILE_\\w+ PERCENT_RANK RANK
    ROW_NUMBER STDDEV\\w* STRING_AGG SUM VARIANCE VAR_\\w+`,
    "an expression sees one row; to work on many, use `aggregate`",
  ],
  [
    `A?(?:COS|SIN|TAN)H? ATAN2 (?:COT|CSC|SEC)H? CBRT COSINE_DISTANCE EUCLIDEAN_DISTANCE BIT_COUNT PARSE_(?:BIG)?NUMERIC
    ARRAY_(?:CONCAT|FIRST|LAST|REVERSE|SLICE|INCLUDES|FILTER|TRANSFORM) GENERATE_(?:DATE_|TIMESTAMP_|RANGE_)?ARRAY STRUCT ERROR
    IFERROR ISERROR NULLIFERROR NULLIFZERO ZEROIFNULL TYPEOF ASCII CHR CHARACTER_LENGTH OCTET_LENGTH CODE_POINTS_TO_(?:BYTES|STRING)
    TO_CODE_POINTS COLLATE CONTAINS_SUBSTR EDIT_DISTANCE FORMAT (?:FROM|TO)_BASE32 INITCAP INSTR NORMALIZE_AND_CASEFOLD
    REGEXP_(?:INSTR|SUBSTR) SAFE_CONVERT_BYTES_TO_STRING SOUNDEX TRANSLATE UNICODE SEARCH
    JSON_(?:ARRAY\\w*|EXTRACT\\w*|KEYS|OBJECT|REMOVE|SET|STRIP_NULLS|TYPE) LAX_\\w+ TO_JSON BOOL INT64 FLOAT64
    (?:DATE|DATETIME|TIMESTAMP)_BUCKET JUSTIFY_\\w+ MAKE_INTERVAL RANGE RANGE_(?:CONTAINS|END|INTERSECT|OVERLAPS|START)
    NET\\.(?:SAFE_)?IP\\w+ ST_\\w+ S2_\\w+ (?:KEYS|AEAD|HLL_COUNT|ML)\\.\\w+`,
  ],
];

export function unsupported(name: string): { help?: string } | undefined {
  const group = GROUPS.find(([names]) => new RegExp(`^(?:${names.split(/\s+/).join("|")})$`, "i").test(name));
  return group && { help: group[1] };
}

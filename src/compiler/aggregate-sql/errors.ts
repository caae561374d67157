/** Which expressions can raise an error. A query guards those, and leaves the others for BigQuery to move about. */
import { definitionOf } from "../../plan/expressions/calls.ts";
import { argsOf, type Call, type Expr, isLiteral, nodesIn, TIME_TYPES } from "../../plan/expressions/expr.ts";

const NEVER_FAIL = new Set(
  `eq notEqual ne lt lte gt gte between oneOf inArray is notDistinct and or negation plus GREATEST LEAST
  IF caseWhen caseOf IFNULL COALESCE NULLIF array ARRAY_LENGTH interval contains hasElement startsWith isNull
  join CONCAT STARTS_WITH ENDS_WITH STRPOS LENGTH CHAR_LENGTH BYTE_LENGTH LOWER UPPER TRIM LTRIM RTRIM REPLACE SPLIT
  ARRAY_TO_STRING MD5 SHA1 SHA256 SHA512 FARM_FINGERPRINT TO_HEX TO_BASE64 jsonMember jsonElement
  SAFE_ADD SAFE_SUBTRACT SAFE_MULTIPLY SAFE_DIVIDE SAFE_NEGATE IEEE_DIVIDE IS_NAN IS_INF SIGN`.split(/\s+/),
);

/** These fail only for a bad pattern or path, which `check` finds in a literal. */
const FAIL_BY_PATTERN = /^(like|REGEXP_(CONTAINS|EXTRACT)|JSON_(VALUE|QUERY))$/;

const isConstant = (expr: Expr): boolean => nodesIn(expr, "column", "field", "path", "element").length === 0;

function callCanFail({ name, args, type, isSafe }: Call): boolean {
  if (isSafe || NEVER_FAIL.has(name) || !definitionOf(name).forms) return false;
  if (FAIL_BY_PATTERN.test(name)) return !args.slice(1).every(isLiteral);
  if (name === "element") return !nodesIn(args[2], "part")[0].text.startsWith("SAFE_");
  if (name === "CAST" && !["string", "bytes"].includes(args[0].type) && (type === "string" || type === "float"))
    return false;
  // A function of one time fails only at the ends of the calendar, and BigQuery prunes partitions by many of them.
  const varying = args.filter((arg) => !isConstant(arg));
  return varying.length > 1 || varying.some((arg) => !TIME_TYPES.includes(arg.type));
}

/** `columnCanFail` says it of the columns that it uses, where that counts. */
export function canFail(expr: Expr, columnCanFail: (name: string) => boolean = () => false): boolean {
  if (expr.kind === "column") return columnCanFail(expr.name);
  // An array in a column cannot hold null.
  if (expr.kind === "computed" && expr.repeated) return true;
  return argsOf(expr).some((arg) => canFail(arg, columnCanFail)) || (expr.kind === "call" && callCanFail(expr));
}

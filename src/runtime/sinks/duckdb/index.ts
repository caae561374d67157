import { UserError } from "../../../kernel/errors.ts";

export function open(): never {
  throw new UserError("the duckdb sink is not built yet");
}

import { UserError } from "../../../kernel/errors.ts";

export function open(): never {
  throw new UserError("the parquet sink is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`query` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`bundle` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`convert` is not built yet");
}

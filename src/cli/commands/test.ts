import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`test` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`init` is not built yet");
}

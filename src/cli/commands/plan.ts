import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`plan` is not built yet");
}

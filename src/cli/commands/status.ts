import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`status` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`explain` is not built yet");
}

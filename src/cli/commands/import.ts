import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`import` is not built yet");
}

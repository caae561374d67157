import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`run` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`check` is not built yet");
}

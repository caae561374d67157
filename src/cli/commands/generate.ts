import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`generate` is not built yet");
}

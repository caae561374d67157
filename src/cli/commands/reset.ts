import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`reset` is not built yet");
}

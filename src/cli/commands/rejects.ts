import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`rejects` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`resolve` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`submit` is not built yet");
}

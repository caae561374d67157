import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`apply` is not built yet");
}

import { UserError } from "../../kernel/errors.ts";

export function define(): void {
  throw new UserError("`schema` is not built yet");
}

import { UserError } from "../../../kernel/errors.ts";

export function read(): never {
  throw new UserError("the file source is not built yet");
}

import { UserError } from "../../../kernel/errors.ts";

export function read(): never {
  throw new UserError("the forward source is not built yet");
}

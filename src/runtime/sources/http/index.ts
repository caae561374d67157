import { UserError } from "../../../kernel/errors.ts";

export function read(): never {
  throw new UserError("the http source is not built yet");
}

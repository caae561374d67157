import { UserError } from "../../../kernel/errors.ts";

export function read(): never {
  throw new UserError("the s3 source is not built yet");
}

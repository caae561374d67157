import { UserError } from "../../../kernel/errors.ts";

export function open(): never {
  throw new UserError("the s3 sink is not built yet");
}

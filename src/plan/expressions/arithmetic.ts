import type { Definition } from "./definition.ts";
import { TIME_ADDITIONS, TIME_CASTS } from "./time-operators.ts";

export const add: Definition = {
  operator: "+",
  usage: "a + b",
  does: "The sum.",
  example: ["40 + 2", "42"],
  forms: [{ takes: ["integer", "integer"], gives: "integer", run: "addIntegers" }, ...TIME_ADDITIONS],
};

export const CAST: Definition = { operator: "CAST", forms: [...TIME_CASTS] };

import { source, streamOptions } from "../source.ts";

export const stdin = source({
  title: "StdinSourceSpec",
  type: "stdin",
  description: "Reads standard input to its end.",
  options: streamOptions,
});

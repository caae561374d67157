/** Forms that several files of functions share. */
import type { Form, KernelName, Parameter } from "./definition.ts";

/** Calls the kernel with one argument in front of the function's own. */
export function runWith(name: KernelName, first: unknown): Form["run"] {
  return (args, writer) => writer.call(name, first, ...args);
}

/** A form for strings, and its like for bytes. */
export function withBytes(form: Form, run = form.run): Form[] {
  const swap = <Name extends Parameter>(name: Name): Name =>
    typeof name === "string" ? (name.replace("string", "bytes") as Name) : name;
  return [form, { ...form, takes: form.takes.map(swap), gives: swap(form.gives), run }];
}

/** For `STRING(json)`, whose other forms take times. */
export const JSON_TO_STRING: Form = { takes: ["json"], gives: "string", run: "jsonToString" };

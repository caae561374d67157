/** All that a standalone converter may call. */
export * from "../index.ts";
export { recordConverter } from "./record-converter.ts";

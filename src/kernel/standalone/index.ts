/** All that a standalone converter may call. */
export * from "../api/index.ts";
export { useLibraries } from "../libraries.ts";
export { recordConverter } from "./record-converter.ts";

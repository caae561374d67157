export * from "../functions/numbers.ts";

export * from "../functions/casts.ts";
export * from "../functions/decimals.ts";
export * from "../functions/numbers.ts";

export * from "../functions/bits.ts";
export * from "../functions/casts.ts";
export * from "../functions/decimal-powers.ts";
export * from "../functions/decimals.ts";
export * from "../functions/numbers.ts";
export * from "../functions/rounding.ts";

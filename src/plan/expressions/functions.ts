/**
 * Every function that an expression can call: one export for each. The state's fingerprints hold their names, so a
 * name stays once it is released.
 */
export * from "./arithmetic.ts";
export * from "./hashes.ts";
export * from "./json.ts";
export * from "./network.ts";
export * from "./numbers.ts";
export * from "./operators.ts";
export * from "./steps.ts";
export * from "./text.ts";
export * from "./time.ts";

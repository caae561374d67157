export * from "../functions/time.ts";

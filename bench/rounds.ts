import type { Size } from "./harness.ts";

/** For suites with many races, which would otherwise take most of the benchmark's time. */
export const FEW_ROUNDS: Record<Size, number> = { small: 3, medium: 3, large: 1 };

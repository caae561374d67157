import type { Form } from "./definition.ts";

export const TIME_ADDITIONS: readonly Form[] = [];
export const TIME_SUBTRACTIONS: readonly Form[] = [];
export const TIME_CASTS: readonly Form[] = [];

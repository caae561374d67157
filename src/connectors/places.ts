import { dirname, resolve } from "node:path";
import { templateText } from "../plan/expressions/expr.ts";
import { withJobName } from "../plan/placeholders.ts";
import type { CheckedPlan, SinkPlan } from "../plan/plan.ts";
import type { Place } from "./common/connector.ts";
import { sinkType } from "./registry.ts";

/** `address` is the sink's type, and then the levels of the name. */
export interface SinkPlace extends Place {
  readonly address: readonly string[];
  readonly partitioning: string;
  /** See `WrittenDestination`. */
  readonly pattern: string;
}

export function placeOf(plan: CheckedPlan, { options, destination }: SinkPlan): SinkPlace {
  const text = templateText(destination);
  const pattern = text.replace(/\$<(?!env\.)[^>]*?(\.strftime\(.*?\))?>/g, "$$<$1>");
  const place = sinkType(options).place(options, {
    text,
    pattern,
    spell: (option = "") => withJobName(option, plan).replace(/\$\{(env\.\w+)\}/g, "$$<$1>"),
    local: (path) => (path.startsWith("$<env.") ? path : resolve(dirname(plan.file), path)),
  });
  return { ...place, pattern, address: [options.type, ...place.levels], partitioning: place.partitioning ?? "none" };
}

/** Whether two sinks' places may be one, given that a level from the environment or the credentials can be anything. */
export function mayCoincide(a: SinkPlace, b: SinkPlace): boolean {
  const isOpen = (level: string): boolean => level === "" || level.includes("$<env.");
  return a.address.every(
    (level, index) => level === b.address[index] || (index > 0 && (isOpen(level) || isOpen(b.address[index]))),
  );
}

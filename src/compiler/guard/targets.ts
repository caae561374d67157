import { dirname, resolve } from "node:path";
import { withJobName } from "../emit/tables.ts";
import type { Plan, SinkPlan, Template } from "../plan.ts";

/** A template in one spelling, whichever it was written in. */
export function templateText(template: Template): string {
  const pieces = template.map((part) => {
    if (part.kind === "text") return part.text.replaceAll("$", "$$$$");
    const name = part.kind === "env" ? `env.${part.name}` : part.kind === "column" ? part.column : part.kind;
    return "strftime" in part && part.strftime !== undefined ? `$<${name}.strftime('${part.strftime}')>` : `$<${name}>`;
  });
  return pieces.join("");
}

/** Where a sink writes, as far as a spec tells. */
export interface Target {
  /** For messages. */
  readonly label: string;
  /** The sink's type, and then each level of the name. Equal for two sinks whose rows can land in one place. */
  readonly address: readonly string[];
  /** Whether that place is a table. */
  readonly isTable: boolean;
}

export function targetOf(plan: Plan, { options, destination }: SinkPlan): Target {
  const spell = (text = ""): string => withJobName(text, plan).replace(/\$\{(env\.\w+)\}/g, "$$<$1>");
  const local = (path: string): string => (path.startsWith("$<env.") ? path : resolve(dirname(plan.file), path));
  const place = templateText(destination);
  // Which column fills a placeholder does not change the names that can come out.
  const pattern = place.replace(/\$<(?!env\.)[^>]*?(\.strftime\(.*?\))?>/g, "$$<$1>");
  const target =
    (isTable: boolean) =>
    (label: string, ...levels: string[]): Target => ({ label, address: [options.type, ...levels], isTable });
  const files = target(false);
  const tables = target(true);
  switch (options.type) {
    case "stdout":
      return files("stdout");
    case "file":
      return files(place, local(pattern));
    case "s3":
      return files(`s3://${spell(options.bucket)}/${place}`, spell(options.bucket), pattern);
    case "duckdb":
      return tables(`${place} in ${spell(options.database)}`, local(spell(options.database)), pattern.toLowerCase());
    case "bigquery": {
      const levels = [spell(options.project), spell(options.dataset)];
      return tables([...levels, place].filter(Boolean).join("."), ...levels, pattern);
    }
    case "maxcompute":
      return tables(`${spell(options.project)}.${place}`, spell(options.project), pattern.split("/")[0].toLowerCase());
  }
}

/** Whether two targets may be one place, given that a level from the environment or the credentials can be anything. */
export function mayCoincide(a: Target, b: Target): boolean {
  const isOpen = (level: string): boolean => level === "" || level.includes("$<env.");
  return a.address.every(
    (level, index) => level === b.address[index] || (index > 0 && (isOpen(level) || isOpen(b.address[index]))),
  );
}

/** How a sink's tables are partitioned, in words. */
export function partitioningOf({ options }: SinkPlan): string {
  if (options.type === "bigquery" && options.partition) {
    return `by ${options.partition.by} of ${options.partition.field?.toLowerCase() ?? "ingestion"}`;
  }
  const keys = options.type === "maxcompute" ? Object.keys(options.partition ?? {}) : [];
  return keys.length > 0 ? `by ${keys.join(", ").toLowerCase()}` : "none";
}

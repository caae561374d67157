import { dirname, resolve } from "node:path";
import { tokenize } from "../placeholders.ts";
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
  /** The same for two sinks whose rows can land in one place. */
  readonly key: string;
  /** Whether that place holds rows of one schema. */
  readonly isTable: boolean;
}

export function targetOf(plan: Plan, { options, destination }: SinkPlan): Target {
  const spell = (text = ""): string =>
    tokenize(text)
      .map((token) => (token.kind === "text" ? token.text : token.body === "job.name" ? plan.name : `$<${token.body}>`))
      .join("");
  const local = (path: string): string => (path.startsWith("$<env.") ? path : resolve(dirname(plan.file), path));
  const place = templateText(destination);
  // Which column fills a placeholder does not change the names that can come out.
  const pattern = place.replace(/\$<(?!env\.)[^>]*?(\.strftime\(.*?\))?>/g, "$$<$1>");
  const target = (label: string, key: string, isTable: boolean): Target => ({
    label,
    key: `${options.type}:${key}`,
    isTable,
  });
  switch (options.type) {
    case "stdout":
      return target("stdout", "", false);
    case "file":
      return target(place, local(pattern), false);
    case "s3":
      return target(`s3://${spell(options.bucket)}/${place}`, `${spell(options.bucket)}/${pattern}`, false);
    case "duckdb":
      return target(
        `${place} in ${spell(options.database)}`,
        `${local(spell(options.database))}:${pattern.toLowerCase()}`,
        true,
      );
    case "bigquery": {
      const dataset = [spell(options.project), spell(options.dataset)].filter(Boolean).join(".");
      return target(`${dataset}.${place}`, `${dataset}.${pattern}`, true);
    }
    case "maxcompute": {
      const project = spell(options.project);
      return target(`${project}.${place.split("/")[0]}`, `${project}.${pattern.split("/")[0].toLowerCase()}`, true);
    }
  }
}

/** How a sink's tables are partitioned, in words. */
export function partitioningOf({ options }: SinkPlan): string {
  if (options.type === "bigquery" && options.partition) {
    return `by ${options.partition.by} of ${options.partition.field?.toLowerCase() ?? "ingestion"}`;
  }
  const keys = options.type === "maxcompute" ? Object.keys(options.partition ?? {}) : [];
  return keys.length > 0 ? `by ${keys.join(", ").toLowerCase()}` : "none";
}

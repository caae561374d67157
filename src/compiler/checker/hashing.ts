import { quote } from "../../base/wording.ts";
import { hashesInput, isOneTable } from "../../plan/queries.ts";
import { columnSites, declarationSites } from "../../spec/column-sites.ts";
import type { Site } from "../../spec/site.ts";
import type { Input } from "./disclosure.ts";
import { Exposures } from "./exposures.ts";
import type { Carrier } from "./flows.ts";
import type { CheckedJob } from "./job.ts";

/** A place where a job writes in the clear what some column hashes. */
export interface Leak {
  readonly kind: "column" | "raw" | "destination";
  readonly table: string;
  /** The column's or the sink's name. */
  readonly subject: string;
  readonly site: Site;
  /** Whether it has `allow_unhashed`. */
  readonly isMeant: boolean;
  /** The hashed column. */
  readonly secret: Carrier;
  /** A raw sink shows everything. */
  readonly shown?: Input;
}

const MEANT = 'if this is meant, add "allow_unhashed: true"';
export const labelOf = ({ column }: Pick<Carrier, "column">): string => column.join(".");

/** Names a job's columns for a message: a table's own as `table.column`, and those that all tables have as `column`. */
export function columnNamer({ plan, site }: CheckedJob): (carrier: Pick<Carrier, "table" | "column">) => string {
  const inJob = declarationSites(site);
  return (carrier) =>
    quote(`${isOneTable(plan) || inJob(carrier.column) ? "" : `${carrier.table}.`}${labelOf(carrier)}`);
}

/** Whoever can guess a value, as one can an address, can test the guess against a hash that has no key. */
export function describeShowing({ veil }: Pick<Input, "veil"> = {}): string {
  return veil && veil !== "ip_mask" ? `behind ${veil} alone, which has no key,` : "in the clear";
}

export function describeLeak({ kind, table, subject, shown }: Leak, nameOf: ReturnType<typeof columnNamer>): string {
  const holder = {
    column: `the ${shown?.except ? "remainder" : "column"} ${nameOf({ table, column: subject.split(".") })} holds`,
    raw: `the raw sink ${quote(subject)} writes`,
    destination: `the destinations of the sink ${quote(subject)} show`,
  };
  return `${holder[kind]} ${describeShowing(shown)}`;
}

/** `hashed` may come from another version of the job. */
export function leaksIn({ plan, site }: CheckedJob, exposures: Exposures, hashed: readonly Carrier[]): Leak[] {
  const sites = new Map(plan.tables.map(({ name }) => [name, columnSites(site, name)]));
  const exposureIn = exposures.finderOf(hashed);
  const columns = exposures.written.flatMap((carrier): Leak | [] => {
    const { table, column, inputs } = carrier;
    const exposure = exposureIn(inputs);
    const site = exposure && sites.get(table)?.(column);
    if (!exposure || !site) return [];
    const isMeant = site.at("allow_unhashed").node?.value === true;
    return { kind: "column", table, subject: labelOf(carrier), site, isMeant, ...exposure };
  });
  const sinks = plan.sinks.flatMap((sink): Leak | [] => {
    const isRaw = sink.encoding === "raw";
    const exposure = isRaw ? hashed.at(0) && { secret: hashed[0] } : exposureIn(exposures.shownBy(sink));
    if (!exposure) return [];
    return {
      kind: isRaw ? "raw" : "destination",
      table: sink.table,
      subject: sink.name,
      site: site.at("sinks", sink.index, isRaw ? "format" : "type"),
      isMeant: sink.options.allow_unhashed === true,
      ...exposure,
    };
  });
  return [...columns, ...sinks];
}

/** Reports where a job writes in the clear what it also hashes, in any of its tables. */
export function checkHashing(job: CheckedJob): void {
  if (!hashesInput(job.plan)) return;
  const exposures = new Exposures(job.plan);
  const nameOf = columnNamer(job);
  for (const leak of leaksIn(job, exposures, exposures.hashed).filter(({ isMeant }) => !isMeant)) {
    const message = `${describeLeak(leak, nameOf)} what ${nameOf(leak.secret)} hashes`;
    const remedy = leak.shown?.except
      ? 'add a column with "output: false" that reads that field'
      : 'give it "output: false"';
    if (leak.kind === "column") leak.site.report("unhashed-copy", message, `${remedy}; ${MEANT}`);
    else leak.site.report(leak.kind === "raw" ? "unhashed-sink" : "unhashed-copy", message, `${MEANT} to the sink`);
  }
}

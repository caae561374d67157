import type { TableShape } from "../../../compiler/emit/ddl.ts";
import type { Field } from "../../../compiler/plan.ts";
import { type Delivery, SinkError } from "../sink.ts";
import { blocksRows, unfitTable } from "../warehouse/review.ts";
import type { Dataset } from "./dataset.ts";
import { columnChanges, patchedFields, type Table, tableFor } from "./table-changes.ts";

/** What a delivery needs to know of its table. Small, since there may be thousands. */
export interface ReadyTable extends Pick<Table, "timePartitioning" | "rangePartitioning"> {
  /** When we last created the table or added to it, in milliseconds since the epoch; 0 if never. */
  readonly changedAt: number;
}

/** Makes tables ready for rows, and remembers those that are. */
export class Tables {
  readonly dataset: Dataset;
  readonly #shape: TableShape;
  /** For each schema, as JSON, the tables that are known to take it. */
  readonly #ready = new Map<string, Map<string, ReadyTable>>();
  readonly #changedAt = new Map<string, number>();

  constructor(dataset: Dataset, shape: TableShape) {
    this.dataset = dataset;
    this.#shape = shape;
  }

  async ready({ destination, schema }: Delivery, signal: AbortSignal): Promise<ReadyTable> {
    const key = JSON.stringify(schema);
    const known = this.#ready.get(key) ?? new Map<string, ReadyTable>();
    this.#ready.set(key, known);
    let table = known.get(destination);
    if (!table) {
      const { timePartitioning, rangePartitioning } = await this.prepare(destination, schema, signal);
      table = { timePartitioning, rangePartitioning, changedAt: this.#changedAt.get(destination) ?? 0 };
      known.set(destination, table);
    }
    return table;
  }

  /** The table may not be what it was: look again next time. */
  forget(name: string): void {
    for (const known of this.#ready.values()) known.delete(name);
  }

  /** Creates the table, or adds the columns that it lacks. Returns it as it then is. */
  async prepare(name: string, schema: readonly Field[], signal: AbortSignal): Promise<Table> {
    const { dataset } = this;
    let table = await dataset.get(name, signal);
    if (!table) {
      this.#changedAt.set(name, Date.now());
      table = await dataset.create(name, tableFor({ ...this.#shape, schema: this.#withNewColumns(schema) }), signal);
    }
    if (table.type && table.type !== "TABLE") {
      throw new SinkError("stop", `${dataset.label(name)} is not a table that takes rows: its type is ${table.type}`);
    }
    const changes = columnChanges(table, schema);
    const obstacles = changes.filter(blocksRows).map(({ message }) => message);
    if (obstacles.length > 0) throw unfitTable(dataset.label(name), obstacles);
    const additions = changes.filter(({ kind }) => kind === "add");
    if (additions.length === 0) return table;
    const patch = { schema: { fields: patchedFields(table, additions) } };
    this.#changedAt.set(name, Date.now());
    await dataset.patch(name, table, patch, signal);
    return { ...table, ...patch };
  }

  /** Rows may be older than the spec, which may partition or cluster by a column that they lack. */
  #withNewColumns(schema: readonly Field[]): Field[] {
    const names = new Set(schema.map(({ name }) => name.toLowerCase()));
    const added = this.#shape.schema.filter(({ name }) => !names.has(name.toLowerCase()));
    return [
      ...schema,
      ...added.map((field): Field => (field.mode === "required" ? { ...field, mode: "nullable" } : field)),
    ];
  }
}

import { randomBytes } from "node:crypto";

/** A delivery as the runtime hands it to a sink. `refused` collects what the sink turns into rejects. */
export function deliveryOf(destination: string, fields: Record<string, unknown>, rows: object[], more = {}) {
  const bytes = Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const delivery = {
    id: randomBytes(16).toString("hex"),
    destination,
    schema: Object.entries(fields).map(([name, type]) => ({
      name,
      mode: "nullable",
      ...(typeof type === "string" ? { type } : type),
    })),
    rows: rows.length,
    bytes: bytes.length,
    sealedAt: Date.now(),
    blocks: async function* () {
      yield bytes;
    },
    memo: undefined,
    refused: [] as string[],
    async save(memo, refused = []) {
      delivery.memo = memo;
      for (const { row, reason } of refused) delivery.refused.push(`${Buffer.from(row)}: ${reason}`);
    },
    ...more,
  };
  return delivery;
}

/** A value in MaxMind's encoding: text, a map, a list, or an unsigned number of 32 or 64 bits. */
function encoded(value: unknown): Buffer {
  const typed = (type: number, size: number, ...parts: Uint8Array[]) =>
    Buffer.concat([Buffer.from(type < 8 ? [(type << 5) | size] : [size, type - 7]), ...parts]);
  if (typeof value === "string") return typed(2, Buffer.byteLength(value), Buffer.from(value));
  if (typeof value === "number") return typed(6, 4, Buffer.from(value.toString(16).padStart(8, "0"), "hex"));
  if (typeof value === "bigint") return typed(9, 8, Buffer.from(value.toString(16).padStart(16, "0"), "hex"));
  if (Array.isArray(value)) return typed(11, value.length, ...value.map(encoded));
  return typed(
    7,
    Object.keys(value as object).length,
    ...Object.entries(value as object)
      .flat()
      .map(encoded),
  );
}

/** A MaxMind database of networks that do not overlap, each given by its leading bytes in hex. */
export function maxMindDatabase(records: Record<string, object>, ipVersion = 6): Buffer {
  const nodes: ({ node: number } | { offset: number } | undefined)[][] = [[]];
  const offsets = new Map<object, number>();
  let data = Buffer.alloc(0);
  for (const [hex, record] of Object.entries(records)) {
    const bits = [...Buffer.from(hex, "hex")].flatMap((byte) => [7, 6, 5, 4, 3, 2, 1, 0].map((at) => (byte >> at) & 1));
    let node = nodes[0];
    for (const bit of bits.slice(0, -1))
      node = nodes[((node[bit] ??= { node: nodes.push([]) - 1 }) as { node: number }).node];
    if (!offsets.has(record)) {
      offsets.set(record, data.length);
      data = Buffer.concat([data, encoded(record)]);
    }
    node[bits[bits.length - 1]] = { offset: offsets.get(record) as number };
  }
  const tree = Buffer.alloc(nodes.length * 6 + 16);
  nodes.forEach((node, index) => {
    for (const [side, to] of [node[0], node[1]].entries()) {
      const value = !to ? nodes.length : "node" in to ? to.node : nodes.length + 16 + to.offset;
      tree.writeUIntBE(value, index * 6 + side * 3, 3);
    }
  });
  const metadata = { node_count: nodes.length, record_size: 24, ip_version: ipVersion, build_epoch: 0 };
  return Buffer.concat([tree, data, Buffer.from("\xab\xcd\xefMaxMind.com", "latin1"), encoded(metadata)]);
}

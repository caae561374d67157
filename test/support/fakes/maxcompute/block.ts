// Reads a Tunnel block the slow, plain way, and checks every checksum.

export class BadBlock extends Error {}

function crc32c(parts: Buffer[]) {
  let crc = 0xffffffff;
  for (const byte of Buffer.concat(parts)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ 0x82f63b78 : crc >>> 1;
  }
  return BigInt(~crc >>> 0);
}

function littleEndian(value: bigint, size: number) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(64, value));
  return bytes.subarray(0, size);
}

const isoTime = (seconds: bigint, nanos: bigint) =>
  new Date(Number(seconds) * 1000).toISOString().slice(0, 19) +
  `.${String(nanos).padStart(9, "0")}`.replace(/\.?0*$/, "");

/** Values look as they do in Rowcast's own JSON rows, but for integers, which are bigints. */
export function readBlock(block: Buffer, columns: { name: string; type: string; nullable: boolean }[]) {
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw new BadBlock(problem);
  };
  let at = 0;
  let checked: Buffer[] = [];
  const take = (size: number) => {
    check(at + size <= block.length, "the block ends early");
    return block.subarray(at, (at += size));
  };
  const varint = (): bigint => {
    const [byte] = take(1);
    return byte < 128 ? BigInt(byte) : BigInt(byte - 128) + 128n * varint();
  };
  const signed = (size = 8) => {
    const raw = varint();
    const value = raw % 2n ? -(raw + 1n) / 2n : raw / 2n;
    checked.push(littleEndian(value, size));
    return value;
  };
  const fixed = (size: number) => checked[checked.push(take(size)) - 1];
  const text = () => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(fixed(Number(varint())));
  const integer = (bits: number) => () => {
    const value = signed();
    check(BigInt.asIntN(bits, value) === value && value !== -(2n ** 63n), `${value} is out of range`);
    return value;
  };
  const limited = (length: number) => {
    const value = text();
    check([...value].length <= length, "text is too long");
    return value;
  };
  const decimal = (precision = 38, scale = 18) => {
    const value = text();
    check(new RegExp(`^-?\\d{1,${precision - scale}}(\\.\\d{0,${scale}})?$`).test(value), `${value} does not fit`);
    return value;
  };
  const readers = {
    bigint: [0, integer(64)],
    int: [0, integer(32)],
    smallint: [0, integer(16)],
    tinyint: [0, integer(8)],
    boolean: [0, () => fixed(1)[0] === 1],
    double: [1, () => fixed(8).readDoubleLE()],
    float: [5, () => fixed(4).readFloatLE()],
    string: [2, text],
    json: [2, text],
    varchar: [2, limited],
    decimal: [2, decimal],
    binary: [2, () => fixed(Number(varint())).toString("base64")],
    date: [0, () => isoTime(signed() * 86_400n, 0n).slice(0, 10)],
    datetime: [0, () => new Date(Number(signed())).toISOString()],
    timestamp: [2, () => `${isoTime(signed(), signed(4))}Z`],
    timestamp_ntz: [2, () => isoTime(signed(), signed(4))],
  };

  const rows = [];
  const rowChecksums: Buffer[] = [];
  let values = new Map<number, unknown>();
  for (let tag = Number(varint()); tag !== 33554430 * 8; tag = Number(varint())) {
    const field = Math.floor(tag / 8);
    if (field === 33553408) {
      const checksum = varint();
      check(checksum === crc32c(checked), "a row's checksum is wrong");
      check(
        columns.every(({ nullable }, index) => nullable || values.has(index + 1)),
        "null in a NOT NULL column",
      );
      rowChecksums.push(littleEndian(checksum, 4));
      rows.push(Object.fromEntries(columns.map(({ name }, index) => [name, values.get(index + 1) ?? null])));
      [checked, values] = [[], new Map()];
      continue;
    }
    check(field <= columns.length && field > Math.max(0, ...values.keys()), `field ${field} is out of place`);
    const [type, ...sizes] = columns[field - 1].type.match(/\w+/g);
    const [wireType, read] = readers[type];
    check(tag % 8 === wireType, `field ${field} has the wrong wire type`);
    checked.push(littleEndian(BigInt(field), 4));
    values.set(field, read(...sizes.map(Number)));
  }
  check(values.size === 0 && signed() === BigInt(rows.length), "the row count is wrong");
  check(varint() === 33554431n * 8n && varint() === crc32c(rowChecksums), "the block's checksum is wrong");
  check(at === block.length, "bytes follow the trailer");
  return rows;
}

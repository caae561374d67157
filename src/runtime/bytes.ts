/** Copies `bytes` into `room` and returns the copy. `set` and `copy` take ten times as long on shared memory. */
export function copyInto(room: Buffer, bytes: Uint8Array, offset = 0): Buffer {
  const copy = room.subarray(offset, offset + bytes.length);
  return bytes.length === 0 ? copy : copy.fill(bytes);
}

export function copyOf(bytes: Uint8Array): Buffer {
  return copyInto(Buffer.allocUnsafe(bytes.length), bytes);
}

/** Enough to know every compression. */
const SIGNATURE_BYTES = 10;

/** The stream that `open` makes of this one, given its first bytes: a signature's worth, or a line if that is less. */
export async function* byHead(
  stream: AsyncIterable<Uint8Array>,
  open: (head: Uint8Array, whole: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const blocks = stream[Symbol.asyncIterator]();
  try {
    let head: Uint8Array = new Uint8Array();
    while (head.length < SIGNATURE_BYTES && !head.includes(0x0a)) {
      const next = await blocks.next();
      if (next.done) break;
      head = Buffer.concat([head, next.value]);
    }
    const whole = async function* (): AsyncGenerator<Uint8Array> {
      yield head;
      yield* { [Symbol.asyncIterator]: () => blocks };
    };
    if (head.length > 0) yield* open(head, whole());
  } finally {
    // Not awaited: it queues behind a read that may never end.
    blocks.return?.().catch(() => {});
  }
}

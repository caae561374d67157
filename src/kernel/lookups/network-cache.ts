import { groups, IPV4_OFFSET, isIpv4 } from "../functions/addresses.ts";

/** A node has a cell for each value of four bits, and so is one line of the processor's cache. */
const STRIDE = 4;
const NODE_CELLS = 1 << STRIDE;
const MAX_CELLS = 2 << 20;
const [IPV4_ROOT, IPV6_ROOT] = [0, NODE_CELLS];

const digitAt = (bit: number): number => (groups[bit >> 4] >> (12 - (bit & 15))) & 15;

/**
 * Remembers a positive number for each network that a database has answered for, as a tree of addresses' bits. One
 * answer so serves all of a network's addresses. Each method is about the address in `groups`.
 */
export class NetworkCache {
  /** 0 where nothing is known, a value, or the negated place of a node. */
  private readonly cells = new Int32Array(MAX_CELLS);
  private top = 2 * NODE_CELLS;

  get isFull(): boolean {
    return this.top + (128 / STRIDE) * NODE_CELLS > MAX_CELLS;
  }

  /** The value, or 0. */
  get(): number {
    const { cells } = this;
    let bit = isIpv4() ? IPV4_OFFSET : 0;
    let cell = cells[(bit === 0 ? IPV6_ROOT : IPV4_ROOT) + digitAt(bit)];
    while (cell < 0) cell = cells[digitAt((bit += STRIDE)) - cell];
    return cell;
  }

  /** `bits` is the length of the network in its own family. */
  set(bits: number, value: number): void {
    const { cells } = this;
    let [bit, node] = isIpv4() ? [IPV4_OFFSET, IPV4_ROOT] : [0, IPV6_ROOT];
    for (; bits > STRIDE; bits -= STRIDE, bit += STRIDE) {
      const cell = node + digitAt(bit);
      if (cells[cell] >= 0) cells[cell] = NODE_CELLS - (this.top += NODE_CELLS);
      node = -cells[cell];
    }
    const count = 1 << (STRIDE - bits);
    const first = node + (digitAt(bit) & -count);
    for (let cell = first; cell < first + count; cell++) cells[cell] = value;
  }

  clear(): void {
    this.cells.fill(0, 0, this.top);
    this.top = 2 * NODE_CELLS;
  }
}

/**
 * FarmHash's Fingerprint64. V8 computes a `bigint` in a register as long as it goes from one 64-bit cell to another,
 * and allocates it otherwise. So the steps here keep all their numbers in `cells`.
 */
import { bytes, view } from "../memory/heap.ts";
import { type Integer, integerOf, type Text } from "./values.ts";

const K0 = 0xc3a5c85c97cb3127n;
const K1 = 0xb492b66fbe98f273n;
const K2 = 0x9ae16a3b2f90404fn;

/** `V` and `W` are pairs. The hash ends up in `X`. */
const X = 0;
const Y = 1;
const Z = 2;
const V = 3;
const W = 5;
const FACTOR = 7;
const SPARE = 8;
/** Up to eight words of the input. */
const INPUT = 9;
const cells = new BigUint64Array(INPUT + 8);
const halves = new Int32Array(cells.buffer);

/** Reads `count` words into the cells from `cell` on. `getBigUint64` would allocate each. */
function load(cell: number, at: number, count: number): void {
  for (let index = 0; index < 2 * count; index++) halves[2 * cell + index] = view.getInt32(at + 4 * index, true);
}

/** To the right, by any count but 0 and 32. */
function rotate(cell: number, count: number): void {
  const low = halves[2 * cell + (count >> 5)];
  const high = halves[2 * cell + 1 - (count >> 5)];
  halves[2 * cell] = (low >>> count) | (high << -count);
  halves[2 * cell + 1] = (high >>> count) | (low << -count);
}

/** `cell ^= cell >> 47`. */
function shiftMix(cell: number): void {
  halves[2 * cell] ^= halves[2 * cell + 1] >>> 15;
}

/** Hashes two cells into the first. */
function mix(first: number, second: number): void {
  for (let round = 0; round < 2; round++) {
    cells[first] = (cells[first] ^ cells[second]) * cells[FACTOR];
    shiftMix(first);
  }
  cells[first] *= cells[FACTOR];
}

function hashUpTo3(start: number, length: number): void {
  const head = BigInt(bytes[start] + (bytes[start + (length >> 1)] << 8));
  const tail = BigInt(length + (bytes[start + length - 1] << 2));
  cells[X] = (head * K2) ^ (tail * K0);
  shiftMix(X);
  cells[X] *= K2;
}

function hashUpTo7(start: number, end: number): void {
  cells[X] = BigInt(end - start) + BigInt(view.getUint32(start, true)) * 8n;
  cells[Y] = BigInt(view.getUint32(end - 4, true));
  mix(X, Y);
}

function hashUpTo16(start: number, end: number): void {
  load(V, start, 1);
  load(W, end - 8, 1);
  cells[V] += K2;
  cells[X] = cells[W];
  cells[Y] = cells[V];
  rotate(X, 37);
  rotate(Y, 25);
  cells[X] = cells[X] * cells[FACTOR] + cells[V];
  cells[Y] = (cells[Y] + cells[W]) * cells[FACTOR];
  mix(X, Y);
}

/** Hashes `V`, `W` and `Y` into `X`. `Z` keeps what `X` was before its last mixing. */
function hashFourWords(): void {
  cells[X] = cells[V] + cells[V + 1];
  cells[Z] = cells[W + 1];
  rotate(X, 43);
  rotate(Z, 30);
  rotate(Y, 18);
  cells[Z] += cells[X] + cells[W];
  cells[X] = cells[Z];
  cells[Y] += cells[V] + cells[W + 1];
  mix(X, Y);
}

function hashUpTo64(start: number, end: number): void {
  const isShort = end - start <= 32;
  load(V, start, 2);
  load(W, end - 16, 2);
  if (isShort) cells[V] *= K1;
  else cells[V] *= K2;
  cells[W] *= K2;
  cells[W + 1] *= cells[FACTOR];
  cells[Y] = cells[V + 1] + K2;
  hashFourWords();
  if (isShort) return;
  cells[Y] = cells[V];
  load(V, start + 16, 2);
  load(INPUT, end - 32, 2);
  cells[V] *= cells[FACTOR];
  cells[Y] += cells[V + 1];
  cells[W + 1] = (cells[Z] + cells[INPUT]) * cells[FACTOR];
  cells[W] = (cells[X] + cells[INPUT + 1]) * cells[FACTOR];
  hashFourWords();
}

/** Hashes four words of the input into a pair that holds two seeds. */
function hashIntoPair(pair: number, input: number): void {
  cells[pair] += cells[input];
  cells[pair + 1] += cells[pair] + cells[input + 3];
  rotate(pair + 1, 21);
  cells[pair + 1] += cells[pair];
  cells[pair] += cells[input + 1] + cells[input + 2];
  cells[SPARE] = cells[pair];
  rotate(SPARE, 44);
  cells[pair + 1] += cells[SPARE];
  cells[pair] += cells[input + 3];
}

function hashBlock(at: number, weight: number): void {
  load(INPUT, at, 8);
  cells[X] += cells[Y] + cells[V] + cells[INPUT + 1];
  cells[Y] += cells[V + 1] + cells[INPUT + 6];
  cells[Z] += cells[W];
  rotate(X, 37);
  rotate(Y, 42);
  rotate(Z, 33);
  // `X` and `Z` change places in each round.
  cells[SPARE] = (cells[X] * cells[FACTOR]) ^ (cells[W + 1] * BigInt(weight));
  cells[Y] = cells[Y] * cells[FACTOR] + cells[V] * BigInt(weight) + cells[INPUT + 5];
  cells[X] = cells[Z] * cells[FACTOR];
  cells[Z] = cells[SPARE];
  cells[V] = cells[V + 1] * cells[FACTOR];
  cells[V + 1] = cells[Z] + cells[W];
  cells[W] = cells[X] + cells[W + 1];
  cells[W + 1] = cells[Y] + cells[INPUT + 2];
  hashIntoPair(V, INPUT);
  hashIntoPair(W, INPUT + 4);
}

function hashLong(start: number, end: number): void {
  for (let half = 2 * V; half < 2 * FACTOR; half++) halves[half] = 0;
  cells[X] = cells[Y] = 81n;
  load(INPUT, start, 1);
  cells[X] = cells[X] * K2 + cells[INPUT];
  cells[Y] = cells[Y] * K1 + 113n;
  cells[Z] = cells[Y] * K2 + 113n;
  shiftMix(Z);
  cells[Z] *= K2;
  cells[FACTOR] = K1;
  for (let at = start; at + 64 < end; at += 64) hashBlock(at, 1);

  cells[FACTOR] += (cells[Z] & 255n) * 2n;
  cells[W] += BigInt((end - start - 1) & 63);
  cells[V] += cells[W];
  cells[W] += cells[V];
  hashBlock(end - 64, 9);
  mix(V, W);
  mix(V + 1, W + 1);
  shiftMix(Y);
  cells[V + 1] += cells[X];
  cells[X] = cells[V] + cells[Y] * K0 + cells[Z];
  mix(X, V + 1);
}

export function farmFingerprint({ start, end }: Text): Integer | null {
  const length = end - start;
  cells[X] = K2;
  cells[FACTOR] = cells[X] + BigInt(2 * length);
  if (length > 64) hashLong(start, end);
  else if (length > 16) hashUpTo64(start, end);
  else if (length > 7) hashUpTo16(start, end);
  else if (length > 3) hashUpTo7(start, end);
  else if (length > 0) hashUpTo3(start, length);
  return integerOf(BigInt.asIntN(64, cells[X]));
}

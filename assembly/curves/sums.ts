// Both signature schemes reduce to a·B + b·K, for the base point B and a key K. This module computes a batch of such sums.
// Nothing here is secret, so nothing runs in constant time.
import { LANES } from "../../src/keys/curves/abi";
import { ELEMENT } from "./field";
import { exchangeLanes, gather } from "./lanes";
import { MAX_TERMS_PER_SIGNATURE, POINT, POINTS, TERMS } from "./memory";
import { addPoints, Y } from "./points";
import { digitCount, ENTRY, listTerms } from "./tables";

const TERMS_SIZE: usize = 4 * MAX_TERMS_PER_SIGNATURE;
const PREFETCH_SINK = memory.data(4, 4);

export function setScalars(index: usize, baseScalar: usize, keyScalar: usize, table: usize): void {
  listTerms(TERMS + TERMS_SIZE * index, baseScalar, 0);
  listTerms(TERMS + TERMS_SIZE * index + 4 * digitCount, keyScalar, table);
}

/** Prefetches the entries, so that their cache misses overlap. */
function prefetchEntries(terms: usize, count: usize): void {
  let checksum = 0;
  for (let address = terms; address < terms + TERMS_SIZE * count; address += TERMS_SIZE) {
    for (let lane: usize = 0; lane < <usize>LANES; lane++) {
      const entry = load<usize>(address + 4 * lane);
      checksum ^= load<u8>(entry) ^ load<u8>(entry, ENTRY - 2);
    }
  }
  store<i32>(PREFETCH_SINK, checksum);
}

/** Puts four terms into the lanes of a point. */
function loadTerms(point: usize, terms: usize): void {
  const a = load<usize>(terms) & ~1;
  const b = load<usize>(terms, 4) & ~1;
  const c = load<usize>(terms, 8) & ~1;
  const d = load<usize>(terms, 12) & ~1;
  gather(point, a, b, c, d, ENTRY);
  const negative = i32x4.shr_s(i32x4.shl(v128.load(terms), 31), 31);
  for (let offset = point + Y; offset < point + Y + ELEMENT; offset += 16)
    v128.store(offset, i16x8.sub(v128.xor(v128.load(offset), negative), negative));
}

/** POINTS holds `rows` rows of `count` points. Adds the last rows to the first until one is left. */
function addRows(rows: usize, count: usize): bool {
  for (; rows > 1; rows -= rows / 2) {
    const addedRowCount = rows / 2;
    if (!addPoints(POINTS, POINTS, POINTS + POINT * count * (rows - addedRowCount), POINT, count * addedRowCount))
      return false;
  }
  return true;
}

/** The number of four-lane points that `count` sums occupy. */
export function getPointCount(count: usize): usize {
  return (count + LANES - 1) / LANES;
}

/**
 * Leaves sum i in POINTS, in lane i / n of point i % n, for n of `getPointCount(count)`. False if a formula failed, which
 * leaves the whole batch undecided.
 */
export function sumTerms(count: usize): bool {
  const rows: usize = (digitCount * 2) / LANES;
  for (let row: usize = 0; row < rows; row++) {
    const terms = TERMS + 4 * LANES * row;
    prefetchEntries(terms, count);
    for (let index: usize = 0; index < count; index++)
      loadTerms(POINTS + POINT * (count * row + index), terms + TERMS_SIZE * index);
  }
  if (!addRows(rows, count)) return false;

  // Each point now holds four quarters of one sum. Transposed, they are four rows of quarters, with one sum per lane.
  const points = getPointCount(count);
  for (let spare = count; spare < points * LANES; spare++) memory.copy(POINTS + POINT * spare, POINTS, POINT);
  for (let index: usize = 0; index < points; index++) exchangeLanes(POINTS + POINT * index, POINT * points, POINT);
  return addRows(LANES, points);
}

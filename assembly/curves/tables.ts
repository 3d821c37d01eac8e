// A table holds every multiple of a point that a digit of a scalar can select, so multiplying takes no doublings.
// Entry j of row i is (j + 1)·2^(i·digitBits) times the point. Table 0 is that of the base point.
import { LANES } from "../../src/keys/curves/abi";
import { loadElements } from "./field";
import { combine, INTEGER, loadInteger, WORD_BITS } from "./integers";
import { exchangeLanes, scatter } from "./lanes";
import { growMemory, INPUT, POINT, POINTS, SCALAR_BITS, TABLES } from "./memory";
import { addPoints, doublePoint } from "./points";

/** One lane of a point. */
export const ENTRY: usize = POINT / LANES;
/** Both group orders exceed 2 to this power. */
const MIN_ORDER_BITS = 255;

let digitBits: usize = 0;
export let digitCount: usize = 0;
let rowEntries: usize = 0;
let rowSize: usize = 0;
let tableSize: usize = 0;
/** This multiple of the group order reaches into the last digit. */
let orderMultiple: i64 = 0;

/** The number of points on the curve. */
export const GROUP_ORDER = memory.data(<i32>INTEGER, 8);
/** With a zero after it, for the last digit to read. */
const SCALAR = memory.data(<i32>INTEGER + 4, 8);
/** The first entry of the next row to build. */
const STEP = memory.data(<i32>POINT, 16);

export function configureTables(orderBytes: usize, bits: usize): void {
  loadInteger(GROUP_ORDER, orderBytes);
  digitBits = bits;
  digitCount = SCALAR_BITS / bits;
  rowEntries = 1 << (bits - 1);
  rowSize = rowEntries * ENTRY;
  tableSize = digitCount * rowSize;
  orderMultiple = 1 << max(0, <i32>(SCALAR_BITS - bits) - MIN_ORDER_BITS);
}

/** Fills a table for the x and y in INPUT. False if there is no memory for it, or if the point has small order. */
export function buildTable(table: usize): bool {
  const start = TABLES + tableSize * table;
  if (!growMemory(start + tableSize)) return false;
  loadElements(STEP, INPUT, 2);
  for (let rows = start; rows < start + tableSize; rows += LANES * rowSize) if (!buildRows(rows)) return false;
  return true;
}

/** Fills four rows, one in each lane. */
function buildRows(rows: usize): bool {
  for (let lane: usize = 0; lane < <usize>LANES; lane++) {
    memory.copy(POINTS + POINT * lane, STEP, POINT);
    for (let bit: usize = 0; bit < digitBits; bit++) if (!doublePoint(STEP, STEP)) return false;
  }
  exchangeLanes(POINTS, POINT, POINT);
  // Adding the last multiple to each that is known doubles how many are known.
  for (let knownCount: usize = 1; knownCount < rowEntries; knownCount *= 2) {
    const last = POINTS + POINT * (knownCount - 1);
    if (knownCount > 1 && !addPoints(last + POINT, POINTS, last, 0, knownCount - 1)) return false;
    if (!doublePoint(last + POINT * knownCount, last)) return false;
  }
  for (let index: usize = 0; index < rowEntries; index++)
    scatter(POINTS + POINT * index, rows + ENTRY * index, rowSize, ENTRY);
  return true;
}

/**
 * Lists the entries whose sum is a scalar below 2^256 times a table's point. No affine point represents a zero digit,
 * so zero digits are eliminated: adding a multiple of the group order raises the last digit, and any other becomes minus one step of the next row.
 */
export function listTerms(to: usize, scalar: usize, table: usize): void {
  combine(SCALAR, 1, scalar, orderMultiple, GROUP_ORDER);
  let next = SCALAR;
  let pending: u64 = 0;
  let pendingBits: u64 = 0;
  let carry = 0;
  for (let digitIndex: usize = 0; digitIndex < digitCount; digitIndex++) {
    if (pendingBits < digitBits) {
      pending |= (<u64>load<u32>(next)) << pendingBits;
      pendingBits += WORD_BITS;
      next += 4;
    }
    let digit = (<i32>pending & (2 * <i32>rowEntries - 1)) + carry;
    pending >>= digitBits;
    pendingBits -= digitBits;
    carry = (digit + <i32>rowEntries) >> <i32>digitBits;
    digit -= carry << (<i32>digitBits);
    if (digit === 0) {
      // The next row's first entry lies just past this row's last.
      digit = -(<i32>rowEntries + 1);
      carry++;
    }
    store<usize>(
      to + 4 * digitIndex,
      TABLES + tableSize * table + rowSize * digitIndex + ENTRY * (abs(digit) - 1) + usize(digit < 0),
    );
  }
}

// Tables for a vector lookup of any character in one row of 256 code points. Each is built at first use.
//
// A row is 16 groups of 16 columns. A character's class is `byGroup[group] & byColumn[column]`. Each of seven bits
// represents a set of columns that some groups share: the low bits for marks, the others for characters that may
// change. If a row needs more sets, the last ones are merged, which only adds false positives.
import { MAY_COMPOSE, QUICK_VALUES, ROWS } from "./tables";

/** Set in every class, since a failed lookup gives 0. A character with no other bit set is stable. */
export const IN_ROW: u32 = 0x80;
const SET_BITS: u32 = 7;
const MAX_MARK_SETS: u32 = 3;

@unmanaged
export class Row {
  byGroup: v128;
  byColumn: v128;
  /** The highest class of a character that never changes. It is 0 until the row is built. */
  maxStableClass: u32;
}

const ROW_SIZE: usize = 48;
/** The columns in each set, as a bit mask. */
const SETS = memory.data(4 * SET_BITS, 4);

function addBit(lanes: usize, lane: usize, bit: u32): void {
  store<u8>(lanes + lane, <u32>load<u8>(lanes + lane) | (1 << bit));
}

/** Assigns bits from `first` up to `limit` to characters with a quick value in the range. Returns the next free bit. */
function addSets(row: usize, values: usize, minValue: u32, maxValue: u32, first: u32, limit: u32): u32 {
  let nextBit = first;
  for (let group: usize = 0; group < 16; group++) {
    let columns: u32 = 0;
    for (let column: u32 = 0; column < 16; column++) {
      const quick: u32 = load<u8>(values + 16 * group + column);
      if (quick >= minValue && quick <= maxValue) columns |= 1 << column;
    }
    if (!columns) continue;
    let bit = first;
    while (bit < nextBit && load<u32>(SETS + 4 * bit) !== columns) bit++;
    if (bit === limit) bit--;
    else if (bit === nextBit) nextBit++;
    store<u32>(SETS + 4 * bit, columns);
    addBit(row + offsetof<Row>("byGroup"), group, bit);
    for (; columns; columns &= columns - 1) addBit(row + offsetof<Row>("byColumn"), ctz(columns), bit);
  }
  return nextBit;
}

/** The row of a code point below U+10000. */
export function getRow(codePoint: u32, tables: usize): Row {
  const address = tables + ROWS + ROW_SIZE * (codePoint >> 8);
  const row = changetype<Row>(address);
  if (row.maxStableClass) return row;
  row.byGroup = row.byColumn = i8x16.splat(<i8>IN_ROW);
  const values = tables + QUICK_VALUES + (codePoint & ~0xff);
  const markSets = addSets(address, values, 1, MAY_COMPOSE - 1, 0, MAX_MARK_SETS);
  addSets(address, values, MAY_COMPOSE, 0xff, markSets, SET_BITS);
  row.maxStableClass = IN_ROW | ((1 << markSets) - 1);
  return row;
}

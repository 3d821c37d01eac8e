// Vector filters that find the candidates in a 64-byte block: the characters that normalisation may change. All other
// characters are stable.
//
// The bucket filter tests a character's first two bytes, which suffices for most scripts. Thai, Devanagari, kana and
// others share those bytes with marks, so the row filter looks up each character in one row of 256 code points.
import { getBlockMaximum, getHighNibbles, getLowNibbles, matchByte, splatByte } from "../simd";
import { getRow, IN_ROW } from "./rows";
import { BUCKETS_BY_LEAD, BUCKETS_BY_SECOND, getQuickIndex, MIN_LEAD } from "./tables";

export const BLOCK_SIZE: usize = 64;

/** One bit for each byte that starts a candidate, in the block that `findCandidateBlock` returned. */
export let candidateBits: u64 = 0;

/** The first four bytes of a character in the row filter's row, or 0 to use the bucket filter. */
let rowSample: u32 = 0;

function isBelow(block: usize, maxStableByte: v128): bool {
  return !v128.any_true(i8x16.sub_sat_u(inline.always(getBlockMaximum(block)), maxStableByte));
}

function findStableLanesByBucket(address: usize, filter: v128): u64 {
  const leads = v128.load(address);
  const buckets = v128.and(
    i8x16.swizzle(v128.load(BUCKETS_BY_LEAD), getHighNibbles(leads)),
    i8x16.swizzle(v128.load(BUCKETS_BY_SECOND), getHighNibbles(v128.load(address, 1))),
  );
  return <u32>i8x16.bitmask(matchByte(v128.and(buckets, i8x16.swizzle(filter, getLowNibbles(leads))), 0));
}

function filterByBucket(block: usize, end: usize, tables: usize): usize {
  const filter = v128.load(tables);
  const maxStableByte = splatByte(load<u8>(tables, MIN_LEAD) - 1);
  do {
    if (!inline.always(isBelow(block, maxStableByte))) {
      const stable =
        inline.always(findStableLanesByBucket(block, filter)) |
        (inline.always(findStableLanesByBucket(block + 16, filter)) << 16) |
        (inline.always(findStableLanesByBucket(block + 32, filter)) << 32) |
        (inline.always(findStableLanesByBucket(block + 48, filter)) << 48);
      candidateBits = ~stable;
      if (~stable) break;
    }
    block += BLOCK_SIZE;
  } while (block < end);
  return block;
}

/** U+4000 to U+9FFF, the common ideographs, start with these bytes. No form changes them. */
const FIRST_IDEOGRAPH_LEAD: u32 = 0xe4;
const IDEOGRAPH_LEADS: u32 = 6;

/** A mark that never changes can only be out of order, so it is a candidate only after an unstable character. */
function filterByRow(block: usize, end: usize, tables: usize): usize {
  const sample = rowSample;
  const row = getRow(inline.always(getQuickIndex(sample)), tables);
  const byGroup = row.byGroup;
  const byColumn = row.byColumn;
  const maxStableClass = splatByte(row.maxStableClass);
  // A character's last two bytes hold its index in the row. A preceding lead byte must match the row's.
  const skip = usize((sample & 0xff) >= 0xe0);
  const leadMask = splatByte(-skip);
  const rowLead = splatByte(sample & -skip);
  const rowStart = splatByte((sample >> (8 * <u32>skip)) & 0xfc);
  const minLead: u32 = load<u8>(tables, MIN_LEAD);
  const maxStableByte = splatByte(minLead - 1);
  const toTopBit = splatByte(minLead - 0x80);

  // The character before the first block is unknown, so assume that it is unstable.
  let previousUnstable: u64 = -1;
  do {
    let unstable: u64 = 0;
    if (!inline.always(isBelow(block, maxStableByte))) {
      let changing: u64 = 0;
      let lane: usize = 0;
      do {
        const lead = v128.load(block + lane);
        const last = v128.load(block + lane + skip, 1);
        // Saturation keeps the group of another row's character past the table's end.
        const quarter = v128.xor(v128.load(block + lane + skip), rowStart);
        const doubled = i8x16.add_sat_u(quarter, quarter);
        const group = v128.or(i8x16.add_sat_u(doubled, doubled), v128.and(i16x8.shr_u(last, 4), splatByte(3)));
        const classes = v128.and(
          v128.and(i8x16.swizzle(byGroup, group), i8x16.swizzle(byColumn, getLowNibbles(last))),
          i8x16.eq(v128.and(lead, leadMask), rowLead),
        );
        // The comparisons are signed. The addition moves the ideographs' leads to the bottom of that range.
        const shifted = i8x16.add(lead, splatByte(0x180 - FIRST_IDEOGRAPH_LEAD));
        const isStable = v128.or(i8x16.lt_s(shifted, splatByte(0x80 + IDEOGRAPH_LEADS)), matchByte(classes, IN_ROW));
        unstable |= (<u64>(<u32>i8x16.bitmask(v128.andnot(i8x16.sub_sat_u(lead, toTopBit), isStable)))) << lane;
        changing |= (<u64>(<u32>i8x16.bitmask(i8x16.gt_s(classes, maxStableClass)))) << lane;
        lane += 16;
      } while (lane < BLOCK_SIZE);
      // The character before starts two to four bytes back.
      const follows =
        (unstable << 2) |
        (unstable << 3) |
        (unstable << 4) |
        (previousUnstable >> 62) |
        (previousUnstable >> 61) |
        (previousUnstable >> 60);
      const candidates = unstable & (changing | follows);
      candidateBits = candidates;
      if (candidates) break;
    }
    previousUnstable = unstable;
    block += BLOCK_SIZE;
  } while (block < end);
  return block;
}

/** Returns the first block from `block` on that has a candidate, or an address at or past `end`. */
export function findCandidateBlock(block: usize, end: usize, tables: usize): usize {
  return rowSample ? filterByRow(block, end, tables) : filterByBucket(block, end, tables);
}

/** Selects the filter that rejects characters like the stable BMP character at `address`. */
export function selectFilter(address: usize, tables: usize): void {
  rowSample = findStableLanesByBucket(address, v128.load(tables)) & 1 ? 0 : load<u32>(address);
}

export function resetFilter(): void {
  rowSample = 0;
}

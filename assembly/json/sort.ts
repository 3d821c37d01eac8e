// Sorts an object's members. Each sort entry holds eight bytes of the key as an integer, and the member's address.
import { DUPLICATE_KEY } from "../../src/core/abi";
import { growMemory, KEY_ORDERS, KEY_ORDERS_SIZE } from "../memory";
import { compareKeys, findCharacterStart, getSortPrefix, measureCommonKeyPrefix } from "./keys";
import { getMember, MEMBER_SIZE, Member, throwMemberFault } from "./parser-state";

export const ENTRY_SIZE: usize = 16;

// Documents repeat a few object shapes, so each permutation is cached in a slot: a count, then an index for each
// member. It is a prediction, validated at each use.
const SLOT_SIZE: usize = 128;
export const MAX_CACHED_MEMBERS: usize = SLOT_SIZE - 1;
/** Runs up to this many bytes of entries are sorted by insertion. */
const INSERTION_SORT_SIZE: usize = 6 * ENTRY_SIZE;

export function getEntryMember(entry: usize): Member {
  return getMember(load<usize>(entry, 8));
}

function isBefore(a: usize, b: usize): bool {
  const prefixA = load<u64>(a);
  const prefixB = load<u64>(b);
  return prefixA !== prefixB ? prefixA < prefixB : compareKeys(getEntryMember(a), getEntryMember(b)) < 0;
}

function isAscending(entries: usize, size: usize): bool {
  for (let entry = entries + ENTRY_SIZE; entry < entries + size; entry += ENTRY_SIZE) {
    if (!inline.always(isBefore(entry - ENTRY_SIZE, entry))) return false;
  }
  return true;
}

/** A stable merge sort into `output`. Both ranges start with the same entries. */
function mergeSort(source: usize, output: usize, size: usize): void {
  if (size <= INSERTION_SORT_SIZE) {
    for (let next = ENTRY_SIZE; next < size; next += ENTRY_SIZE) {
      let insertAddress = output + next;
      for (
        ;
        insertAddress > output && inline.always(isBefore(source + next, insertAddress - ENTRY_SIZE));
        insertAddress -= ENTRY_SIZE
      ) {
        v128.store(insertAddress, v128.load(insertAddress - ENTRY_SIZE));
      }
      v128.store(insertAddress, v128.load(source + next));
    }
    return;
  }
  const half = (size >> 1) & ~(ENTRY_SIZE - 1);
  mergeSort(output, source, half);
  mergeSort(output + half, source + half, size - half);
  let left = source;
  let right = source + half;
  for (; left < source + half && right < source + size; output += ENTRY_SIZE) {
    // No branch depends on the outcome, which is unpredictable.
    const step = ENTRY_SIZE & -usize(inline.always(isBefore(right, left)));
    v128.store(output, v128.load(select(right, left, step)));
    right += step;
    left += ENTRY_SIZE - step;
  }
  for (; left < source + half; left += ENTRY_SIZE, output += ENTRY_SIZE) v128.store(output, v128.load(left));
  for (; right < source + size; right += ENTRY_SIZE, output += ENTRY_SIZE) v128.store(output, v128.load(right));
}

/** Throws for the first key in input order that duplicates an earlier one. */
function throwDuplicateKey(sorted: usize, size: usize): void {
  let earliest = usize.MAX_VALUE;
  for (let entry = sorted + ENTRY_SIZE; entry < sorted + size; entry += ENTRY_SIZE) {
    if (!isBefore(entry - ENTRY_SIZE, entry)) earliest = min(earliest, changetype<usize>(getEntryMember(entry)));
  }
  throwMemberFault(DUPLICATE_KEY, getMember(earliest));
}

/** Applies the slot's cached permutation, and returns whether it sorts the entries. */
function applyCachedOrder(slot: usize, entries: usize, sorted: usize, count: usize): bool {
  if (load<u8>(slot) !== count) return false;
  for (let index: usize = 0; index < count; index++) {
    const entry = entries + ENTRY_SIZE * load<u8>(slot + index, 1);
    store<u64>(sorted + ENTRY_SIZE * index, load<u64>(entry));
    store<usize>(sorted + ENTRY_SIZE * index, load<usize>(entry, 8), 8);
  }
  return inline.always(isAscending(sorted, ENTRY_SIZE * count));
}

/** Returns the sorted entries for two or more members, or 0 if they are in order. Works in the memory after `end`. */
export function sortMembers(first: usize, end: usize): usize {
  const count = (end - first) / MEMBER_SIZE;
  const size = ENTRY_SIZE * count;
  const entries = end + MEMBER_SIZE;
  const sorted = entries + size;

  let skipped: usize = 0;
  if (count > MAX_CACHED_MEMBERS) {
    growMemory(<u64>entries + 2 * <u64>size);
    skipped = getMember(first).keyLength;
    for (let address = first; address < end && skipped; address += MEMBER_SIZE) {
      skipped = measureCommonKeyPrefix(
        getMember(first),
        getMember(address),
        min(skipped, getMember(address).keyLength),
      );
    }
    skipped = findCharacterStart(getMember(first), skipped);
  }

  let shapeHash: u64 = 0;
  for (let address = first, entry = entries; address < end; address += MEMBER_SIZE, entry += ENTRY_SIZE) {
    const prefix = inline.always(getSortPrefix(getMember(address), skipped));
    store<u64>(entry, prefix);
    store<usize>(entry, address, 8);
    shapeHash = rotl<u64>(shapeHash, 5) + prefix + getMember(address).keyLength;
  }
  if (inline.always(isAscending(entries, size))) return 0;

  const slot = KEY_ORDERS + (<usize>((shapeHash * 0x9e3779b97f4a7c15) >> 48) & (KEY_ORDERS_SIZE - SLOT_SIZE));
  if (count <= MAX_CACHED_MEMBERS && inline.always(applyCachedOrder(slot, entries, sorted, count))) return sorted;

  memory.copy(sorted, entries, size);
  mergeSort(entries, sorted, size);
  if (!isAscending(sorted, size)) throwDuplicateKey(sorted, size);
  if (count <= MAX_CACHED_MEMBERS) {
    store<u8>(slot, count);
    for (let index: usize = 0; index < count; index++) {
      store<u8>(
        slot + index,
        (changetype<usize>(getEntryMember(sorted + ENTRY_SIZE * index)) - first) / MEMBER_SIZE,
        1,
      );
    }
  }
  return sorted;
}

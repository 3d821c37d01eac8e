// Caches the normalised form of single characters and pairs, so that the scanner can skip the full algorithm.
import { REPLACEMENTS, REPLACEMENTS_SIZE } from "../memory";
import { getSequenceLength, readCodePoint } from "../utf8";
import { isBoundary, normalizeSegment } from "./segment";
import { getProperties } from "./tables";

/** Each half of REPLACEMENTS is a cache of slots. A slot starts with the replacement's bytes. */
const SLOT_SIZE: usize = 16;
const SLOTS: usize = REPLACEMENTS_SIZE / 2 / SLOT_SIZE;
const PAIR_SLOTS: usize = REPLACEMENTS + SLOTS * SLOT_SIZE;

const PAIR = memory.data(16, 16);
const REWRITTEN = memory.data(128, 16);

/** Normalises text into REWRITTEN. Returns its length, or 0 if it is too long or depends on what comes before. */
function normalizeInIsolation(start: usize, end: usize, form: i32, maxLength: usize): usize {
  const length = normalizeSegment(start, end, REWRITTEN, true) - REWRITTEN;
  return length <= maxLength && isBoundary(getProperties(readCodePoint(REWRITTEN)), form) ? length : 0;
}

// After one character's replacement comes a word: code point, form and length. The length is 0 if it cannot be used.
const MAX_SINGLE_LENGTH: usize = 12;

function cacheSingle(slot: usize, tag: u32, address: usize, form: i32): void {
  const length = normalizeInIsolation(address, address + getSequenceLength(load<u8>(address)), form, MAX_SINGLE_LENGTH);
  v128.store(slot, v128.load(REWRITTEN));
  store<u32>(slot, tag | length, MAX_SINGLE_LENGTH);
}

/** Returns the slot for the character at `address`. The session must have no pending characters. */
export function getSingleSlot(address: usize, codePoint: u32, form: i32): usize {
  const slot = REPLACEMENTS + SLOT_SIZE * (codePoint % SLOTS);
  const tag = (codePoint << 8) | (form << 4);
  if ((load<u32>(slot, MAX_SINGLE_LENGTH) & ~15) !== tag) cacheSingle(slot, tag, address, form);
  return slot;
}

export function getSingleLength(slot: usize): usize {
  return load<u8>(slot, MAX_SINGLE_LENGTH) & 15;
}

// After a pair's replacement come its length, which is 0 if it cannot be used, and a tag of both characters and the
// form.
const MAX_PAIR_LENGTH: usize = 7;
const PAIR_TAG: usize = 8;
/** 2^64 over the golden ratio, for Fibonacci hashing. */
const FIBONACCI_MULTIPLIER: u64 = 0x9e3779b97f4a7c15;

function cachePair(slot: usize, tag: u64, first: u32, address: usize, form: i32): void {
  store<u32>(PAIR, first);
  const second = PAIR + getSequenceLength(first & 0xff);
  store<u32>(second, load<u32>(address));
  const length = normalizeInIsolation(PAIR, second + getSequenceLength(load<u8>(address)), form, MAX_PAIR_LENGTH);
  store<u64>(slot, load<u64>(REWRITTEN));
  store<u8>(slot, isBoundary(getProperties(readCodePoint(PAIR)), form) ? length : 0, MAX_PAIR_LENGTH);
  store<u64>(slot, tag, PAIR_TAG);
}

/**
 * Returns the slot for the UTF-8 sequence `first` followed by the character at `address`. The session must have no
 * pending characters.
 */
export function getPairSlot(first: u32, address: usize, codePoint: u32, form: i32): usize {
  const tag = ((<u64>((codePoint << 4) | form)) << 32) | first;
  const slot = PAIR_SLOTS + SLOT_SIZE * <usize>((tag * FIBONACCI_MULTIPLIER) >> (64 - ctz<u64>(SLOTS)));
  if (load<u64>(slot, PAIR_TAG) !== tag) cachePair(slot, tag, first, address, form);
  return slot;
}

export function getPairLength(slot: usize): usize {
  return load<u8>(slot, MAX_PAIR_LENGTH);
}

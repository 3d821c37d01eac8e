// The memory map. There is no allocator: each buffer has a fixed address, and only the JSON heap at the top grows.
import { MAX_DEPTH, MAX_NON_STARTERS, OUT_OF_MEMORY, WINDOW_SIZE } from "../src/core/abi";
import { throwFault } from "./host";

/** Padding on both sides of a buffer: vector operations overrun its end, and carried bytes precede its start. */
const MARGIN: usize = 256;
const WINDOW_CAPACITY: usize = WINDOW_SIZE + 2 * MARGIN;

/** The maximum output of one window: U+FDFA expands 11 times under NFKC, plus the pending marks. */
export const MAX_OUTPUT: usize = 11 * WINDOW_SIZE + 4 * MAX_NON_STARTERS + 2 * MARGIN;

/** The compiler's static data ends below this address. */
const STATIC_DATA_END: usize = 1 << 16;

// Per-session state that persists between windows. session.ts saves and restores it.
export const SESSION: usize = STATIC_DATA_END;
export const MARKS: usize = SESSION + 256;
export const DIGITS: usize = MARKS + 4 * MAX_NON_STARTERS;
export const FRAMES: usize = DIGITS + 1024;
export const FRAME_SIZE: usize = 16;

// Working buffers. Their contents are not kept between calls.
export const SHA_INPUT: usize = FRAMES + FRAME_SIZE * (MAX_DEPTH + 8) + MARGIN;
export const INPUT: usize = SHA_INPUT + WINDOW_CAPACITY;
export const DECODED: usize = INPUT + WINDOW_CAPACITY;
export const UNESCAPED: usize = DECODED + WINDOW_CAPACITY;
/** 2 × WINDOW_SIZE bytes. It overlaps DECODED and UNESCAPED, since UTF-16 is transcoded before any step runs. */
export const UTF16_INPUT_BUFFER: usize = DECODED;
export const SCRATCH: usize = UNESCAPED + WINDOW_CAPACITY;
/** Three bitmaps, each of INPUT and DECODED with their margins. */
export const BITMAPS: usize = SCRATCH + MAX_OUTPUT;
export const BITMAPS_ORIGIN: usize = INPUT - MARGIN;
export const BITMAP_SIZE: usize = (2 * WINDOW_CAPACITY) / 8;

// Tables that are filled at first use. Pages that stay zero cost no physical memory.
export const KEY_ORDERS: usize = BITMAPS + 3 * BITMAP_SIZE;
export const KEY_ORDERS_SIZE: usize = 1 << 16;
export const UTF16_SHUFFLES: usize = KEY_ORDERS + KEY_ORDERS_SIZE;
export const REPLACEMENTS: usize = UTF16_SHUFFLES + 2 * 256 * 16;
export const REPLACEMENTS_SIZE: usize = 1 << 19;
export const UNICODE_TABLES: usize = REPLACEMENTS + REPLACEMENTS_SIZE;
const UNICODE_TABLES_SIZE: usize = 0x140000;

export const HEAP: usize = UNICODE_TABLES + UNICODE_TABLES_SIZE;

/** Makes every address below `end` usable. */
export function growMemory(end: u64): void {
  const missingPages = <i32>((end + MARGIN + 0xffff) >> 16) - memory.size();
  if (missingPages <= 0) return;
  // Each call has a fixed cost in the host, so take a little more than is needed where that is to be had.
  if (memory.grow(max(missingPages, memory.size() >> 3)) < 0 && memory.grow(missingPages) < 0)
    throwFault(OUT_OF_MEMORY, -1);
}

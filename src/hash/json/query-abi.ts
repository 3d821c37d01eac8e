// Constants shared by src/hash/engine/wasm/canonical-text.ts and assembly/json/projection.ts.

// Selector modes. query.ts documents the result of each.
export const OBJECT = 0;
export const CLOSED_OBJECT = 1;
export const PARSED = 2;
export const CACHED = 3;
export const BASE64 = 4;
export const RAW = 5;
export const OBJECTS = 6;

// Word indexes in a field descriptor. Words 0 to 3 hold the quoted key. The kernel writes START, END and SERIAL.
export const KEY_LENGTH = 4;
export const MODE = 5;
/** The address range of an object's child descriptors. For a cached member, INNER is the address of its cache. */
export const INNER = 6;
export const INNER_END = 7;
/** The address range of the member's value. START is 0 if the member is missing. */
export const START = 8;
export const END = 9;
/** Identifies a cached member's text: equal serials mean equal text. 0 means that the text is not cached. */
export const SERIAL = 10;
/** It must be cleared before each batch. */
export const WRITTEN_SLOTS = 12;
export const FIELD_WORDS = 16;

/** The number of recent values that a cached member retains, and the size of each entry in bytes. */
export const CACHE_ENTRY_COUNT = 4;
export const CACHE_ENTRY_SIZE = 1024;

// Lookup tables, decoded from the generated records at first use. As static data they would double the module's size.
import { COMBINES_BACKWARD, FORM_MASK, NFD, NFKD, PRIMARY_COMPOSITE } from "../../src/core/abi";
import { UNICODE_TABLES } from "../memory";
import { writeCodePoint } from "../utf8";
import { composeHangul, isJamo, SYLLABLE_BASE, SYLLABLE_COUNT } from "./hangul";
import { PARTS, RUN_COUNT, RUNS } from "./records.generated";

/** No character from here on has a record. */
const CODE_POINT_LIMIT: u32 = 0x30000;
const PAIR_SLOT_BITS = 12;
const QUICK_SIZE: usize = 0x14400;

/** One word a code point: flags in the low byte, then the combining class, then the index of its mapping. */
const PROPERTIES: usize = UNICODE_TABLES;
/** Each mapping is a length and that many code points. */
const MAPPINGS: usize = PROPERTIES + 4 * CODE_POINT_LIMIT;
/** An open-addressing hash table. An entry is three 21-bit code points: first, second, composite. */
const PAIRS: usize = MAPPINGS + 0x14000;
/**
 * For each form: the bucket filter's table, the lowest lead byte of a character with a quick value, a quick value for
 * each result of `getQuickIndex`, and the tables of rows.ts.
 */
const QUICK: usize = PAIRS + (8 << PAIR_SLOT_BITS);
export const MIN_LEAD: usize = 16;
export const QUICK_VALUES: usize = 32;
export const ROWS: usize = QUICK_VALUES + QUICK_SIZE;
const FORM_SIZE: usize = ROWS + 0x4000;

// A quick value is a character's combining class, or one of these two, which are above every class.
/** The character may compose with the preceding one. */
export const MAY_COMPOSE: u32 = 254;
/** The character may be replaced. */
export const MAY_CHANGE: u32 = 255;

// The filter sorts characters into eight buckets by the high nibbles of their first two bytes. The splits keep the
// letters of Greek, Cyrillic, Hebrew and Korean, and half those of Arabic, apart from the marks near them.
const C_8: u8 = 1;
const C_9AB: u8 = 2;
const D_8: u8 = 4;
const D_9: u8 = 8;
const D_AB: u8 = 16;
const E_89A: u8 = 32;
const E_B: u8 = 64;
const F_ANY: u8 = 128;
// biome-ignore format: bytes that are no leads, then leads
export const BUCKETS_BY_LEAD = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
  C_8 | C_9AB, D_8 | D_9 | D_AB, E_89A | E_B, F_ANY,
], 16);
// biome-ignore format: ASCII, continuations, leads
export const BUCKETS_BY_SECOND = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0,
  C_8 | D_8 | E_89A | F_ANY, C_9AB | D_9 | E_89A | F_ANY, C_9AB | D_AB | E_89A | F_ANY, C_9AB | D_AB | E_B | F_ANY,
  0, 0, 0, 0,
], 16);
const ENCODED = memory.data(4);

let unpackedForms = 0;

export function getProperties(codePoint: u32): u32 {
  return load<u32>(4 * select<u32>(codePoint, 0, codePoint < CODE_POINT_LIMIT), PROPERTIES);
}

export function getCombiningClass(properties: u32): u32 {
  return (properties >> 8) & 0xff;
}

export function getMapping(properties: u32): usize {
  return MAPPINGS + 4 * (properties >> 16);
}

/** Indexes a character by its first four bytes. Four-byte characters share an entry with their 63 neighbours. */
export function getQuickIndex(bytes: u32): u32 {
  const two = ((bytes & 0x1f) << 6) | ((bytes >> 8) & 0x3f);
  return select<u32>((two << 6) | ((bytes >> 16) & 0x3f), two, bytes & 0x20);
}

function hashPair(pair: u64): usize {
  return <usize>((pair * 0x9e3779b97f4a7c15) >> (64 - PAIR_SLOT_BITS));
}

/** The primary composite of two characters, or 0. */
export function compose(first: u32, second: u32): u32 {
  if (isJamo(second)) return composeHangul(first, second);
  const pair = ((<u64>first) << 21) | second;
  let slot = hashPair(pair);
  let entry = load<u64>(8 * slot, PAIRS);
  while (entry && entry >> 21 !== pair) {
    slot = (slot + 1) & ((1 << PAIR_SLOT_BITS) - 1);
    entry = load<u64>(8 * slot, PAIRS);
  }
  return <u32>entry & 0x1fffff;
}

function addPair(first: u32, second: u32, composite: u32): void {
  const pair = ((<u64>first) << 21) | second;
  let slot = hashPair(pair);
  while (load<u64>(8 * slot, PAIRS)) slot = (slot + 1) & ((1 << PAIR_SLOT_BITS) - 1);
  store<u64>(8 * slot, (pair << 21) | composite, PAIRS);
}

/** Read cursors into RUNS and PARTS. */
const RUN_CURSOR = memory.data(4, 4);
const PART_CURSOR = memory.data(4, 4);

function readVarint(cursor: usize): u32 {
  let address = load<usize>(cursor);
  let value: u32 = 0;
  let byte: u32 = 0x80;
  for (let shift: u32 = 0; byte & 0x80; shift += 7) {
    byte = load<u8>(address++);
    value |= (byte & 0x7f) << shift;
  }
  store<usize>(cursor, address);
  return value;
}

function addToQuickTable(table: usize, codePoint: u32, value: u32): void {
  writeCodePoint(ENCODED, codePoint);
  const lead = load<u8>(ENCODED);
  if (!load<u8>(table, MIN_LEAD)) store<u8>(table, lead, MIN_LEAD);
  const bucket = load<u8>(BUCKETS_BY_LEAD + (lead >> 4)) & load<u8>(BUCKETS_BY_SECOND + (load<u8>(ENCODED, 1) >> 4));
  store<u8>(table + (lead & 15), load<u8>(table + (lead & 15)) | bucket);
  store<u8>(table + getQuickIndex(load<u32>(ENCODED)), codePoint > 0xffff ? MAY_CHANGE : value, QUICK_VALUES);
}

const PREVIOUS_PARTS = memory.data(4 * 32);

function unpackMapping(mapping: usize, length: u32): void {
  store<u32>(mapping, length);
  for (let offset: usize = 0; offset < 4 * length; offset += 4) {
    const zigzag = readVarint(PART_CURSOR);
    const part = load<u32>(PREVIOUS_PARTS + offset) + ((zigzag >> 1) ^ -(zigzag & 1));
    store<u32>(PREVIOUS_PARTS + offset, part);
    store<u32>(mapping + offset, part, 4);
  }
}

/** Fills the quick table of one form and, the first time, the tables that all forms share. */
function unpackTables(form: i32, table: usize): void {
  memory.fill(PREVIOUS_PARTS, 0, 4 * 32);
  store<usize>(RUN_CURSOR, RUNS);
  store<usize>(PART_CURSOR, PARTS);
  let codePoint: u32 = 0;
  let mapping = MAPPINGS;
  for (let run = 0; run < RUN_COUNT; run++) {
    const count = readVarint(RUN_CURSOR);
    const distance = readVarint(RUN_CURSOR);
    const combiningClass = readVarint(RUN_CURSOR);
    const flags = readVarint(RUN_CURSOR);
    const length = readVarint(RUN_CURSOR);
    for (let index: u32 = 0; index < count; index++) {
      codePoint += distance;
      store<u32>(4 * codePoint, flags | (combiningClass << 8) | ((<u32>(mapping - MAPPINGS)) << 14), PROPERTIES);
      unpackMapping(mapping, length);
      if (flags & PRIMARY_COMPOSITE && !unpackedForms) addPair(load<u32>(mapping, 4), load<u32>(mapping, 8), codePoint);
      if (flags & form) addToQuickTable(table, codePoint, flags & COMBINES_BACKWARD ? MAY_COMPOSE : MAY_CHANGE);
      else if (combiningClass) addToQuickTable(table, codePoint, combiningClass);
      if (length) mapping += 4 + 4 * length;
    }
  }
  // Composed forms leave syllables whole, so only the decomposed forms need to know of them.
  if (form & (NFD | NFKD)) {
    for (let syllable = SYLLABLE_BASE; syllable < SYLLABLE_BASE + SYLLABLE_COUNT; syllable++) {
      store<u32>(4 * syllable, NFD | NFKD, PROPERTIES);
      addToQuickTable(table, syllable, MAY_CHANGE);
    }
  }
  unpackedForms |= form;
}

/** Initialises the tables for the form in `steps`, and returns the address of that form's own tables. */
export function getFormTables(steps: i32): usize {
  const form = steps & FORM_MASK;
  const table = QUICK + FORM_SIZE * ctz(form);
  if (!(unpackedForms & form)) unpackTables(form, table);
  return table;
}

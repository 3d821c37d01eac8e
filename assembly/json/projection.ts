// Locates a query's members in canonical text, so that the rest is never parsed. It runs in a dedicated instance, whose
// memory src/hash/engine/wasm/canonical-text.ts lays out.
import * as abi from "../../src/hash/json/query-abi";
import { base64Fault, decodeBase64 } from "../base64";
import { resetSession } from "../session";
import { copyBytes, measureCommonPrefix } from "../simd";
import { ANY_TEXT, findSpecialLanes } from "./bitmaps";
import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, LETTER_U, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "./characters";
import { readEscape } from "./escapes";
import { findStringEnd, findValueEnd, isContainer } from "./skip";

export const FIELD: usize = 4 * abi.FIELD_WORDS;

/** A field descriptor. query-abi.ts has the word indexes. */
@unmanaged
export class Field {
  key: v128;
  keyLength: u32;
  mode: i32;
  inner: usize;
  innerEnd: usize;
  start: usize;
  end: usize;
  serial: u32;
  /** The total number of values inserted into its cache. */
  insertionCount: u32;
  /** A bit for each cache entry whose value the current batch of batch-projection.ts contains. */
  writtenSlots: u32;
}

/** The cached text follows this header. */
@unmanaged
class CacheEntry {
  length: usize;
  serial: u32;
}

const CACHE_ENTRY_HEADER_SIZE: usize = offsetof<CacheEntry>();

/** Only strings and containers are cached. They are self-delimiting, so a prefix match is an exact match. */
function readCachedValue(field: Field, start: usize): usize {
  for (let index: u32 = 0; index < <u32>abi.CACHE_ENTRY_COUNT; index++) {
    const entry = field.inner + abi.CACHE_ENTRY_SIZE * ((field.insertionCount - index) % abi.CACHE_ENTRY_COUNT);
    const length = changetype<CacheEntry>(entry).length;
    if (!length || measureCommonPrefix(start, entry + CACHE_ENTRY_HEADER_SIZE, length) < length) continue;
    field.serial = changetype<CacheEntry>(entry).serial;
    return start + length;
  }
  const end = findValueEnd(start);
  field.serial = 0;
  // Copying overruns by up to 32 bytes.
  if (
    end - start + CACHE_ENTRY_HEADER_SIZE + 32 > <usize>abi.CACHE_ENTRY_SIZE ||
    (load<u8>(start) !== QUOTE && !isContainer(start))
  )
    return end;
  const entry = field.inner + abi.CACHE_ENTRY_SIZE * (++field.insertionCount % abi.CACHE_ENTRY_COUNT);
  field.writtenSlots &= ~(1 << (field.insertionCount % abi.CACHE_ENTRY_COUNT));
  copyBytes(entry + CACHE_ENTRY_HEADER_SIZE, start, end - start);
  changetype<CacheEntry>(entry).length = end - start;
  changetype<CacheEntry>(entry).serial = field.serial = field.insertionCount;
  return end;
}

function findField(object: Field, key: usize): usize {
  const bytes = v128.load(key);
  for (let address = object.inner; address < object.innerEnd; address += FIELD) {
    const field = changetype<Field>(address);
    if (<u32>ctz(~i8x16.bitmask(i8x16.eq(bytes, field.key))) >= field.keyLength) return address;
  }
  return 0;
}

/** Returns the object's end, or zero if it is closed and has another member. */
function readObject(object: Field, start: usize): usize {
  let address = start + 1;
  if (load<u8>(address) === CLOSE_OBJECT) return address + 1;
  do {
    const match = inline.always(findField(object, address));
    if (match) {
      const field = changetype<Field>(match);
      address += field.keyLength + 1;
      field.start = address;
      if (field.mode === abi.CACHED) address = readCachedValue(field, address);
      else
        address =
          field.mode === abi.OBJECT && load<u8>(address) === OPEN_OBJECT
            ? readObject(field, address)
            : findValueEnd(address);
      field.end = address;
    } else if (object.mode === abi.CLOSED_OBJECT) return 0;
    else address = findValueEnd(inline.always(findStringEnd(address)) + 1);
  } while (load<u8>(address++) === COMMA);
  return address;
}

/** Records in each field descriptor the range of its member in the object at `start`. Returns whether the query matches. */
export function locateMembers(fields: usize, fieldsEnd: usize, start: usize): bool {
  if (load<u8>(start) !== OPEN_OBJECT) return false;
  for (let address = fields; address < fieldsEnd; address += FIELD) changetype<Field>(address).start = 0;
  const object = changetype<Field>(fields);
  object.start = start;
  object.end = readObject(object, start);
  return object.end !== 0;
}

/**
 * Locates the members, and writes the PARSED ones to `output` as one JSON array, since one parse is much faster than
 * one per member. Returns the array's end, or 0 if the query does not match.
 */
export function projectMembers(fields: usize, fieldsEnd: usize, start: usize, output: usize): usize {
  if (!locateMembers(fields, fieldsEnd, start)) return 0;
  const list = output;
  for (let address = fields; address < fieldsEnd; address += FIELD) {
    const field = changetype<Field>(address);
    if (field.mode !== abi.PARSED || !field.start) continue;
    store<u8>(output, output === list ? OPEN_ARRAY : COMMA);
    output = copyBytes(output + 1, field.start, field.end - field.start);
  }
  store<u8>(output, CLOSE_ARRAY);
  return output + usize(output > list);
}

/** Decodes a value that is a string of base64, with no escape. Returns the end of the bytes, or zero for any other. */
export function decodeString(start: usize, end: usize, output: usize): usize {
  if (load<u8>(start) !== QUOTE) return 0;
  resetSession(0);
  output = decodeBase64(start + 1, end - 1, output, true);
  // Restore the quote, which the decoder overwrote with its sentinel.
  store<u8>(end - 1, QUOTE);
  return base64Fault < 0 ? output : 0;
}

/** Writes a string's UTF-8 and returns its end. Returns 0 for another value, or a string with a `\u` escape. */
export function unescapeString(start: usize, output: usize): usize {
  if (load<u8>(start) !== QUOTE) return 0;
  let address = start + 1;
  while (true) {
    const bytes = v128.load(address);
    v128.store(output, bytes);
    const specialLanes = inline.always(findSpecialLanes(bytes, ANY_TEXT));
    if (!specialLanes) {
      address += 16;
      output += 16;
      continue;
    }
    address += ctz(specialLanes);
    output += ctz(specialLanes);
    if (load<u8>(address) === QUOTE) return output;
    if (load<u8>(address, 1) === LETTER_U) return 0;
    store<u8>(output++, inline.always(readEscape(address)));
    address += 2;
  }
}

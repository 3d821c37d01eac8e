// Canonicalises and projects short texts, and collects the results as rows of one JSON array.
// src/hash/engine/wasm/batch-projector.ts lays out the memory, and decodes the rows.
import * as abi from "../../src/hash/json/query-abi";
import { capturedLength, capturedStart } from "../host";
import { runCaptured } from "../pipeline";
import { copyBytes } from "../simd";
import { CLOSE_ARRAY, COMMA, OPEN_ARRAY, OPEN_OBJECT, ZERO } from "./characters";
import { writeSmallInteger } from "./decimal";
import { decodeString, FIELD, Field, locateMembers } from "./projection";

/** The arguments of `appendRow` that stay the same, and the ends of its two outputs. */
@unmanaged
class Batch {
  steps: i32;
  fields: usize;
  fieldsEnd: usize;
  /** Two members of the root object, in sorted order. */
  firstOmitted: Field;
  secondOmitted: Field;
  rowsEnd: usize;
  bytesEnd: usize;
}

/** Returns the address of the comma or brace before the member's key. */
function getMemberStart(field: Field): usize {
  return field.start - field.keyLength - 2;
}

function appendBytes(batch: Batch, start: usize, end: usize): void {
  batch.bytesEnd = copyBytes(batch.bytesEnd, start, end - start);
}

/** Writes `[slot,value]`, for a value that the reader must convert. */
function writeNewValue(output: usize, slot: u32, field: Field): usize {
  store<u8>(output, OPEN_ARRAY);
  store<u8>(output, ZERO + slot, 1);
  store<u8>(output, COMMA, 2);
  output = copyBytes(output + 3, field.start, field.end - field.start);
  store<u8>(output, CLOSE_ARRAY);
  return output + 1;
}

function writeValue(batch: Batch, field: Field, output: usize): usize {
  if (field.mode === abi.PARSED) return copyBytes(output, field.start, field.end - field.start);
  if (field.mode === abi.BASE64) {
    const end = decodeString(field.start, field.end, batch.bytesEnd);
    if (end) {
      batch.bytesEnd = end;
      return writeSmallInteger(output, end);
    }
  } else if (field.serial) {
    const slot = field.serial % abi.CACHE_ENTRY_COUNT;
    if (field.writtenSlots & (1 << slot)) return writeSmallInteger(output, slot);
    field.writtenSlots |= 1 << slot;
    return writeNewValue(output, slot, field);
  }
  return writeNewValue(output, abi.CACHE_ENTRY_COUNT, field);
}

/**
 * Appends a row for the `length` bytes of JSON text in INPUT: a value for each field after the root, a bit mask of the
 * missing fields, and the end of the canonical text without the omitted members. Returns false, which ends the batch, if
 * a selected object or an omitted member is missing, or if that member is the first.
 */
export function appendRow(address: usize, length: usize): bool {
  const batch = changetype<Batch>(address);
  if (!runCaptured(batch.steps, length, false) || !locateMembers(batch.fields, batch.fieldsEnd, capturedStart))
    return false;
  const first = batch.firstOmitted;
  const second = batch.secondOmitted;
  if (!first.start || !second.start || getMemberStart(first) === capturedStart) return false;
  let output = batch.rowsEnd;
  let missingMask: u32 = 0;
  for (let index: u32 = 1; batch.fields + FIELD * index < batch.fieldsEnd; index++) {
    const field = changetype<Field>(batch.fields + FIELD * index);
    const isObject = field.mode === abi.OBJECT;
    if (isObject && (!field.start || load<u8>(field.start) !== OPEN_OBJECT)) return false;
    if (!field.start) missingMask |= 1 << (index - 1);
    store<u8>(output++, index === 1 ? OPEN_ARRAY : COMMA);
    if (field.start && !isObject) output = writeValue(batch, field, output);
    else store<u8>(output++, ZERO);
  }
  appendBytes(batch, capturedStart, getMemberStart(first));
  appendBytes(batch, first.end, getMemberStart(second));
  appendBytes(batch, second.end, capturedStart + capturedLength);
  store<u8>(output, COMMA);
  output = writeSmallInteger(output + 1, missingMask);
  store<u8>(output, COMMA);
  output = writeSmallInteger(output + 1, batch.bytesEnd);
  store<u8>(output, CLOSE_ARRAY);
  store<u8>(output, COMMA, 1);
  batch.rowsEnd = output + 2;
  return true;
}

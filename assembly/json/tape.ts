// Renders a batch of instructions from the writer of JS values as canonical text. tape-abi.ts describes the format.
import { KEEP_LONE_SURROGATES } from "../../src/core/abi";
import * as abi from "../../src/hash/json/tape-abi";
import { HEAP, INPUT } from "../memory";
import { resetSession } from "../session";
import { copyBytes, splatByte } from "../simd";
import { isContinuation } from "../utf8";
import { ANY_TEXT, findSpecialLanes } from "./bitmaps";
import { COMMA, QUOTE, SPACE } from "./characters";
import { writeSmallInteger } from "./decimal";
import { computeDigits, writeDouble } from "./double-batch";
import { escapeCharacters, escapeRange } from "./string";

function findStartLanes(bytes: v128): u32 {
  return i8x16.bitmask(i8x16.gt_s(bytes, splatByte(0xbf)));
}

/** One bit for each lead byte of a four-byte sequence, which is a surrogate pair in UTF-16. */
function findPairLanes(bytes: v128): u32 {
  return i8x16.bitmask(i8x16.sub_sat_u(bytes, splatByte(0xf0 - 0x80)));
}

/** Returns the end of `unitCount` UTF-16 code units in UTF-8 text, or 0 if they end inside a surrogate pair. */
function skipCodeUnits(address: usize, unitCount: i32): usize {
  // A code unit takes at least one byte, so each step can consume as many bytes as there are code units left.
  while (unitCount > 0) {
    const length = min(unitCount, 32);
    const mask = <u32>-1 >> (32 - length);
    const low = v128.load(address);
    const high = v128.load(address, 16);
    const starts = inline.always(findStartLanes(low)) | (inline.always(findStartLanes(high)) << 16);
    const pairs = inline.always(findPairLanes(low)) | (inline.always(findPairLanes(high)) << 16);
    unitCount -= popcnt(starts & mask) + popcnt(pairs & mask);
    address += length;
  }
  while (inline.always(isContinuation(load<u8>(address)))) address++;
  return unitCount ? 0 : address;
}

/**
 * The batch's text is in INPUT: `textSize` bytes, which encode `unitCount` code units. Returns the output's size, or
 * -1 if two strings in UTF-8 share a surrogate pair, so that each has a lone surrogate.
 */
export function renderTape(
  count: usize,
  doubleCount: usize,
  previous: u32,
  textSize: usize,
  unitCount: usize,
  isCesu8: bool,
): i32 {
  store<u8>(INPUT + textSize, 0);
  if (isCesu8) resetSession(KEEP_LONE_SURROGATES);
  if (doubleCount) computeDigits(HEAP + abi.DOUBLES, doubleCount);
  let output = HEAP + abi.OUTPUT;
  let text = INPUT;
  let doubleIndex: usize = 0;
  for (let offset: usize = 0; offset < 4 * count; offset += 4) {
    const instruction = load<u32>(offset, HEAP + abi.INSTRUCTIONS);
    const opcode = instruction & abi.OPCODE_MASK;
    const operand = instruction >> abi.OPERAND_SHIFT;
    store<u8>(output, COMMA);
    output += (previous / abi.ENDS_VALUE) & (instruction / abi.STARTS_VALUE) & 1;
    previous = instruction;
    if (opcode === abi.TOKEN) {
      output = inline.always(copyBytes(output, HEAP + abi.TOKENS + (operand >> 8), operand & 0xff));
    } else if (opcode === abi.TEXT) {
      const end = textSize > unitCount ? skipCodeUnits(text, operand >> 1) : text + (operand >> 1);
      if (!end) return -1;
      store<u8>(output, QUOTE);
      output += operand & 1;
      output = isCesu8 ? escapeCharacters(text, end, output, true) : inline.always(escapeRange(text, end, output));
      store<u8>(output, QUOTE);
      output += operand & 1;
      text = end;
    } else if (opcode === abi.INTEGER) {
      output = inline.always(writeSmallInteger(output, operand));
    } else {
      output = inline.always(writeDouble(output, HEAP + abi.DOUBLES, doubleIndex++));
    }
  }
  return <i32>(output - (HEAP + abi.OUTPUT));
}

/** Whether any of `size` bytes in INPUT needs an escape. If none does, the host hashes them in place. */
export function needsEscaping(size: usize): bool {
  const end = INPUT + size;
  v128.store(end, splatByte(SPACE));
  v128.store(end, splatByte(SPACE), 16);
  let address = INPUT;
  let special: u32 = 0;
  do {
    special = inline.always(findSpecialLanes(v128.load(address), ANY_TEXT));
    special |= inline.always(findSpecialLanes(v128.load(address, 16), ANY_TEXT));
    address += 32;
  } while (!special && address < end);
  return special !== 0;
}

// Finds where a value ends in canonical text, which is valid and has no whitespace.
import { matchByte, splatByte } from "../simd";
import { ANY_TEXT, findSpecialLanes } from "./bitmaps";
import { BACKSLASH, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "./characters";

/** Or-ed into a square bracket, this makes it a brace. */
const AS_BRACE: u8 = OPEN_OBJECT ^ OPEN_ARRAY;

function joinLanes(a: v128, b: v128, c: v128, d: v128): u64 {
  const low = <u32>(i8x16.bitmask(a) | (i8x16.bitmask(b) << 16));
  return <u64>low | ((<u64>(i8x16.bitmask(c) | (i8x16.bitmask(d) << 16))) << 32);
}

/** A bit for each of 64 bytes that has this value. */
function findByteBits(block: usize, value: u32): u64 {
  const a = matchByte(v128.load(block), value);
  const b = matchByte(v128.load(block, 16), value);
  const c = matchByte(v128.load(block, 32), value);
  const d = matchByte(v128.load(block, 48), value);
  return inline.always(joinLanes(a, b, c, d));
}

function findBracketLanes(address: usize): v128 {
  const asBraces = v128.or(v128.load(address), splatByte(AS_BRACE));
  return v128.or(matchByte(asBraces, OPEN_OBJECT), matchByte(asBraces, CLOSE_OBJECT));
}

function findBracketBits(block: usize): u64 {
  const a = inline.always(findBracketLanes(block));
  const b = inline.always(findBracketLanes(block + 16));
  const c = inline.always(findBracketLanes(block + 32));
  const d = inline.always(findBracketLanes(block + 48));
  return inline.always(joinLanes(a, b, c, d));
}

function findContainerEnd(start: usize): usize {
  let depth = 0;
  /** All ones inside a string. */
  let inString: u64 = 0;
  /** 1 if the block's first byte follows a backslash that escapes it. */
  let nextIsEscaped: u64 = 0;
  let block = start;
  while (true) {
    let escaped = nextIsEscaped;
    nextIsEscaped = 0;
    for (let escapes = inline.always(findByteBits(block, BACKSLASH)) & ~escaped; escapes; ) {
      const first = escapes & -escapes;
      escaped |= first << 1;
      nextIsEscaped = first >> 63;
      escapes &= ~(first | escaped);
    }
    // A running xor of the quotes sets the bits from each opening one to its closing one.
    let strings = inline.always(findByteBits(block, QUOTE)) & ~escaped;
    strings ^= strings << 1;
    strings ^= strings << 2;
    strings ^= strings << 4;
    strings ^= strings << 8;
    strings ^= strings << 16;
    strings ^= (strings << 32) ^ inString;
    inString = <i64>strings >> 63;

    for (let brackets = inline.always(findBracketBits(block)) & ~strings; brackets; brackets &= brackets - 1) {
      const address = block + <usize>ctz(brackets);
      depth += (load<u8>(address) | AS_BRACE) === OPEN_OBJECT ? 1 : -1;
      if (!depth) return address + 1;
    }
    block += 64;
  }
}

export function findStringEnd(start: usize): usize {
  let address = start + 1;
  while (true) {
    const bytes = v128.load(address);
    const specialLanes = inline.always(findSpecialLanes(bytes, ANY_TEXT));
    if (!specialLanes) {
      address += 16;
      continue;
    }
    address += ctz(specialLanes);
    if (load<u8>(address) === QUOTE) return address + 1;
    address += 2;
  }
}

export function isContainer(value: usize): bool {
  return (load<u8>(value) | AS_BRACE) === OPEN_OBJECT;
}

/** Returns the end of a member's value. */
export function findValueEnd(start: usize): usize {
  if (load<u8>(start) === QUOTE) return findStringEnd(start);
  if (isContainer(start)) return findContainerEnd(start);
  let address = start;
  while (load<u8>(address) !== COMMA && load<u8>(address) !== CLOSE_OBJECT) address++;
  return address;
}

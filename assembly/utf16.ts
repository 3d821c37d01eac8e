// Transcodes UTF-16 to UTF-8. Each vector is encoded at a fixed width, and a shuffle from a table then removes the unused
// bytes, as in Lemire and Muła, "Transcoding billions of Unicode characters per second with SIMD instructions".
import { WINDOW_SIZE } from "../src/core/abi";
import { INPUT, UTF16_INPUT_BUFFER, UTF16_SHUFFLES } from "./memory";
import { clearBlock, getBlockMaximum } from "./simd";
import { isHighSurrogate, isLowSurrogate } from "./utf8";

/** One branch selects the encoder for this many bytes of input. */
const STRIP_SIZE: usize = 64;
/** Indexed by one bit for each of eight code units: whether it takes two bytes. */
const TWO_BYTE_SHUFFLES: usize = UTF16_SHUFFLES;
/** Indexed by two bits for each of four code units: whether it takes one byte, and whether it takes at most two. */
const THREE_BYTE_SHUFFLES: usize = UTF16_SHUFFLES + 256 * 16;

let hasShuffles = false;

function buildShuffles(): void {
  for (let mask: usize = 0; mask < 256; mask++) {
    let output = TWO_BYTE_SHUFFLES + 16 * mask;
    // A lane holds the last byte, then the lead byte.
    for (let lane: usize = 0; lane < 8; lane++) {
      const isLong = (mask >> lane) & 1;
      store<u16>(output, 0x0202 * lane + isLong);
      output += 1 + isLong;
    }
    output = THREE_BYTE_SHUFFLES + 16 * mask;
    // A lane holds three bytes in order, of which a shorter sequence uses the last.
    for (let lane: usize = 0; lane < 4; lane++) {
      const unusedCount = popcnt((mask >> (2 * lane)) & 3);
      store<u32>(output, 0x010101 * (4 * lane + unusedCount) + 0x020100);
      output += 3 - unusedCount;
    }
  }
  hasShuffles = true;
}

function splatUnit(unit: u32): v128 {
  return i16x8.splat(<i16>unit);
}

function matchMasked(units: v128, mask: u32, value: u32): v128 {
  return i16x8.eq(v128.and(units, splatUnit(mask)), splatUnit(value));
}

/** The continuation byte of the low six bits, or the code unit itself if it is ASCII, which is then the smaller. */
function encodeLastBytes(units: v128): v128 {
  return i16x8.min_u(units, v128.or(v128.and(units, splatUnit(0x3f)), splatUnit(0x80)));
}

/** Encodes eight code units below U+0800, and returns the end of the output. */
function encodeUpToTwoBytes(units: v128, mask: u32, output: usize): usize {
  const leads = v128.or(v128.and(i16x8.shl(units, 2), splatUnit(0x1f00)), splatUnit(0xc000));
  const encoded = v128.or(leads, inline.always(encodeLastBytes(units)));
  v128.store(output, i8x16.swizzle(encoded, v128.load(16 * mask, TWO_BYTE_SHUFFLES)));
  return output + 8 + popcnt(mask);
}

/** `isShort` marks the lanes that take at most two bytes, and `isLead` those in which the first of two is a lead byte. */
function encodeUpToThreeBytes(units: v128, isShort: v128, isLead: v128, output: usize): usize {
  const middle = v128.or(v128.and(i16x8.shl(units, 2), splatUnit(0x3f00)), v128.and(isLead, splatUnit(0x4000)));
  const head = v128.or(v128.or(i16x8.shr_u(units, 12), middle), splatUnit(0x80e0));
  const tail = inline.always(encodeLastBytes(units));
  const mask = i8x16.bitmask(
    v128.or(i16x8.shr_u(inline.always(matchMasked(units, 0xff80, 0)), 8), i16x8.shl(isShort, 8)),
  );
  const low = v128.shuffle<u16>(head, tail, 0, 8, 1, 9, 2, 10, 3, 11);
  const high = v128.shuffle<u16>(head, tail, 4, 12, 5, 13, 6, 14, 7, 15);
  v128.store(output, i8x16.swizzle(low, v128.load(16 * (mask & 0xff), THREE_BYTE_SHUFFLES)));
  v128.store(output + 12 - popcnt(mask & 0xff), i8x16.swizzle(high, v128.load(16 * (mask >> 8), THREE_BYTE_SHUFFLES)));
  return output + 24 - popcnt(mask);
}

function encodeBmpVector(units: v128, output: usize): usize {
  const isShort = inline.always(matchMasked(units, 0xf800, 0));
  return inline.always(encodeUpToThreeBytes(units, isShort, isShort, output));
}

/** Each half of a surrogate pair yields two of its four bytes. Returns the end of the output, or 0 at a lone surrogate. */
function encodeStripWithSurrogates(strip: usize, output: usize): usize {
  let errors = splatUnit(0);
  let address = strip;
  do {
    const units = v128.load(address);
    const previous = v128.load(address - 2);
    const isHigh = inline.always(matchMasked(units, 0xfc00, 0xd800));
    const isLow = inline.always(matchMasked(units, 0xfc00, 0xdc00));
    errors = v128.or(errors, v128.xor(isLow, inline.always(matchMasked(previous, 0xfc00, 0xd800))));
    // Twelve payload bits each. 0x40 adds the plane offset, and 0x3000 turns the lead byte's C0 into F0.
    const highBits = i16x8.shr_u(i16x8.sub(units, splatUnit(0xd800 - 0x40 - 0x3000)), 2);
    const lowBits = v128.or(v128.and(units, splatUnit(0x83ff)), i16x8.shl(previous, 10));
    const payload = v128.bitselect(highBits, v128.bitselect(lowBits, units, isLow), isHigh);
    const isLead = v128.or(inline.always(matchMasked(units, 0xf800, 0)), isHigh);
    output = inline.always(encodeUpToThreeBytes(payload, v128.or(isLead, isLow), isLead, output));
    address += 16;
  } while (address < strip + STRIP_SIZE);
  const endsWithLoneHigh = isHighSurrogate(load<u16>(address - 2)) && !isLowSurrogate(load<u16>(address));
  return v128.any_true(errors) || endsWithLoneHigh ? 0 : output;
}

/**
 * Transcodes up to `byteLength` bytes of UTF16_INPUT_BUFFER into INPUT, and stops before the window overflows or a pair
 * is split. Returns (code units read << 16) | bytes written, or 0 at a lone surrogate.
 */
export function transcodeUtf16(byteLength: usize): u32 {
  store<u16>(UTF16_INPUT_BUFFER - 2, 0);
  let end = UTF16_INPUT_BUFFER + byteLength;
  if (inline.always(isHighSurrogate(load<u16>(end - 2)))) end -= 2;
  // The padding is encoded too, as one byte per code unit, and subtracted at the end.
  inline.always(clearBlock(end));
  let address = UTF16_INPUT_BUFFER;
  let output = INPUT;
  do {
    const a = v128.load(address);
    const b = v128.load(address, 16);
    const c = v128.load(address, 32);
    const d = v128.load(address, 48);
    const union = v128.or(v128.or(a, b), v128.or(c, d));
    if (!v128.any_true(v128.and(union, splatUnit(0xff80)))) {
      v128.store(output, i8x16.narrow_i16x8_u(a, b));
      v128.store(output, i8x16.narrow_i16x8_u(c, d), 16);
      output += STRIP_SIZE / 2;
    } else if (!hasShuffles) {
      buildShuffles();
      return transcodeUtf16(byteLength);
    } else if (!v128.any_true(v128.and(union, splatUnit(0xf800)))) {
      // Narrowing saturates, so the top bit is set for every code unit outside ASCII.
      const first = i8x16.bitmask(i8x16.narrow_i16x8_u(a, b));
      const second = i8x16.bitmask(i8x16.narrow_i16x8_u(c, d));
      output = inline.always(encodeUpToTwoBytes(a, first & 0xff, output));
      output = inline.always(encodeUpToTwoBytes(b, first >> 8, output));
      output = inline.always(encodeUpToTwoBytes(c, second & 0xff, output));
      output = inline.always(encodeUpToTwoBytes(d, second >> 8, output));
    } else if (inline.always(containsSurrogates(a, b, c, d))) {
      output = inline.always(encodeStripWithSurrogates(address, output));
      if (!output) return 0;
    } else {
      output = inline.always(encodeBmpVector(a, output));
      output = inline.always(encodeBmpVector(b, output));
      output = inline.always(encodeBmpVector(c, output));
      output = inline.always(encodeBmpVector(d, output));
    }
    address += STRIP_SIZE;
  } while (address < end && output <= INPUT + WINDOW_SIZE - (3 * STRIP_SIZE) / 2);
  if (address > end) {
    output -= (address - end) / 2;
    address = end;
  } else if (inline.always(isHighSurrogate(load<u16>(address - 2)))) {
    output -= 2;
    address -= 2;
  }
  return <u32>(((address - UTF16_INPUT_BUFFER) << 15) | (output - INPUT));
}

/** Like `transcodeUtf16`, for `length` bytes of Latin-1 in INPUT. ASCII stays in place. */
export function transcodeLatin1(length: usize): u32 {
  const end = INPUT + length;
  inline.always(clearBlock(end));
  let address = INPUT;
  while (address < end && !i8x16.bitmask(inline.always(getBlockMaximum(address)))) address += 64;
  if (address >= end) return <u32>((length << 16) | length);
  for (let offset: usize = 0; offset < length; offset += 16) {
    v128.store(2 * offset, v128.load8x8_u(offset, INPUT), UTF16_INPUT_BUFFER);
    v128.store(2 * offset, v128.load8x8_u(offset, INPUT + 8), UTF16_INPUT_BUFFER + 16);
  }
  return transcodeUtf16(2 * length);
}

function containsSurrogates(a: v128, b: v128, c: v128, d: v128): bool {
  const base = splatUnit(0xd800);
  const minimum = i16x8.min_u(
    i16x8.min_u(v128.xor(a, base), v128.xor(b, base)),
    i16x8.min_u(v128.xor(c, base), v128.xor(d, base)),
  );
  return v128.any_true(inline.always(matchMasked(minimum, 0xf800, 0)));
}

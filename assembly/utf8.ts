// Scalar helpers for UTF-8 and surrogates.
import { matchByte } from "./simd";

/** Returns the start of the sequence that `end` truncates, or `end` if there is none. */
export function findIncompleteSequence(start: usize, end: usize): usize {
  for (let distance: usize = 1; distance <= 3 && distance <= end - start; distance++) {
    const byte: u32 = load<u8>(end - distance);
    if (!isContinuation(byte)) return getSequenceLength(byte) > distance ? end - distance : end;
  }
  return end;
}

/** Whether the range may hold U+FFFD, which is what the host's encoder makes of a lone surrogate. */
export function mayContainReplacement(start: usize, length: usize): bool {
  let found = i8x16.splat(0);
  for (let address = start; address < start + length; address += 16) {
    found = v128.or(found, v128.and(matchByte(v128.load(address), 0xef), matchByte(v128.load(address, 1), 0xbf)));
  }
  return v128.any_true(found);
}

export function isContinuation(byte: u32): bool {
  return (byte & 0xc0) === 0x80;
}

export function getSequenceLength(lead: u32): usize {
  return 1 + usize(lead >= 0xc0) + usize(lead >= 0xe0) + usize(lead >= 0xf0);
}

/** Decodes a character that is known to be valid. */
export function readCodePoint(address: usize): u32 {
  const lead: u32 = load<u8>(address);
  if (lead < 0x80) return lead;
  const two = ((lead & 0x1f) << 6) | (<u32>load<u8>(address, 1) & 0x3f);
  if (lead < 0xe0) return two;
  const three = (two << 6) | (<u32>load<u8>(address, 2) & 0x3f);
  if (lead < 0xf0) return three;
  return ((three & 0x7fff) << 6) | (<u32>load<u8>(address, 3) & 0x3f);
}

/** The bytes of a code point from U+0800 to U+FFFF, as a little-endian word. */
export function encodeThreeBytes(codePoint: u32): u32 {
  return 0x8080e0 | (codePoint >> 12) | ((codePoint << 2) & 0x3f00) | ((codePoint & 0x3f) << 16);
}

/** The length of the character that a little-endian word of four bytes ends in. */
export function getLastSequenceLength(bytes: u32): u32 {
  const startBits = ~(bytes & ~(bytes << 1)) & 0x80808080;
  return (clz(startBits) >> 3) + 1;
}

/** Encodes a code point, or a surrogate in the same pattern, and returns the end. */
export function writeCodePoint(output: usize, codePoint: u32): usize {
  if (codePoint < 0x80) {
    store<u8>(output, codePoint);
    return output + 1;
  }
  const last = codePoint & 0x3f;
  if (codePoint < 0x800) {
    store<u16>(output, 0x80c0 | (codePoint >> 6) | (last << 8));
    return output + 2;
  }
  if (codePoint < 0x10000) {
    store<u32>(output, inline.always(encodeThreeBytes(codePoint)));
    return output + 3;
  }
  const lastTwo = ((codePoint >> 6) & 0x3f) | (last << 8);
  store<u32>(output, 0x808080f0 | (codePoint >> 18) | (((codePoint >> 12) & 0x3f) << 8) | (lastTwo << 16));
  return output + 4;
}

export function isSurrogate(codePoint: u32): bool {
  return codePoint >> 11 === 0xd800 >> 11;
}

export function isHighSurrogate(codePoint: u32): bool {
  return codePoint >> 10 === 0xd800 >> 10;
}

export function isLowSurrogate(codePoint: u32): bool {
  return codePoint >> 10 === 0xdc00 >> 10;
}

export function joinSurrogates(high: u32, low: u32): u32 {
  return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}

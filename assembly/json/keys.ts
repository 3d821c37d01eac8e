// The order of keys, decided on their canonical text.
//
// UTF-8 sorts by code point. UTF-16 order differs in one way: U+E000 to U+FFFF, whose lead bytes are EE and EF, come
// after the characters whose lead bytes are F0 to F4.
import { UTF16_KEY_ORDER } from "../../src/core/abi";
import { session } from "../session";
import { matchByte, measureCommonPrefix, splatByte } from "../simd";
import { getSequenceLength, readCodePoint, writeCodePoint } from "../utf8";
import { BACKSLASH } from "./characters";
import { getEscapeLength, readEscape } from "./escapes";
import { Member } from "./parser-state";

/** Added to EE and EF, this lifts them above F4. */
const UTF16_RANK_OFFSET: u8 = 7;

const UNESCAPED_PREFIX = memory.data(16, 8);
const REVERSED = memory.data<u8>([7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0], 16);
/** Entry n keeps the n highest bytes. */
const FIRST_BYTES = memory.data<i64>([0, -1 << 56, -1 << 48, -1 << 40, -1 << 32, -1 << 24, -1 << 16, -1 << 8, -1], 8);

export function containsEscapes(key: usize, length: usize): bool {
  for (let offset: usize = 0; offset < length; offset += 16) {
    const backslashes = i8x16.bitmask(matchByte(v128.load(key + offset), BACKSLASH));
    if (backslashes) return offset + ctz(backslashes) < length;
  }
  return false;
}

/** Returns the start of the character or escape that contains the key's byte at `index`. */
export function findCharacterStart(member: Member, index: usize): usize {
  let start: usize = 0;
  for (let next: usize = 0; next <= index; next += getCharacterLength(member.start + 1 + start)) start = next;
  return start;
}

function getCharacterLength(address: usize): usize {
  return load<u8>(address) === BACKSLASH ? getEscapeLength(address, 0) : getSequenceLength(load<u8>(address));
}

/**
 * A key's first eight bytes with its escapes decoded, since those would sort wrongly. A shorter key is padded with
 * zeros.
 */
function loadUnescapedPrefix(address: usize, end: usize): u64 {
  store<u64>(UNESCAPED_PREFIX, 0);
  for (
    let output = UNESCAPED_PREFIX;
    address < end && output < UNESCAPED_PREFIX + 8;
    address += getCharacterLength(address)
  )
    output = writeCodePoint(output, readCharacter(address));
  return loadBigEndian64(UNESCAPED_PREFIX);
}

/** Returns the length of the common prefix of two keys, at most `limit`. */
export function measureCommonKeyPrefix(a: Member, b: Member, limit: usize): usize {
  const first = a.start + 1;
  const second = b.start + 1;
  return inline.always(measureCommonPrefix(first, second, limit));
}

/** A big-endian load. WebAssembly has no byte swap, and V8 compiles a constant shuffle to eight instructions. */
function loadBigEndian64(address: usize): u64 {
  return i64x2.extract_lane(i8x16.swizzle(v128.load(address), v128.load(REVERSED)), 0);
}

/** Eight bytes of a key, from the character at `skipped` on, as a number that sorts as they do. */
export function getSortPrefix(member: Member, skipped: usize): u64 {
  const key = member.start + 1;
  const length = member.keyLength;
  let prefix = inline.always(loadBigEndian64(key + skipped)) & load<u64>(8 * min(length - skipped, 8), FIRST_BYTES);
  if (member.hasEscapes) prefix = loadUnescapedPrefix(key + skipped, key + length);
  return prefix & 0x8080808080808080 ? applyKeyOrder(prefix) : prefix;
}

function applyKeyOrder(prefix: u64): u64 {
  if (!(session.steps & UTF16_KEY_ORDER)) return prefix;
  const lanes = i64x2.splat(prefix);
  const rankOffsets = v128.and(matchByte(v128.or(lanes, splatByte(1)), 0xef), splatByte(UTF16_RANK_OFFSET));
  return i64x2.extract_lane(i8x16.add(lanes, rankOffsets), 0);
}

function getByteRank(byte: u32): i32 {
  return (byte | 1) === 0xef && session.steps & UTF16_KEY_ORDER ? byte + UTF16_RANK_OFFSET : byte;
}

function readCharacter(address: usize): u32 {
  return load<u8>(address) === BACKSLASH ? readEscape(address) : readCodePoint(address);
}

function getCharacterRank(codePoint: u32): i32 {
  return codePoint - 0xe000 < 0x2000 && session.steps & UTF16_KEY_ORDER ? codePoint + 0x110000 : codePoint;
}

/** Negative if `a` sorts first, and zero if the keys are equal. */
export function compareKeys(a: Member, b: Member): i32 {
  const minLength = min(a.keyLength, b.keyLength);
  const commonLength = inline.always(measureCommonKeyPrefix(a, b, minLength));
  if (commonLength === minLength) return i32(a.keyLength > minLength) - i32(b.keyLength > minLength);
  if (!(a.hasEscapes | b.hasEscapes)) {
    return getByteRank(load<u8>(a.start + commonLength, 1)) - getByteRank(load<u8>(b.start + commonLength, 1));
  }
  // The first byte that differs may be in the middle of an escape.
  const address = 1 + findCharacterStart(a, commonLength);
  return getCharacterRank(readCharacter(a.start + address)) - getCharacterRank(readCharacter(b.start + address));
}

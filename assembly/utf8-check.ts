// Validates UTF-8 in strips. The full check is the method of Keiser and Lemire, "Validating UTF-8 in less than one
// instruction per byte": three nibbles of each byte pair look up the errors that the pair could be. A strip with no
// character of four bytes takes a shorter check, of comparisons alone.
import { clearBlock, getBlockMaximum, getHighNibbles, getLowNibbles, splatByte } from "./simd";
import { findIncompleteSequence } from "./utf8";

/** Long enough that most strips of one text take the same branch. */
const STRIP: usize = 128;

const TOO_SHORT: u8 = 1; // a lead, then no continuation
const TOO_LONG: u8 = 2; // ASCII, then a continuation
const OVERLONG_2: u8 = 4; // C0 or C1
const OVERLONG_3: u8 = 8; // E0 80..9F
const SURROGATE: u8 = 16; // ED A0..BF
const BAD_F_8X: u8 = 32; // F0 or F5..FF, then 80..8F
const TOO_LARGE: u8 = 64; // F4..FF, then 90..BF
const CONTINUED: u8 = 128; // two continuations: right only as the third or fourth byte
const ANY_LOW: u8 = TOO_SHORT | TOO_LONG | CONTINUED;
const PAST_F4: u8 = ANY_LOW | BAD_F_8X | TOO_LARGE;
const CONTINUATION: u8 = TOO_LONG | CONTINUED | OVERLONG_2;

// biome-ignore format: one row for each kind of byte
const BY_FIRST_HIGH = memory.data<u8>([
  TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG,
  CONTINUED, CONTINUED, CONTINUED, CONTINUED,
  TOO_SHORT | OVERLONG_2, TOO_SHORT, TOO_SHORT | OVERLONG_3 | SURROGATE, TOO_SHORT | BAD_F_8X | TOO_LARGE,
], 16);
// biome-ignore format: one row for each kind of byte
const BY_FIRST_LOW = memory.data<u8>([
  ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_F_8X, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW, ANY_LOW | TOO_LARGE,
  PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4 | SURROGATE, PAST_F4, PAST_F4,
], 16);
// biome-ignore format: one row for each kind of byte
const BY_SECOND_HIGH = memory.data<u8>([
  TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
  CONTINUATION | OVERLONG_3 | BAD_F_8X, CONTINUATION | OVERLONG_3 | TOO_LARGE,
  CONTINUATION | SURROGATE | TOO_LARGE, CONTINUATION | SURROGATE | TOO_LARGE,
  TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
], 16);

/** Non-zero in each lane whose byte cannot follow the three preceding bytes. */
function findErrorLanes(address: usize): v128 {
  const first = v128.load(address - 1);
  const pair = v128.and(
    v128.and(
      i8x16.swizzle(v128.load(BY_FIRST_HIGH), getHighNibbles(first)),
      i8x16.swizzle(v128.load(BY_FIRST_LOW), getLowNibbles(first)),
    ),
    i8x16.swizzle(v128.load(BY_SECOND_HIGH), getHighNibbles(v128.load(address))),
  );
  // The top bit survives the subtraction for E0 and up two bytes back, and for F0 and up three bytes back.
  const third = i8x16.sub_sat_u(v128.load(address - 2), splatByte(0xe0 - 0x80));
  const fourth = i8x16.sub_sat_u(v128.load(address - 3), splatByte(0xf0 - 0x80));
  return v128.xor(pair, v128.and(v128.or(third, fourth), splatByte(CONTINUED)));
}

function isValidAnyLength(strip: usize): bool {
  let errors = i8x16.splat(0);
  let address = strip;
  do {
    errors = v128.or(errors, inline.always(findErrorLanes(address)));
    address += 16;
  } while (address < strip + STRIP);
  return !v128.any_true(errors);
}

/** Validates a strip that has no lead byte of a sequence longer than `maxSequenceLength`, which is 2 or 3. */
function isValidUpToLength(strip: usize, maxSequenceLength: i32): bool {
  /** Only the top bit of each lane counts. */
  let errors = i8x16.splat(0);
  /** Below 2 for C0 and C1, which could only start an overlong form. */
  let nearestToC0 = splatByte(0xff);
  let address = strip;
  do {
    const bytes = v128.load(address);
    const first = v128.load(address - 1);
    let needsContinuation = i8x16.sub_sat_u(first, splatByte(0xc0 - 0x80));
    if (maxSequenceLength === 3) {
      needsContinuation = v128.or(needsContinuation, i8x16.sub_sat_u(v128.load(address - 2), splatByte(0xe0 - 0x80)));
      // 80..9F is overlong after E0, and A0..BF is a surrogate after ED.
      const wrongLead = v128.or(v128.and(i8x16.gt_s(bytes, splatByte(0x9f)), splatByte(0xed)), splatByte(0xe0));
      errors = v128.or(errors, i8x16.eq(first, wrongLead));
    }
    errors = v128.or(errors, v128.xor(needsContinuation, i8x16.lt_s(bytes, splatByte(0xc0))));
    nearestToC0 = i8x16.min_u(nearestToC0, v128.xor(first, splatByte(0xc0)));
    address += 16;
  } while (address < strip + STRIP);
  return !i8x16.bitmask(errors) && !v128.any_true(i8x16.sub_sat_u(splatByte(2), nearestToC0));
}

function isAllBelow(bytes: v128, limit: u32): bool {
  return !i8x16.bitmask(i8x16.sub_sat_u(bytes, splatByte(limit - 0x80)));
}

function isValidStrip(strip: usize): bool {
  // Include the three preceding bytes: a lead byte among them requires continuation bytes in this strip.
  const stripMaximum = i8x16.max_u(inline.always(getBlockMaximum(strip)), inline.always(getBlockMaximum(strip + 64)));
  const maximum = i8x16.max_u(stripMaximum, v128.load(strip - 3));
  if (!i8x16.bitmask(maximum)) return true;
  if (inline.always(isAllBelow(maximum, 0xe0))) return inline.always(isValidUpToLength(strip, 2));
  return inline.always(isAllBelow(maximum, 0xf0))
    ? inline.always(isValidUpToLength(strip, 3))
    : inline.always(isValidAnyLength(strip));
}

/** The start of the first invalid sequence, or `end`. Overwrites the margins on both sides. */
export function findValidUtf8End(start: usize, end: usize): usize {
  store<u32>(start - 4, 0);
  clearBlock(end);
  clearBlock(end + 64);
  let strip = start;
  do {
    if (!inline.always(isValidStrip(strip))) return findInvalidSequence(start, strip);
    strip += STRIP;
  } while (strip <= end);
  return end;
}

function findInvalidSequence(start: usize, strip: usize): usize {
  let address = strip;
  while (!i8x16.extract_lane_u(findErrorLanes(address), 0)) address++;
  return findIncompleteSequence(start, address);
}

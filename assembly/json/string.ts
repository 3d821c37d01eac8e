// Strings that the parser cannot copy verbatim: those with escapes, that span windows, or that need normalising.
import {
  BAD_ESCAPE,
  CONTROL_CHARACTER,
  FORM_MASK,
  KEEP_LONE_SURROGATES,
  LONE_SURROGATE,
  MAX_ESCAPE_LENGTH,
  STRIP_CR,
  TOO_MANY_NON_STARTERS,
  UNEXPECTED_END,
} from "../../src/core/abi";
import { SCRATCH, UNESCAPED } from "../memory";
import { session } from "../session";
import { matchByte, splatByte } from "../simd";
import { normalize } from "../unicode/normalize";
import {
  getSequenceLength,
  isHighSurrogate,
  isLowSurrogate,
  isSurrogate,
  joinSurrogates,
  readCodePoint,
  writeCodePoint,
} from "../utf8";
import { ANY_TEXT, findSpecialLanes } from "./bitmaps";
import { BACKSLASH, CARRIAGE_RETURN, QUOTE, SPACE } from "./characters";
import { BACKSLASH_U, getEscapeLength, readEscape, readHex, writeEscaped, writeEscapedByte } from "./escapes";
import { throwFaultAt } from "./parser-state";
import { getContentOffset, input, needsMoreInput } from "./window";

const LETTER_F: u8 = 0x66;
/** Indexed by a byte minus "f": all ones for the escape letters f, n, r and t. */
const ESCAPE_LETTERS = memory.data<i8>([-1, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, -1, 0, -1, 0], 16);

// Values of `stopReason` other than a fault code.
const CLOSED = -1;
const TRUNCATED = -2;
let stopReason = CLOSED;

/** Copies characters up to the closing quote, as canonical text or else unescaped. Sets `stopReason` and the cursor. */
function copyCharacters(address: usize, output: usize, isCanonical: bool): usize {
  const letters = v128.load(ESCAPE_LETTERS);
  const verbatimMask: u32 = isCanonical ? 0xffff : 0;
  while (true) {
    // The most common escapes are already canonical, and are copied verbatim. A doubled backslash is not among them, so
    // up to the first stop every backslash starts an escape.
    let special: u32 = 0;
    for (let escaped: u32 = 0; ; address += 16, output += 16) {
      const bytes = v128.load(address);
      v128.store(output, bytes);
      const next = v128.load(address, 1);
      const isLetter = i8x16.swizzle(letters, i8x16.sub(next, splatByte(LETTER_F)));
      const isVerbatim = v128.and(matchByte(bytes, BACKSLASH), v128.or(matchByte(next, QUOTE), isLetter));
      const verbatim = i8x16.bitmask(isVerbatim) & verbatimMask;
      special = inline.always(findSpecialLanes(bytes, ANY_TEXT)) & ~(verbatim | (verbatim << 1) | escaped);
      if (special) break;
      escaped = verbatim >> 15;
    }
    address += ctz(special);
    output += ctz(special);
    stopReason = CLOSED;
    while (load<u8>(address) === BACKSLASH) {
      // ASCII-only writers emit long runs of \u escapes. Characters in this range need no escape and are no surrogates.
      for (; load<u16>(address) === BACKSLASH_U; address += 6) {
        const unit = inline.always(readHex(address + 2));
        if (<u32>(unit - 0x80) >= 0xd800 - 0x80) break;
        output = inline.always(writeCodePoint(output, unit));
      }
      if (load<u8>(address) !== BACKSLASH) break;
      const codePoint = inline.always(readEscape(address));
      if (i32(codePoint < 0) | i32(isSurrogate(codePoint))) {
        // The rest of the escape, or the other half of the pair, may be in the next window.
        if (needsMoreInput(address, MAX_ESCAPE_LENGTH)) stopReason = TRUNCATED;
        else if (codePoint < 0) stopReason = BAD_ESCAPE;
        else if (!(session.steps & KEEP_LONE_SURROGATES)) stopReason = LONE_SURROGATE;
        if (stopReason !== CLOSED) break;
      }
      output = isCanonical ? inline.always(writeEscaped(output, codePoint)) : writeCodePoint(output, codePoint);
      address += inline.always(getEscapeLength(address, codePoint));
    }
    const next = load<u8>(address);
    if (next < SPACE) stopReason = address < input.end ? CONTROL_CHARACTER : input.isLast ? UNEXPECTED_END : TRUNCATED;
    if (next === QUOTE || stopReason !== CLOSED) break;
  }
  input.cursor = address;
  return output;
}

/** A bit for each of 16 bytes that starts a surrogate: ED, then A0 or more. */
function findSurrogateLanes(address: usize): u32 {
  return i8x16.bitmask(
    v128.and(matchByte(v128.load(address), 0xed), i8x16.ge_u(v128.load(address, 1), splatByte(0xa0))),
  );
}

/** Writes UTF-8 without surrogates as canonical text, and returns the end. */
export function escapeRange(address: usize, end: usize, output: usize): usize {
  do {
    const low = v128.load(address);
    const high = v128.load(address, 16);
    v128.store(output, low);
    v128.store(output, high, 16);
    const length = min<usize>(32, end - address);
    let special =
      inline.always(findSpecialLanes(low, ANY_TEXT)) | (inline.always(findSpecialLanes(high, ANY_TEXT)) << 16);
    // An escape is inserted by storing the following bytes again, after it.
    for (; <usize>ctz(special) < length; special &= special - 1) {
      const index = ctz(special);
      const escapeEnd = inline.always(writeEscapedByte(output + index, load<u8>(address + index)));
      v128.store(escapeEnd, v128.load(address + index, 1));
      v128.store(escapeEnd, v128.load(address + index, 17), 16);
      output = escapeEnd - index - 1;
    }
    output += length;
    address += 32;
  } while (address < end);
  return output;
}

/** Returns the address of the first carriage return or surrogate, or `end`. */
function findCrOrSurrogate(address: usize, end: usize): usize {
  for (; address < end; address += 16) {
    const lanes =
      i8x16.bitmask(matchByte(v128.load(address), CARRIAGE_RETURN)) | inline.always(findSurrogateLanes(address));
    if (lanes) return min<usize>(address + ctz(lanes), end);
  }
  return end;
}

/** Writes unescaped characters as canonical text, without carriage returns under STRIP_CR. */
export function escapeCharacters(address: usize, end: usize, output: usize, isClosed: bool): usize {
  const stopsEarly = (session.steps & (STRIP_CR | KEEP_LONE_SURROGATES)) !== 0;
  // Removing a carriage return can make two lone surrogates adjacent, so a high surrogate stays pending.
  let pending = session.pendingSurrogate;
  while (address < end) {
    if (!pending) {
      const runEnd = stopsEarly ? findCrOrSurrogate(address, end) : end;
      output = escapeRange(address, runEnd, output);
      address = runEnd;
      if (address === end) break;
    }
    let codePoint = readCodePoint(address);
    address += getSequenceLength(load<u8>(address));
    if (codePoint === CARRIAGE_RETURN && session.steps & STRIP_CR) continue;
    if (pending && isLowSurrogate(codePoint)) codePoint = joinSurrogates(pending, codePoint);
    else if (pending) output = writeEscaped(output, pending);
    pending = isHighSurrogate(codePoint) ? codePoint : 0;
    if (!pending) output = writeEscaped(output, codePoint);
  }
  session.pendingSurrogate = isClosed ? 0 : pending;
  return pending && isClosed ? writeEscaped(output, pending) : output;
}

function copyNormalized(address: usize, output: usize): usize {
  let start = UNESCAPED;
  let end = copyCharacters(address, UNESCAPED, false);
  if (session.steps & FORM_MASK) {
    end = normalize(start, end, SCRATCH, stopReason === CLOSED);
    if (!end) throwFaultAt(TOO_MANY_NON_STARTERS, session.tokenOffset);
    start = SCRATCH;
  }
  return escapeCharacters(start, end, output, stopReason === CLOSED);
}

/** Continues reading a string through its closing quote, or to the window's end. Returns the end of the output. */
export function readString(address: usize, output: usize): usize {
  output =
    session.steps & (FORM_MASK | STRIP_CR) ? copyNormalized(address, output) : copyCharacters(address, output, true);
  if (stopReason >= 0) throwFaultAt(stopReason, getContentOffset(input.cursor));
  input.isTruncated = stopReason === TRUNCATED;
  if (stopReason === TRUNCATED) return output;
  input.cursor++;
  store<u8>(output, QUOTE);
  return output + 1;
}

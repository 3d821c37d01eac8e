// The fast path of `hash --check-rows`: it accepts rows `{content, digest, id, profile}` that match, and formats their
// result lines. It stops at any other row, which src/node/hash/row-matcher.ts leaves to the general path.
import { CANONICAL_JSON, CHECK_UTF8, ROUND_INTEGERS, UTF16_KEY_ORDER, WINDOW_SIZE } from "../src/core/abi";
import { capturedLength, capturedStart, writeToSink } from "./host";
import { BACKSLASH, COMMA, isDigit, QUOTE, SPACE } from "./json/characters";
import { writeSmallInteger } from "./json/decimal";
import { unescapeString } from "./json/projection";
import { findStringEnd, findValueEnd } from "./json/skip";
import { INPUT, SHA_INPUT } from "./memory";
import { runCaptured } from "./pipeline";
import { finishSha256, startSha256 } from "./sha256";
import { copyBytes, matchByte, measureCommonPrefix, splatByte } from "./simd";

const ROW_STEPS = CANONICAL_JSON | UTF16_KEY_ORDER | CHECK_UTF8;
const LINE_FEED = 0x0a;
const HEX_LENGTH: usize = 64;

// Text as little-endian words.
const QUOTE_CONTENT: u64 = 0x746e65746e6f6322;
const QUOTED_DIGEST: u64 = 0x2274736567696422;
const QUOTE_PROFILE: u64 = 0x656c69666f727022;
const QUOTED_ID: u32 = 0x22646922;
const QUOTE_SHA256_COLON: u64 = 0x3a36353261687322;
const BRACE_QUOTE: u16 = 0x227b;
const COLON_SPACE: u16 = 0x203a;
const COLON_OK_LINE: u64 = 0x0a4b4f203a;

const EXPECTED_HEX = memory.data(96, 16);

/** The arguments and results of `matchRows`. They stay valid if a row throws. */
@unmanaged
class RowCursor {
  /** The next row. Every row ends with a line feed. */
  address: usize;
  end: usize;
  /** At most 99,999,999. */
  line: u32;
  output: usize;
  /** What precedes the line number in a result line. If the length is 0, no line is written. */
  prefix: usize;
  prefixLength: usize;
  /** The known profiles. Each has its steps and the length of its canonical text as words, and then that text. */
  profiles: usize;
  profilesEnd: usize;
  /** For longer content, the sink writes the hex digest to SHA_INPUT. */
  maxKernelHashBytes: usize;
}

function findLineFeed(address: usize): usize {
  while (true) {
    const lanes = i8x16.bitmask(matchByte(v128.load(address), LINE_FEED));
    if (lanes) return address + ctz(lanes);
    address += 16;
  }
}

/** Returns -1 for an unknown profile. A `length` of 0 stands for the default. */
function findProfileSteps(cursor: RowCursor, text: usize, length: usize): i32 {
  for (let entry = cursor.profiles; entry < cursor.profilesEnd; entry += 8 + load<usize>(entry, 4))
    if (load<usize>(entry, 4) === length && measureCommonPrefix(entry + 8, text, length) === length)
      return load<i32>(entry);
  return -1;
}

/** Copies the hex digits of a digest's string, in lower case. Returns false if it has another form. */
function copyExpectedHex(start: usize, end: usize): bool {
  const hex = start + (load<u64>(start) === QUOTE_SHA256_COLON ? 8 : 1);
  if (load<u8>(start) !== QUOTE || hex + HEX_LENGTH + 1 !== end) return false;
  // Only a control character, which canonical text lacks, could otherwise become a hex digit.
  for (let offset: usize = 0; offset < HEX_LENGTH; offset += 16)
    v128.store(EXPECTED_HEX + offset, v128.or(v128.load(hex + offset), splatByte(0x20)));
  return true;
}

/** Copies an id that needs no escape, and returns the new end of the output. Returns 0 for any other. */
function writeId(output: usize, start: usize, end: usize): usize {
  const isString = load<u8>(start) === QUOTE;
  store<u16>(output, COLON_SPACE);
  output += 2;
  for (let address = start + usize(isString); address < end - usize(isString); address++) {
    const byte = load<u8>(address);
    if (isString ? byte - SPACE >= 0x5f || byte === BACKSLASH : !isDigit(byte)) return 0;
    store<u8>(output++, byte);
  }
  return output;
}

function matchRow(cursor: RowCursor, length: usize): bool {
  if (length > <usize>WINDOW_SIZE) return false;
  copyBytes(INPUT, cursor.address, length);
  if (!runCaptured(ROW_STEPS, length, false) || load<u16>(capturedStart) !== BRACE_QUOTE) return false;

  let output = copyBytes(cursor.output, cursor.prefix, cursor.prefixLength);
  output = writeSmallInteger(output, cursor.line);
  let content: usize = 0;
  let contentLength: usize = 0;
  let profile: usize = 0;
  let profileLength: usize = 0;
  let hasDigest = false;
  let end = capturedStart;
  do {
    const key = load<u64>(end + 1);
    const start = findStringEnd(end + 1) + 1;
    const hasSevenLetters = start - end === 11;
    end = findValueEnd(start);
    if (key === QUOTE_CONTENT && hasSevenLetters) {
      content = start;
      contentLength = end - start;
    } else if (key === QUOTE_PROFILE && hasSevenLetters) {
      profile = start;
      profileLength = end - start;
    } else if (key === QUOTED_DIGEST) hasDigest = copyExpectedHex(start, end);
    else if (<u32>key === QUOTED_ID) output = writeId(output, start, end);
  } while (output && load<u8>(end) === COMMA);
  const steps = findProfileSteps(cursor, profile, profileLength);
  if (!output || !content || !hasDigest || steps < 0) return false;

  if (load<u8>(content) === QUOTE) {
    const textEnd = unescapeString(content, INPUT);
    if (!textEnd || !runCaptured(steps, textEnd - INPUT, true)) return false;
    content = capturedStart;
    contentLength = capturedLength;
  } else if ((steps & ~ROUND_INTEGERS) !== ROW_STEPS) return false;

  if (contentLength > cursor.maxKernelHashBytes) writeToSink(content, contentLength, true);
  else {
    startSha256();
    copyBytes(SHA_INPUT, content, contentLength);
    finishSha256(contentLength, <f64>contentLength);
  }
  if (measureCommonPrefix(SHA_INPUT, EXPECTED_HEX, HEX_LENGTH) < HEX_LENGTH) return false;
  store<u64>(output, COLON_OK_LINE);
  if (cursor.prefixLength) cursor.output = output + 5;
  return true;
}

/** Advances the cursor past the rows that match. It needs an instance of its own, whose output it captures. */
export function matchRows(address: usize): void {
  const cursor = changetype<RowCursor>(address);
  while (cursor.address < cursor.end) {
    const lineEnd = findLineFeed(cursor.address);
    if (!matchRow(cursor, lineEnd - cursor.address)) return;
    cursor.address = lineEnd + 1;
    cursor.line++;
  }
}

// JSON text to canonical text in one pass, resumable at any byte. Tokens that are canonical already are copied here;
// the rest go to string.ts and number.ts.
import {
  EXPECTED_COLON,
  EXPECTED_KEY,
  EXPECTED_SEPARATOR,
  EXPECTED_VALUE,
  FORM_MASK,
  MAX_DEPTH,
  MAX_OPEN_KEYS,
  TOO_DEEP,
  TOO_MANY_KEYS,
  TRAILING_TEXT,
  UNEXPECTED_END,
} from "../../src/core/abi";
import { reportUnexpectedByte } from "../host";
import { session } from "../session";
import { buildBitmaps, loadSpecialBits, skipWhitespace } from "./bitmaps";
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  isDigit,
  LETTER_E,
  MINUS,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from "./characters";
import { containsEscapes } from "./keys";
import { readNumber } from "./number";
import { closeSortedObject, emitFinalText, reserveCapacity } from "./output";
import {
  AFTER_KEY,
  AFTER_VALUE,
  FIRST_KEY,
  FIRST_VALUE,
  getFrame,
  getMember,
  IN_KEY,
  IN_NUMBER,
  IN_STRING,
  KEY,
  MEMBER_SIZE,
  setKeyOffset,
  throwFaultAt,
  VALUE,
} from "./parser-state";
import { copyLongDecimal, measureCanonicalNumber } from "./plain-number";
import { readString } from "./string";
import { closeWindow, getContentOffset, input, needsMoreInput, openWindow } from "./window";

// Text as little-endian words.
const BOM: u32 = 0xbfbbef;
const TRUE: u32 = 0x65757274;
const NULL: u32 = 0x6c6c756e;
const FALS: u32 = 0x736c6166;

export function canonicalizeJson(start: usize, end: usize, isLast: bool): void {
  let address = openWindow(start, end, isLast);
  if (!session.offset && (load<u32>(address) & 0xffffff) === BOM) address += 3;
  reserveCapacity(session.textEnd);

  address = resumeToken(address);
  if (!input.isTruncated) {
    buildBitmaps(address, end);
    address = parseTokens(address);
  }
  if (!input.isTruncated && (address < end || isLast)) checkEnd(address);
  closeWindow(address);
  emitFinalText(isLast);
}

/** Reads the rest of the token that the previous window truncated, if any. */
function resumeToken(address: usize): usize {
  const state = session.jsonState;
  if (state !== IN_KEY && state !== IN_STRING && state !== IN_NUMBER) return address;
  session.textEnd = state === IN_NUMBER ? readNumber(address, session.textEnd) : readString(address, session.textEnd);
  if (!input.isTruncated) {
    if (state === IN_KEY) measureKey(session.textEnd);
    session.jsonState = state === IN_KEY ? AFTER_KEY : AFTER_VALUE;
  }
  return input.cursor;
}

function measureKey(end: usize): void {
  const member = getMember(session.membersEnd - MEMBER_SIZE);
  member.keyLength = end - member.start - 2;
  member.hasEscapes = u8(containsEscapes(member.start + 1, member.keyLength));
}

/** Throws unless the document ends at `address`, where the parser stopped without needing more input. */
function checkEnd(address: usize): void {
  const state = session.jsonState;
  let fault = EXPECTED_VALUE;
  if (state === AFTER_VALUE) fault = session.depth ? EXPECTED_SEPARATOR : TRAILING_TEXT;
  else if (state === AFTER_KEY) fault = EXPECTED_COLON;
  else if (state <= FIRST_KEY) fault = EXPECTED_KEY;
  if (address < input.end) {
    reportUnexpectedByte(load<u8>(address));
    throwFaultAt(fault, getContentOffset(address));
  }
  if (fault !== TRAILING_TEXT) throwFaultAt(UNEXPECTED_END, getContentOffset(address));
}

/** Copies a string up to its first special byte, and returns the length copied, with the opening quote. */
function copyUnescapedPrefix(address: usize, output: usize): usize {
  let length: usize = 0;
  while (true) {
    const specials = inline.always(loadSpecialBits(address + length + 1));
    v128.store(output + length, v128.load(address + length));
    v128.store(output + length, v128.load(address + length, 16), 16);
    if (<u32>specials & 0x7fffffff) return length + 1 + <usize>ctz(<u32>specials);
    length += 31;
  }
}

/** Reads the string at `address`, of which `copyUnescapedPrefix` copied `prefixLength` bytes. */
function readStringRemainder(address: usize, output: usize, prefixLength: usize, state: i32): usize {
  session.jsonState = state;
  session.tokenOffset = getContentOffset(address);
  // The normaliser needs the character before the first that may change.
  if (session.steps & FORM_MASK && prefixLength > 1) prefixLength--;
  return readString(address + prefixLength, output + prefixLength);
}

function openContainer(address: usize, output: usize, closingBracket: u32): void {
  if (session.depth === MAX_DEPTH) {
    session.jsonState = VALUE;
    throwFaultAt(TOO_DEEP, getContentOffset(address));
  }
  const frame = getFrame(++session.depth);
  frame.closingBracket = closingBracket;
  frame.firstMember = session.membersEnd - session.members;
  frame.index = 0;
  if (closingBracket === CLOSE_OBJECT && !session.objectDepth) {
    session.objectDepth = session.depth;
    session.objectOffset = inline.always(getContentOffset(address));
    session.objectStart = output;
  }
}

function closeObject(output: usize): usize {
  if (session.depth === session.objectDepth) session.objectDepth = 0;
  const firstMember = getFrame(session.depth).firstMember;
  if (session.membersEnd - session.members - firstMember > MEMBER_SIZE) output = closeSortedObject(firstMember, output);
  else store<u8>(output++, CLOSE_OBJECT);
  session.membersEnd = session.members + firstMember;
  return output;
}

/** Parses up to the first byte that violates the grammar, and returns its address. The sentinel always does. */
function parseTokens(address: usize): usize {
  let state = session.jsonState;
  let depth = session.depth;
  let closingBracket = getFrame(depth).closingBracket;
  let output = session.textEnd;

  while (true) {
    if (state <= FIRST_KEY) {
      address = inline.always(skipWhitespace(address, depth));
      if (load<u8>(address) === QUOTE) {
        if (session.membersEnd - session.members === MEMBER_SIZE * MAX_OPEN_KEYS) {
          session.jsonState = KEY;
          throwFaultAt(TOO_MANY_KEYS, getContentOffset(address));
        }
        const member = getMember(session.membersEnd);
        session.membersEnd += MEMBER_SIZE;
        member.start = output;
        const keyOffset = input.origin + <i64>address;
        inline.always(setKeyOffset(member, keyOffset));
        const prefixLength = inline.always(copyUnescapedPrefix(address, output));
        if (load<u8>(address + prefixLength) === QUOTE) {
          member.keyLength = prefixLength - 1;
          address += prefixLength + 1;
          output += prefixLength + 1;
        } else {
          state = IN_KEY;
          output = readStringRemainder(address, output, prefixLength, state);
          address = input.cursor;
          if (input.isTruncated) break;
          measureKey(output);
        }
        state = AFTER_KEY;
      } else if (state === FIRST_KEY && load<u8>(address) === CLOSE_OBJECT) state = AFTER_VALUE;
      else break;
    }

    if (state === AFTER_KEY) {
      address = inline.always(skipWhitespace(address, 0));
      if (load<u8>(address) !== COLON) break;
      address++;
      store<u8>(output++, COLON);
      state = VALUE;
    }

    if (state <= VALUE) {
      address = inline.always(skipWhitespace(address, depth));
      const byte: u32 = load<u8>(address);
      if (byte === QUOTE) {
        const prefixLength = inline.always(copyUnescapedPrefix(address, output));
        if (load<u8>(address + prefixLength) === QUOTE) {
          address += prefixLength + 1;
          output += prefixLength + 1;
        } else {
          state = IN_STRING;
          output = readStringRemainder(address, output, prefixLength, state);
          address = input.cursor;
          if (input.isTruncated) break;
        }
      } else if (i32(isDigit(byte)) | i32(byte === MINUS)) {
        const length = inline.always(measureCanonicalNumber(address));
        if (length) {
          v128.store(output, v128.load(address));
          address += length;
          output += length;
        } else {
          session.jsonState = state = IN_NUMBER;
          const end = inline.always(copyLongDecimal(address, output));
          output = end ? end : readNumber(address, output);
          address = input.cursor;
          if (input.isTruncated) break;
        }
      } else if ((byte | (OPEN_OBJECT ^ OPEN_ARRAY)) === OPEN_OBJECT) {
        closingBracket = byte + (CLOSE_ARRAY - OPEN_ARRAY);
        inline.always(openContainer(address++, output, closingBracket));
        depth++;
        store<u8>(output++, byte);
        state = byte === OPEN_OBJECT ? FIRST_KEY : FIRST_VALUE;
        continue;
      } else if (byte !== CLOSE_ARRAY || state !== FIRST_VALUE) {
        const word = load<u32>(address);
        const isFalse = word === FALS && load<u8>(address, 4) === LETTER_E;
        if (word !== TRUE && word !== NULL && !isFalse) {
          input.isTruncated = needsMoreInput(address, 5);
          break;
        }
        store<u64>(output, load<u64>(address));
        address += 4 + usize(isFalse);
        output += 4 + usize(isFalse);
      }
      state = AFTER_VALUE;
    }

    address = inline.always(skipWhitespace(address, depth - 1));
    const separator: u32 = load<u8>(address);
    if (!closingBracket) break;
    if (separator === COMMA) {
      store<u8>(output++, COMMA);
      getFrame(depth).index++;
      state = closingBracket === CLOSE_OBJECT ? KEY : VALUE;
    } else if (separator === closingBracket) {
      if (closingBracket === CLOSE_OBJECT) output = inline.always(closeObject(output));
      else store<u8>(output++, CLOSE_ARRAY);
      session.depth = --depth;
      closingBracket = getFrame(depth).closingBracket;
    } else break;
    address++;
  }
  session.jsonState = state;
  session.textEnd = output;
  return address;
}

// Runs one window of input through `session.steps`. On a fault, a step first passes on the preceding output, so the
// reported fault is the first in the content, regardless of window boundaries.
import {
  BAD_UTF8,
  CANONICAL_JSON,
  CHECK_UTF8,
  DECODE_BASE64,
  FORM_MASK,
  STRIP_CR,
  TOO_MANY_NON_STARTERS,
  UTF16_INPUT,
} from "../src/core/abi";
import { base64Fault, base64FaultOffset, decodeBase64 } from "./base64";
import { capturedStart, captureOutput, emitOutput, throwFault } from "./host";
import { canonicalizeJson } from "./json/parser";
import { throwFaultAt } from "./json/parser-state";
import { DECODED, growMemory, HEAP, INPUT, MAX_OUTPUT, SCRATCH } from "./memory";
import { resetSession, session } from "./session";
import { stripCr } from "./strip-cr";
import { normalize } from "./unicode/normalize";
import { segmentEnd } from "./unicode/segment";
import { findIncompleteSequence } from "./utf8";
import { findValidUtf8End } from "./utf8-check";

/** Processes `length` bytes of INPUT. `isWellFormed` asserts that they are complete, valid UTF-8 sequences. */
export function processWindow(length: usize, isWellFormed: bool, isLast: bool): void {
  if (session.steps & DECODE_BASE64) {
    const end = decodeBase64(INPUT, INPUT + length, DECODED, isLast);
    validateText(DECODED, end, isLast && base64Fault < 0);
    if (base64Fault >= 0) throwFault(base64Fault, <f64>base64FaultOffset);
  } else if (isWellFormed && !session.utf8CarryLength) {
    transformText(INPUT, INPUT + length, isLast);
  } else {
    validateText(INPUT, INPUT + length, isLast);
  }
}

/** Runs `steps` on a whole content in INPUT, and captures the output. Returns whether that came in one piece. */
export function runCaptured(steps: i32, length: usize, isWellFormed: bool): bool {
  resetSession(steps);
  captureOutput();
  processWindow(length, isWellFormed, true);
  return capturedStart !== 0;
}

export function validateText(start: usize, end: usize, isLast: bool): void {
  if (!(session.steps & CHECK_UTF8)) {
    transformText(start, end, isLast);
    return;
  }
  const carryLength = session.utf8CarryLength;
  start -= carryLength;
  for (let index: usize = 0; index < carryLength; index++)
    store<u8>(start + index, session.utf8Carry >> (8 * <u32>index));

  const completeEnd = isLast ? end : findIncompleteSequence(start, end);
  session.utf8Carry = load<u32>(completeEnd);
  session.utf8CarryLength = end - completeEnd;
  const firstPair = load<u16>(start);
  const validEnd = findValidUtf8End(start, completeEnd);
  transformText(start, validEnd, isLast && validEnd === completeEnd);
  if (validEnd === completeEnd) return;
  const isUtf16 = session.offset === 0 && end - start >= 2 && (firstPair === 0xfeff || firstPair === 0xfffe);
  throwFaultAt(isUtf16 ? UTF16_INPUT : BAD_UTF8, session.offset);
}

function transformText(start: usize, end: usize, isLast: bool): void {
  const length = end - start;
  if (session.steps & CANONICAL_JSON) {
    canonicalizeJson(start, end, isLast);
  } else {
    if (session.steps & FORM_MASK) {
      end = normalize(start, end, SCRATCH, isLast);
      if (!end) throwFault(TOO_MANY_NON_STARTERS, <f64>(session.offset + (segmentEnd - start)));
      start = SCRATCH;
    }
    if (session.steps & STRIP_CR) {
      growMemory(HEAP + MAX_OUTPUT);
      end = stripCr(start, end, HEAP);
      start = HEAP;
    }
    emitOutput(start, end - start, isLast);
  }
  session.offset += length;
}

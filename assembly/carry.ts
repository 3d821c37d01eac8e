// Exports and imports the input that a pipeline without JSON has consumed but not emitted, for resumable hashers.
// See `PipelineCarry` in src/hash/engine/windows.ts.
import { INPUT, MARKS, SCRATCH } from "./memory";
import { validateText } from "./pipeline";
import { session } from "./session";
import { CODE_POINT } from "./unicode/segment";
import { writeCodePoint } from "./utf8";

/** Writes four doubles to SCRATCH and the pending text to INPUT, and returns the length of that text. */
export function exportCarry(): usize {
  store<f64>(SCRATCH, <f64>(session.offset + session.utf8CarryLength));
  store<f64>(SCRATCH, <f64>(session.base64Bits & ((1 << (6 * session.base64Sextets)) - 1)), 8);
  store<f64>(SCRATCH, <f64>session.base64Sextets, 16);
  store<f64>(SCRATCH, <f64>session.base64Padding, 24);
  let output = session.starter ? writeCodePoint(INPUT, session.starter - 1) : INPUT;
  for (let index: usize = 0; index < session.markCount; index++)
    output = writeCodePoint(output, load<u32>(4 * index, MARKS) & CODE_POINT);
  store<u32>(output, session.utf8Carry);
  return output + session.utf8CarryLength - INPUT;
}

/** For a new session. The pending text is in INPUT. */
export function importCarry(
  inputBytes: f64,
  decodedBytes: f64,
  base64Bits: u32,
  sextetCount: u32,
  paddingCount: u32,
  textLength: usize,
): void {
  session.base64Offset = <i64>inputBytes;
  session.base64Bits = base64Bits;
  session.base64Sextets = sextetCount;
  session.base64Padding = paddingCount;
  session.offset = <i64>decodedBytes - <i64>textLength;
  validateText(INPUT, INPUT + textLength, false);
}

// Moves long member values of the open objects out of the heap, and leaves a reference in place of each. Keys stay, so
// sorting is unaffected. src/hash/large-objects.ts stores the values and resolves the references.
import {
  MIN_SPILLED_VALUE_BYTES,
  REFERENCE_DIGIT_BASE,
  REFERENCE_DIGITS,
  REFERENCE_LENGTH,
  REFERENCE_MARKER,
} from "../../src/core/abi";
import { emitOutput } from "../host";
import { SCRATCH } from "../memory";
import { session } from "../session";
import { emitPermuted, permutedByteCount } from "./output";
import { FIRST_KEY, getMember, IN_KEY, MEMBER_SIZE } from "./parser-state";

/** Returns the input bytes read since the start of the outermost open object, or 0 if none is open. */
export function getOpenObjectBytes(): f64 {
  return session.objectDepth ? <f64>(session.offset - session.objectOffset) : 0;
}

export function getOpenObjectOffset(): f64 {
  return <f64>session.objectOffset;
}

export function getOpenKeyCount(): usize {
  return (session.membersEnd - session.members) / MEMBER_SIZE;
}

function writeReferenceField(output: usize, value: u64): void {
  for (let index: usize = 0; index < <usize>REFERENCE_DIGITS; index++)
    store<u8>(output + index, REFERENCE_DIGIT_BASE + <i32>((value >> (6 * index)) & 63));
}

/** Emits the values. `storeSize` is the position that the first emitted byte will have in the host's store. */
export function spillValues(storeSize: f64): void {
  const origin = <u64>storeSize - permutedByteCount;
  let scratchEnd = SCRATCH;
  /** How far the text moves down. */
  let shift: usize = 0;
  for (let address = session.members; address < session.membersEnd; address += MEMBER_SIZE) {
    const member = getMember(address);
    const isLast = address + MEMBER_SIZE === session.membersEnd;
    const start = member.start;
    const end = isLast ? session.textEnd : getMember(address + MEMBER_SIZE).start;
    member.start -= shift;

    // The comma or brace before a key, and a literal that may yet be reformatted, must stay.
    const valueEnd = end - (!isLast || session.jsonState <= FIRST_KEY ? 1 : session.literalLength);
    let valueStart = isLast && session.jsonState === IN_KEY ? valueEnd : start + member.keyLength + 3;
    // Leading references stay too, or a long value would become a chain of nested references.
    while (valueStart < valueEnd && load<u8>(valueStart) === REFERENCE_MARKER) valueStart += REFERENCE_LENGTH;
    if (valueStart + MIN_SPILLED_VALUE_BYTES > valueEnd) {
      if (shift) memory.copy(start - shift, start, end - start);
      continue;
    }

    const position = origin + permutedByteCount + (scratchEnd - SCRATCH);
    scratchEnd = emitPermuted(valueStart, valueEnd, scratchEnd);
    memory.copy(start - shift, start, valueStart - start);
    const reference = valueStart - shift;
    store<u8>(reference, REFERENCE_MARKER);
    writeReferenceField(reference + 1, position);
    writeReferenceField(
      reference + 1 + REFERENCE_DIGITS,
      origin + permutedByteCount + (scratchEnd - SCRATCH) - position,
    );
    shift += valueEnd - valueStart - REFERENCE_LENGTH;
    memory.copy(valueEnd - shift, valueEnd, end - valueEnd);
  }
  emitOutput(SCRATCH, scratchEnd - SCRATCH, false);
  session.textEnd -= shift;
  if (session.lastPermutationEnd) session.lastPermutationEnd = session.textEnd;
}

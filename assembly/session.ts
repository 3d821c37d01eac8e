// The kernels' state for one content between windows. It is in linear memory, not in globals, so that hashers can share
// one instance by swapping it out (see src/hash/engine/wasm/session.ts).
import { DIGITS, FRAME_SIZE, FRAMES, growMemory, HEAP, MARKS, MAX_OUTPUT, SCRATCH, SESSION } from "./memory";

@unmanaged
export class Session {
  steps: i32;

  /** Base64 characters, whitespace included, before this window. */
  base64Offset: i64;
  base64Bits: u32;
  base64Sextets: u32;
  base64Padding: u32;

  /** Decoded bytes before this window, not counting `utf8Carry`. */
  offset: i64;
  /** The leading bytes of a UTF-8 sequence that the previous window truncated. */
  utf8Carry: u32;
  utf8CarryLength: usize;

  /** The normaliser's pending starter plus one, or 0 for none. The marks that follow it are in MARKS. */
  starter: u32;
  markCount: usize;

  jsonState: i32;
  depth: i32;
  /** The depth of the outermost open object, or 0. Its text cannot be emitted until it closes. */
  objectDepth: i32;
  objectOffset: i64;
  /** The content offset of the current string or number. */
  tokenOffset: i64;
  /** The previous window's last 16 bytes, and how many of them belong to a truncated escape or literal. */
  jsonCarry: v128;
  jsonCarryLength: usize;
  pendingSurrogate: u32;

  // The number being read. Its leading digits are in DIGITS.
  numberState: i32;
  digitCount: usize;
  isExponentNegative: bool;
  /** Whether a digit other than zero did not fit in DIGITS. */
  hasDroppedDigits: bool;
  isNegative: bool;
  pointPosition: i64;
  exponent: i64;
  /** Under PYTHON_NUMBERS, the length of the partial literal at `textEnd`, which may still be reformatted. */
  literalLength: usize;

  // The JSON heap: canonical text from HEAP to `textEnd`, then a gap, then the members of the open objects.
  textEnd: usize;
  objectStart: usize;
  /** The end of the last permuted object (see json/output.ts), or 0. */
  lastPermutationEnd: usize;
  members: usize;
  membersEnd: usize;
}

export const session = changetype<Session>(SESSION);

export function resetSession(steps: i32): void {
  for (let offset: usize = 0; offset < offsetof<Session>(); offset += 16) v128.store(SESSION + offset, i8x16.splat(0));
  session.steps = steps;
  session.textEnd = HEAP;
  v128.store(FRAMES, i8x16.splat(0));
}

/** Copies one region to or from the snapshot, and returns the snapshot's new end. Past MAX_OUTPUT it only measures. */
function transferRegion(region: usize, size: usize, offset: usize, isSaving: bool): usize {
  if (size > MAX_OUTPUT || offset + size > MAX_OUTPUT) return MAX_OUTPUT + 1;
  if (isSaving) memory.copy(SCRATCH + offset, region, size);
  else memory.copy(region, SCRATCH + offset, size);
  return offset + size;
}

function transferSession(isSaving: bool): usize {
  // The session comes first, because it holds the addresses and sizes of the other regions.
  let offset = transferRegion(SESSION, offsetof<Session>(), 0, isSaving);
  growMemory(session.membersEnd);
  offset = transferRegion(MARKS, 4 * session.markCount, offset, isSaving);
  offset = transferRegion(DIGITS, session.digitCount, offset, isSaving);
  offset = transferRegion(FRAMES, FRAME_SIZE * (session.depth + 1), offset, isSaving);
  offset = transferRegion(HEAP, session.textEnd - HEAP, offset, isSaving);
  return transferRegion(session.members, session.membersEnd - session.members, offset, isSaving);
}

/** Serialises the session into SCRATCH. Returns its size, or 0 if it exceeds MAX_OUTPUT. */
export function saveSession(): usize {
  const size = transferSession(true);
  return size > MAX_OUTPUT ? 0 : size;
}

/** Deserialises a session from SCRATCH. */
export function restoreSession(): void {
  transferSession(false);
}

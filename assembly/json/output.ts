// Manages the canonical text on the heap: reserves capacity, orders members, and emits the final prefix.
//
// Small members are moved into order. Moving large ones would cost their size again at every level of nesting, so their
// permutation is stored in the text itself, and applied when the text is emitted:
//
//     PERMUTED_OBJECT, length │ members in input order │ the 4 bytes that `length` overwrote, count │ (offset, size)…
//
// Offsets are relative to the marker, so a permuted object can be moved like any other text.

import { WINDOW_SIZE } from "../../src/core/abi";
import { emitOutput } from "../host";
import { growMemory, HEAP, MAX_OUTPUT, SCRATCH } from "../memory";
import { session } from "../session";
import { copyBytes, matchByte } from "../simd";
import { CLOSE_OBJECT, COMMA, OPEN_OBJECT } from "./characters";
import { getMember, MEMBER_SIZE, Member } from "./parser-state";
import { ENTRY_SIZE, getEntryMember, MAX_CACHED_MEMBERS, sortMembers } from "./sort";

/** Replaces the opening brace. Canonical text has no control characters. */
const PERMUTED_OBJECT: u8 = 1;
/** The largest average member that is moved. This bounds all moving by a multiple of the number of members. */
const MAX_MOVED_MEMBER_SIZE: u64 = 256;
/** Capacity for the members that one window can add (each takes at least 4 bytes), and for sorting a small object. */
const MEMBERS_HEADROOM: usize = MEMBER_SIZE * (WINDOW_SIZE / 4 + 8) + 2 * ENTRY_SIZE * MAX_CACHED_MEMBERS;

/** Reserves capacity for one window's text after `textEnd`, and for its members. */
export function reserveCapacity(textEnd: u64): void {
  const size = session.membersEnd - session.members;
  let members = <u64>session.members;
  // The gap grows with the members, so the total cost of moving them stays linear.
  if (members < textEnd + MAX_OUTPUT) members = (textEnd + MAX_OUTPUT + max<u64>(size, 4 * WINDOW_SIZE)) & ~63;
  growMemory(members + size + MEMBERS_HEADROOM);
  if (members === session.members) return;
  if (size) memory.copy(<usize>members, session.members, size);
  session.members = <usize>members;
  session.membersEnd = <usize>members + size;
}

/** The size of a member's text, with the comma after it. */
function getMemberSize(member: Member): usize {
  return getMember(changetype<usize>(member) + MEMBER_SIZE).start - member.start;
}

/** Ends the text of the innermost object, which has two or more members, and returns its new end. */
export function closeSortedObject(firstMember: usize, end: usize): usize {
  const count = (session.membersEnd - session.members - firstMember) / MEMBER_SIZE;
  const start = getMember(session.members + firstMember).start;
  const size = end + 1 - start;
  const shouldMove = size <= min(MAX_MOVED_MEMBER_SIZE * count, MAX_OUTPUT - 64);
  if (!shouldMove) reserveCapacity(<u64>end + 8 * count + 16);

  const sorted = sortMembers(session.members + firstMember, session.membersEnd);
  if (sorted) {
    store<u8>(end, COMMA);
    getMember(session.membersEnd).start = end + 1;
    if (!shouldMove) return appendPermutation(start - 1, end + 1, sorted, count);
    inline.always(copyBytes(SCRATCH, start, size));
    let output = start;
    for (let entry = sorted; entry < sorted + ENTRY_SIZE * count; entry += ENTRY_SIZE) {
      const member = getEntryMember(entry);
      const source = SCRATCH + (member.start - start);
      output = inline.always(copyBytes(output, source, getMemberSize(member)));
    }
  }
  store<u8>(end, CLOSE_OBJECT);
  return end + 1;
}

function appendPermutation(object: usize, permutation: usize, sorted: usize, count: usize): usize {
  store<u32>(permutation, load<u32>(object, 1));
  store<u32>(permutation, count, 4);
  store<u8>(object, PERMUTED_OBJECT);
  store<u32>(object, permutation - object, 1);
  let output = permutation + 8;
  for (let entry = sorted; entry < sorted + ENTRY_SIZE * count; entry += ENTRY_SIZE, output += 8) {
    store<u32>(output, getEntryMember(entry).start - object);
    store<u32>(output, getMemberSize(getEntryMember(entry)), 4);
  }
  session.lastPermutationEnd = output;
  return output;
}

/** Returns the length copied. */
function copyUntilPermutedObject(output: usize, source: usize, maxLength: usize): usize {
  let offset: usize = 0;
  do {
    const low = v128.load(source + offset);
    const high = v128.load(source + offset, 16);
    v128.store(output + offset, low);
    v128.store(output + offset, high, 16);
    const markers =
      i8x16.bitmask(matchByte(low, PERMUTED_OBJECT)) | (i8x16.bitmask(matchByte(high, PERMUTED_OBJECT)) << 16);
    if (markers) return min<usize>(offset + ctz(markers), maxLength);
    offset += 32;
  } while (offset < maxLength);
  return maxLength;
}

/** The total that `emitPermuted` has emitted, from which a caller can tell the length of a text. */
export let permutedByteCount: u64 = 0;

/** Copies text to `output` in SCRATCH, applying permutations and emitting each full window. Returns the new end. */
export function emitPermuted(address: usize, end: usize, output: usize): usize {
  while (address < end) {
    if (output >= SCRATCH + WINDOW_SIZE) {
      emitOutput(SCRATCH, output - SCRATCH, false);
      permutedByteCount += output - SCRATCH;
      output = SCRATCH;
    }
    const maxLength = min<usize>(end - address, WINDOW_SIZE);
    const copiedLength = inline.always(copyUntilPermutedObject(output, address, maxLength));
    address += copiedLength;
    output += copiedLength;
    if (copiedLength === maxLength) continue;

    const permutation = address + load<u32>(address, 1);
    const permutationEnd = permutation + 8 + 8 * load<u32>(permutation, 4);
    store<u32>(address, load<u32>(permutation), 1);
    store<u8>(output++, OPEN_OBJECT);
    for (let entry = permutation + 8; entry < permutationEnd; entry += 8) {
      const member = address + load<u32>(entry);
      output = emitPermuted(member, member + load<u32>(entry, 4), output);
    }
    store<u8>(output - 1, CLOSE_OBJECT);
    address = permutationEnd;
  }
  return output;
}

/**
 * Emits the text before the outermost open object or an unfinished literal, and moves the rest to the start of the
 * heap.
 */
export function emitFinalText(isLast: bool): void {
  const finalEnd = session.objectDepth ? session.objectStart : session.textEnd - session.literalLength;
  const length = finalEnd - HEAP;
  if (!length && !isLast) return;
  if (session.lastPermutationEnd) emitOutput(SCRATCH, emitPermuted(HEAP, finalEnd, SCRATCH) - SCRATCH, isLast);
  else emitOutput(HEAP, length, isLast);

  session.lastPermutationEnd = session.lastPermutationEnd > finalEnd ? session.lastPermutationEnd - length : 0;
  session.objectStart = HEAP;
  session.textEnd -= length;
  if (session.textEnd === HEAP) return;
  memory.copy(HEAP, finalEnd, session.textEnd - HEAP);
  for (let address = session.members; address < session.membersEnd; address += MEMBER_SIZE)
    getMember(address).start -= length;
}

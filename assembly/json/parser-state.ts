// The parser's state, open containers and members. An error's JSON Pointer is derived from these.
import { pushPathIndex, pushPathKey, throwFault } from "../host";
import { FRAME_SIZE, FRAMES } from "../memory";
import { session } from "../session";
import { CLOSE_ARRAY } from "./characters";

// What the parser expects next, or is in the middle of. The order matters: the parser compares ranges.
export const KEY = -5;
export const FIRST_KEY = -4;
export const IN_KEY = -3;
export const AFTER_KEY = -2;
export const FIRST_VALUE = -1;
export const VALUE = 0;
export const IN_STRING = 1;
export const IN_NUMBER = 2;
export const AFTER_VALUE = 3;

/** An open container. Frame 0 stands for the document. */
@unmanaged
export class Frame {
  /** The bracket that closes it. */
  closingBracket: u32;
  /** The offset of its first member from `session.members`, which can move. */
  firstMember: usize;
  index: u64;
}

/** A member of an open object. Its text runs to the start of the next member. */
@unmanaged
export class Member {
  /** The key's opening quote in the canonical text. */
  start: usize;
  /** In bytes of canonical text, without the quotes. */
  keyLength: usize;
  hasEscapes: u8;
  // The other 7 bytes hold the key's offset in the input.
}

export const MEMBER_SIZE: usize = 16;

export function getFrame(depth: i32): Frame {
  return changetype<Frame>(FRAMES + FRAME_SIZE * depth);
}

export function getMember(address: usize): Member {
  return changetype<Member>(address);
}

/** Also clears `hasEscapes`, in the same store. */
export function setKeyOffset(member: Member, offset: i64): void {
  store<i64>(changetype<usize>(member), offset << 8, offsetof<Member>("hasEscapes"));
}

function getKeyOffset(member: Member): i64 {
  return load<i64>(changetype<usize>(member), offsetof<Member>("hasEscapes")) >> 8;
}

function reportKey(member: Member): void {
  pushPathKey(member.start, member.keyLength + 2);
}

/** Reports the current element or member of each of the first `levels` containers. */
function reportPath(levels: i32): void {
  for (let depth = 1; depth <= levels; depth++) {
    if (getFrame(depth).closingBracket === CLOSE_ARRAY) {
      pushPathIndex(<f64>getFrame(depth).index);
    } else {
      const end = depth < session.depth ? session.members + getFrame(depth + 1).firstMember : session.membersEnd;
      reportKey(getMember(end - MEMBER_SIZE));
    }
  }
}

/** Throws with the pointer of the value being read or expected, or else of the enclosing container. */
export function throwFaultAt(fault: i32, offset: i64): void {
  const isInValue = session.jsonState >= FIRST_VALUE && session.jsonState < AFTER_VALUE;
  reportPath(session.depth - i32(!isInValue));
  throwFault(fault, <f64>offset);
}

/** Throws with the pointer and offset of a member of the innermost object. */
export function throwMemberFault(fault: i32, member: Member): void {
  reportPath(session.depth - 1);
  reportKey(member);
  throwFault(fault, <f64>getKeyOffset(member));
}

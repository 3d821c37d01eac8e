// The window being parsed. A zero byte follows it as a sentinel: every scan stops there, so loops need no bounds check.
import { session } from "../session";

@unmanaged
class InputWindow {
  /** Added to an address in the window, this gives its offset in the content. */
  origin: i64;
  end: usize;
  /** The address at which the last token reader stopped. */
  cursor: usize;
  isLast: bool;
  /** Whether the window ended before that token did. */
  isTruncated: bool;
}

export const input = changetype<InputWindow>(memory.data(32, 16));

/** Prepends the previous window's unread bytes, and returns the new start. */
export function openWindow(start: usize, end: usize, isLast: bool): usize {
  input.origin = session.offset - <i64>start;
  input.end = end;
  input.isLast = isLast;
  input.isTruncated = false;
  store<u8>(end, 0);
  if (session.jsonCarryLength) v128.store(start - 16, session.jsonCarry);
  return start - session.jsonCarryLength;
}

/** Carries the bytes from `address` on, fewer than 16, over to the next window. */
export function closeWindow(address: usize): void {
  session.jsonCarryLength = input.end - address;
  session.jsonCarry = v128.load(input.end - 16);
}

export function getContentOffset(address: usize): i64 {
  return input.origin + <i64>address;
}

/** Whether the content continues and fewer than `length` bytes remain in the window. */
export function needsMoreInput(address: usize, length: usize): bool {
  return input.end - address < length && !input.isLast;
}

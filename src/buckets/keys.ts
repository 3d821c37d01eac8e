import { createInvalidArgumentError, quoteText } from "../core/errors.ts";

/** Holds unfinished writes, in buckets that need to stage them. It is not listed. */
export const STAGING_DIRECTORY = ".receipt-hash-staging";

const INVALID_KEY = /(?:^|\/)\.{0,2}(?:\/|$)|\0/;

/** A key that fails this test could address an object outside its bucket's directory or prefix. */
export function isValidKey(key: string): boolean {
  return !INVALID_KEY.test(key);
}

export function assertValidKey(key: string): void {
  if (typeof key === "string" && isValidKey(key)) return;
  const rule = 'must be a relative path with no empty, "." or ".." segment';
  throw createInvalidArgumentError(`the bucket key ${quoteText(String(key))} ${rule}`);
}

/** Moves surrogates above U+FFFF, where the code points that they encode belong. */
const toCodePointRank = (codeUnit: number): number => (codeUnit >> 11 === 0xd800 >> 11 ? codeUnit + 0x10000 : codeUnit);

/** Compares in the order of UTF-8 bytes, which is the order of a listing. `lowestCodeUnit` sorts before every other. */
export function compareKeys(left: string, right: string, lowestCodeUnit?: number): number {
  for (let index = 0; index < left.length && index < right.length; index++) {
    const leftUnit = left.charCodeAt(index);
    const rightUnit = right.charCodeAt(index);
    if (leftUnit === rightUnit) continue;
    if (leftUnit === lowestCodeUnit || rightUnit === lowestCodeUnit) return leftUnit === lowestCodeUnit ? -1 : 1;
    return toCodePointRank(leftUnit) - toCodePointRank(rightUnit);
  }
  return left.length - right.length;
}

/** A bucket's prefix names a directory: it is empty or ends in one "/". */
export function normalizePrefix(prefix: string): string {
  const directory = prefix.replace(/\/$/, "");
  if (directory === "") return "";
  assertValidKey(directory);
  return `${directory}/`;
}

/** Storage consoles represent a directory as an empty object whose key ends in "/". */
export function isDirectoryMarker({ key, size }: { key: string; size: number }): boolean {
  return size === 0 && (key === "" || key.endsWith("/"));
}

// Derives from a file's key what it is the content of.
import { CONTENT_ID_PATTERN, CONTENT_SUFFIXES, type ContentSuffix } from "../../records/receipt/events.ts";

/** A file that belongs to the receipt `id`. */
export interface ReceiptFileName {
  id: string;
  suffix: ContentSuffix;
}

const SUFFIX_IN_NAME = /* @__PURE__ */ new RegExp(`\\.(${CONTENT_SUFFIXES.join("|")})(?=\\.|$)`, "gi");
const SUFFIX_AS_NAME = /* @__PURE__ */ new RegExp(`^(?:${CONTENT_SUFFIXES.join("|")})(?=\\.|$)`, "i");
const HEX_NAME = /^(?:sha(?:256|384|512)[-_:.]?)?([\da-f]{32,128})(?:\.|$)/i;
const HEX_DIRECTORY = /^[\da-f]{1,32}$/i;
/** In hex digits, for SHA-256, SHA-384 and SHA-512. */
const DIGEST_LENGTHS = [64, 96, 128];
const MIN_DIGEST_LENGTH = 64;

export const getBaseName = (key: string): string => key.slice(key.lastIndexOf("/") + 1);

export const isGzipName = (key: string): boolean => key.endsWith(".gz") || key.endsWith(".GZ");

/** Parses a key as a ledger writes it, `ID.SUFFIX`. Such a key can be requested without a listing. */
export function parseKnownKey(key: string): ReceiptFileName | undefined {
  const dotIndex = key.lastIndexOf(".");
  const id = key.slice(0, dotIndex);
  const suffix = CONTENT_SUFFIXES[CONTENT_SUFFIXES.indexOf(key.slice(dotIndex + 1) as ContentSuffix)];
  const isDigestToo = id.length >= MIN_DIGEST_LENGTH && parseDigestKey(key) !== undefined;
  return dotIndex > 0 && suffix && CONTENT_ID_PATTERN.test(id) && !isDigestToo ? { id, suffix } : undefined;
}

/** Parses `ID.SUFFIX[.EXT]` and `ID/SUFFIX[.EXT]`, at any depth. An id may contain ".input", so there can be several. */
export function parseReceiptFileNames(key: string): ReceiptFileName[] {
  const names: ReceiptFileName[] = [];
  const addName = (id: string, suffix: string): unknown =>
    names.push({ id, suffix: suffix.toLowerCase() as ContentSuffix });
  const baseName = getBaseName(key);
  SUFFIX_IN_NAME.lastIndex = 0;
  for (let match = SUFFIX_IN_NAME.exec(baseName); match; match = SUFFIX_IN_NAME.exec(baseName))
    addName(baseName.slice(0, match.index), match[1]);
  const suffix = baseName.length < key.length && SUFFIX_AS_NAME.exec(baseName)?.[0];
  if (suffix) addName(getBaseName(key.slice(0, -baseName.length - 1)), suffix);
  return names;
}

/** Returns the lower-case hex digest that `key` spells. Its first digits may be directories, as in `ab/cdef…`. */
export function parseDigestKey(key: string): string | undefined {
  let hex = HEX_NAME.exec(getBaseName(key))?.[1];
  if (hex === undefined) return undefined;
  const directories = key.split("/").slice(0, -1);
  while (!DIGEST_LENGTHS.includes(hex.length)) {
    const directory = directories.pop();
    if (directory === undefined || !HEX_DIRECTORY.test(directory)) return undefined;
    hex = directory + hex;
  }
  return hex.toLowerCase();
}

/** Whether a receipt could name this file. */
export function isContentName(key: string): boolean {
  return parseReceiptFileNames(key).length > 0 || parseDigestKey(key) !== undefined;
}

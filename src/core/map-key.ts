import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { encodeUtf8 } from "./bytes.ts";

/** V8 hashes a longer string by its length alone, so a Map of such keys takes quadratic time. */
const MAX_HASHED_LENGTH = 16_383;
const DIGEST_LENGTH = 64;

/** A Map or Set key for untrusted `text`: the text itself, or if it is long, a prefix followed by its digest. */
export function toMapKey(text: string): string {
  if (text.length < MAX_HASHED_LENGTH) return text;
  // No unchanged text has this result's length. JSON escapes lone surrogates, which UTF-8 would merge.
  return text.slice(0, MAX_HASHED_LENGTH - DIGEST_LENGTH) + bytesToHex(sha256(encodeUtf8(JSON.stringify(text))));
}

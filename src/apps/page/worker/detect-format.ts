// Guesses a file's role from its own bytes and name. A digest in a record overrides every guess.
import { HEADS_FORMAT, type Head, isLogHead, parseHeads } from "../../../audit/chains/heads-file.ts";
import { getBaseName, isContentName } from "../../../audit/content/names.ts";
import { looksLikeKeyFile, startsWithJson } from "../../../audit/sources/evidence.ts";
import { MentionScanner } from "../../../audit/sources/mention-scanner.ts";
import { decodeUtf8 } from "../../../core/bytes.ts";
import { catchValidationError } from "../../../core/errors.ts";
import { parseJson } from "../../../hash/canonical.ts";
import { parseProfile } from "../../../hash/profile/schema.ts";
import type { PublicKey } from "../../../keys/public-key.ts";
import { readKeyInput } from "../../../keys/trust/key-set.ts";
import type { Role } from "../roles.ts";
import { PAGE_PLATFORM } from "./platform.ts";

export interface RoleGuess {
  role: Role;
  /** Set if a prompt or an answer could plausibly have these bytes too. */
  isAmbiguous?: boolean;
  /** Set if the file has to be parsed to find out whether it holds records. */
  mayHoldRecords?: boolean;
  /** For a record with other text around it, as in an email: the record alone. */
  embeddedRecord?: string | undefined;
  keys?: PublicKey[] | undefined;
  isCertificate?: boolean;
  heads?: Head[];
}

export const MAX_SECRET_BYTES = 256;
const MIN_SECRET_BYTES = 16;
const KEY_EXTENSION = /\.(?:pub|pem|der|crt|cer|jwks?)$/i;
/** A raw Ed25519 key in hex or base64 looks like any digest or secret. */
const BARE_32_BYTES = /^(?:(?:0x)?[\da-f]{64}|[\w+/-]{43}=?)$/i;

/** Whether the last segment of `path` has one of `words`, so that "secret" matches my_secret.txt and not secretary.txt. */
export function hasWordInName(path: string, words: readonly string[]): boolean {
  const nameWords = getBaseName(path)
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .split(/[^a-z]+/);
  return nameWords.some((word) => words.includes(word) || words.includes(word.replace(/s$/, "")));
}

function findEmbeddedRecord(text: string): string | undefined {
  const [start, end] = [text.indexOf("{"), text.lastIndexOf("}") + 1];
  const [record, surroundingText] = [text.slice(start, end), text.slice(0, start) + text.slice(end)];
  // Brackets alone around it make an array of one record, which may be truncated.
  if (start < 0 || !/[^\s[\],]/.test(surroundingText) || /receipt_hash|payloadType|"/.test(surroundingText))
    return undefined;
  return catchValidationError(() => parseJson(record, { roundIntegers: true })) === undefined ? undefined : record;
}

async function guessKeyRole(name: string, bytes: Uint8Array, text: string): Promise<RoleGuess | undefined> {
  const keySet = await readKeyInput(bytes).catch(() => undefined);
  const startsWithKey = /^(?:-----BEGIN |\{|(?:ssh|ecdsa)-\S+ AAAA)/.test(text) && looksLikeKeyFile(bytes);
  const isNamedLikeKey = KEY_EXTENSION.test(name);
  if (!keySet && !startsWithKey && !isNamedLikeKey) return undefined;
  const mayBeContent =
    bytes.length === 32 || BARE_32_BYTES.test(text) || (text.includes("-----BEGIN ") && !startsWithKey);
  return {
    role: "key",
    isAmbiguous: keySet ? mayBeContent && !isNamedLikeKey : !startsWithKey,
    keys: keySet?.keys.map(({ key }) => key),
    isCertificate: text.includes("BEGIN CERTIFICATE") || /\.(?:crt|cer)$/i.test(name),
  };
}

async function guessSettingRole(name: string, bytes: Uint8Array): Promise<RoleGuess | undefined> {
  const text = decodeUtf8(bytes).trim();
  const isNamedLikeHeads = hasWordInName(name, ["head", "checkpoint"]);
  const heads = catchValidationError(() => parseHeads(bytes));
  const isHeadsFile = text.startsWith("{") && text.includes(`"${HEADS_FORMAT}"`);
  if (isHeadsFile) return { role: "since", heads: heads ?? [] };
  if (heads?.length && (isNamedLikeHeads || text.includes("sha256:") || heads.some(isLogHead)))
    return { role: "head", heads, isAmbiguous: !isNamedLikeHeads && !heads.some(isLogHead) };
  if (catchValidationError(() => parseProfile(parseJson(bytes)))) return { role: "profile" };

  const mayBeSecret =
    bytes.length >= MIN_SECRET_BYTES && bytes.length <= MAX_SECRET_BYTES && !text.includes("-----BEGIN");
  if (mayBeSecret && hasWordInName(name, ["salt", "secret", "hkdf"])) return { role: "secret", isAmbiguous: true };
  const isBinary = text.includes("\ufffd");
  // Half of all 32-byte secrets are valid Ed25519 keys, and few people store a public key as raw bytes.
  const key =
    isBinary && bytes.length === 32 && !KEY_EXTENSION.test(name) ? undefined : await guessKeyRole(name, bytes, text);
  return key ?? (mayBeSecret && (isBinary || /\.key$/i.test(name)) ? { role: "secret", isAmbiguous: true } : undefined);
}

/** `head` is the start of the file after gzip decompression. `isWhole` says that it is all of an uncompressed file. */
export async function guessRole(name: string, head: Uint8Array, isWhole: boolean): Promise<RoleGuess> {
  const isJson = startsWithJson(head);
  const mentionsRecords = new MentionScanner(PAGE_PLATFORM).scanChunk(head);
  const embeddedRecord = mentionsRecords && isWhole ? findEmbeddedRecord(decodeUtf8(head)) : undefined;
  if (mentionsRecords && isJson) return { role: "records", mayHoldRecords: true, embeddedRecord };
  if (isContentName(name)) return { role: "content", isAmbiguous: true };
  if (mentionsRecords) return { role: "records", mayHoldRecords: true, isAmbiguous: true, embeddedRecord };
  const setting = isWhole && head.length > 0 ? await guessSettingRole(name, head) : undefined;
  return setting ?? { role: "other", isAmbiguous: true, mayHoldRecords: isJson };
}

// Checkpoints: C2SP tlog-checkpoint, in a C2SP signed-note with Ed25519 signatures.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { areBytesEqual, concatBytes, decodeUtf8, encodeUtf8 } from "../core/bytes.ts";
import { createInvalidArgumentError, quoteText, ReceiptHashError } from "../core/errors.ts";
import { decodeBase64, encodeBase64, tryDecodeBase64 } from "../hash/engine/base64.ts";
import type { Engine } from "../hash/engine/engines.ts";
import type { PublicKey } from "../keys/public-key.ts";
import type { TreeHead } from "./merkle-proofs.ts";
import { HASH_BYTES } from "./node-hashes.ts";

export interface NoteSignature {
  keyName: string;
  /** The key ID, followed by the signature. */
  bytes: Uint8Array;
}

export interface Checkpoint extends TreeHead {
  origin: string;
  /** The note's text, with its final line feed. This is what is signed and timestamped. */
  text: string;
  signatures: NoteSignature[];
}

/** The specification requires room for 16 signatures of 5 kB. */
export const MAX_CHECKPOINT_BYTES = 256 * 1024;
const MAX_SIGNATURE_COUNT = 100;
const KEY_ID_BYTES = 4;
const ED25519_SIGNATURE_TYPE = 1;
const ED25519_KEY_BYTES = 32;
const KEY_NAME = /^[^\p{White_Space}\p{Cc}\p{Cs}\uFEFF+]+$/u;

export function createInvalidCheckpointError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-checkpoint", reason);
}

/** Removes what an editor or a mail client adds. A note contains no CR, so no signed text is altered. */
export function splitNoteLines(input: string | Uint8Array): string[] {
  if (input.length > MAX_CHECKPOINT_BYTES)
    throw createInvalidCheckpointError(`its size exceeds the limit of ${MAX_CHECKPOINT_BYTES} bytes`);
  return (typeof input === "string" ? input : decodeUtf8(input)).trim().split(/\r?\n/);
}

export function parseDecimal(line: string, label: string): number {
  if (/^(?:0|[1-9]\d*)$/.test(line) && Number.isSafeInteger(Number(line))) return Number(line);
  throw createInvalidCheckpointError(`${label} must be a decimal integer below 2^53, not ${quoteText(line)}`);
}

export function parseHash(line: string, label: string): Uint8Array {
  const hash = tryDecodeBase64(line);
  if (hash?.length === HASH_BYTES && encodeBase64(hash) === line) return hash;
  throw createInvalidCheckpointError(`${label} must be ${HASH_BYTES} bytes in base64, not ${quoteText(line)}`);
}

function parseSignatureLine(line: string): NoteSignature {
  const [, keyName = "", encoded] = /^\u2014 (\S+) (\S+)$/.exec(line) ?? [];
  const bytes = tryDecodeBase64(encoded);
  if (KEY_NAME.test(keyName) && bytes && bytes.length > KEY_ID_BYTES) return { keyName, bytes };
  throw createInvalidCheckpointError(`a signature line must be "— NAME BASE64", not ${quoteText(line)}`);
}

/** Whether `input` starts as a checkpoint does, so that it is not parsed as a list of chain heads. */
export function resemblesCheckpoint(input: string): boolean {
  return /^\s*[^\s{[][^\n]*\n\d+\r?\n[\w+/]{43}=\s/.test(`${input.slice(0, 4096)}\n`);
}

/** Throws `invalid-checkpoint`. It verifies no signature, and a note's text alone parses as having none. */
export function parseCheckpoint(input: string | Uint8Array): Checkpoint {
  const lines = splitNoteLines(input);
  const textLines = lines.includes("") ? lines.slice(0, lines.indexOf("")) : lines;
  if (textLines.length < 3)
    throw createInvalidCheckpointError("a checkpoint must start with three lines: origin, tree size and root hash");
  if (textLines.some((line) => /[^ -\u{10FFFF}]/u.test(line)))
    throw createInvalidCheckpointError("a checkpoint must not contain a control character");
  const signatureLines = lines.slice(textLines.length + 1);
  if (signatureLines.length > MAX_SIGNATURE_COUNT)
    throw createInvalidCheckpointError(`a checkpoint may have at most ${MAX_SIGNATURE_COUNT} signatures`);
  return {
    origin: lines[0],
    treeSize: parseDecimal(lines[1], "the tree size on line 2"),
    rootHash: parseHash(lines[2], "the root hash on line 3"),
    text: `${textLines.join("\n")}\n`,
    signatures: signatureLines.map(parseSignatureLine),
  };
}

export function formatCheckpoint({ text, signatures }: Checkpoint): string {
  return `${text}\n${signatures.map(({ keyName, bytes }) => `— ${keyName} ${encodeBase64(bytes)}\n`).join("")}`;
}

/** The origin is also the key name, so it must be valid as one. */
export function checkOrigin(origin: unknown): asserts origin is string {
  if (typeof origin === "string" && KEY_NAME.test(origin)) return;
  const found = typeof origin === "string" ? quoteText(origin) : typeof origin;
  throw createInvalidArgumentError(
    `origin must be a name without whitespace or "+", such as "example.com/receipts", not ${found}`,
  );
}

/** Returns a checkpoint with no signature. */
export function createCheckpoint(origin: string, { treeSize, rootHash }: TreeHead): Checkpoint {
  return { origin, treeSize, rootHash, text: `${origin}\n${treeSize}\n${encodeBase64(rootHash)}\n`, signatures: [] };
}

function encodeTypedKey({ spki }: PublicKey): Uint8Array {
  return Uint8Array.of(ED25519_SIGNATURE_TYPE, ...decodeBase64(spki).subarray(-ED25519_KEY_BYTES));
}

function computeKeyId(keyName: string, key: PublicKey): Uint8Array {
  return sha256(concatBytes([encodeUtf8(`${keyName}\n`), encodeTypedKey(key)])).subarray(0, KEY_ID_BYTES);
}

/** Returns the C2SP verifier key, with which other tools verify a checkpoint. */
export function formatVerifierKey(origin: string, key: PublicKey): string {
  return `${origin}+${bytesToHex(computeKeyId(origin, key))}+${encodeBase64(encodeTypedKey(key))}`;
}

/** `signature` is the Ed25519 signature of `checkpoint.text` under `key`. */
export function addSignature(checkpoint: Checkpoint, key: PublicKey, signature: Uint8Array): Checkpoint {
  const bytes = concatBytes([computeKeyId(checkpoint.origin, key), signature]);
  return { ...checkpoint, signatures: [...checkpoint.signatures, { keyName: checkpoint.origin, bytes }] };
}

/** Signatures by other keys are ignored. The result is "invalid" if any that has this key's ID does not verify. */
export async function verifyCheckpointSignature(
  { text, signatures }: Checkpoint,
  key: PublicKey,
  engine: Engine = "auto",
): Promise<"valid" | "invalid" | "absent"> {
  if (key.algorithm !== "ed25519") return "absent";
  const matching = signatures.filter(({ keyName, bytes }) =>
    areBytesEqual(bytes.subarray(0, KEY_ID_BYTES), computeKeyId(keyName, key)),
  );
  for (const { bytes } of matching) {
    if (!(await key.verifier.verify(encodeUtf8(text), bytes.slice(KEY_ID_BYTES), { engine }))) return "invalid";
  }
  return matching.length > 0 ? "valid" : "absent";
}

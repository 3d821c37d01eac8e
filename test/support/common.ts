import { createHash } from "node:crypto";
import fc from "fast-check";
import { createHasher, createProfile, ReceiptHashError } from "../../src/index.ts";

export const ENGINES = ["js", "wasm", "auto"] as const;
export const FORMS = ["NFC", "NFD", "NFKC", "NFKD"] as const;
export const JCS = "rfc-8785-jcs";
export const SIGNATRUST = "signatrust-deterministic-json-v1";
export const LEGACY = "legacy-sortkeys-json-v0";

export const toUtf8 = (text) => new TextEncoder().encode(text);
export const parseHex = (hex) => new Uint8Array(Buffer.from(hex.replaceAll(" ", ""), "hex"));
export const toText = (bytes) => Buffer.from(bytes).toString();

/** The expected digest, from node:crypto. */
export const computeSha256 = (...parts) =>
  `sha256:${parts.reduce((state, part) => state.update(part), createHash("sha256")).digest("hex")}`;

export const buildProfile = (encoding, normalization = "none", canonicalization_profile = "none") =>
  createProfile("binary", { encoding, normalization, canonicalization_profile });

/** Returns a call's result, or the fields of its error. */
export function captureOutcome(call) {
  try {
    return call();
  } catch (error) {
    if (!(error instanceof ReceiptHashError)) throw error;
    return { code: error.code, offset: error.offset, pointer: error.pointer, message: error.message };
  }
}

/** Splits content into chunks, cycling through `sizes`. */
export function splitIntoChunks(content, sizes) {
  const chunks = [];
  for (let offset = 0, index = 0; offset < content.length; index++) {
    const end = offset + sizes[index % sizes.length];
    chunks.push(content.slice(offset, end));
    offset = end;
  }
  return chunks;
}

export const hashChunks = (chunks, profile, options) =>
  chunks.reduce((hasher, chunk) => hasher.update(chunk), createHasher(profile, options)).digest();

export const assertProperty = (property, numRuns = 300) => fc.assert(property, { seed: 20270103, numRuns });

// Splits a key file into its keys. WebCrypto and jose parse the keys themselves. Key files are small, so they are
// read on the `js` engine, which compiles no WebAssembly.
import { hexToBytes } from "@noble/hashes/utils.js";
import { decodeUtf8, getTypeTag, isBytes } from "../core/bytes.ts";
import { expectReceiptHashError } from "../core/errors.ts";
import { parseJson } from "../hash/canonical.ts";
import { encodeBase64, tryDecodeBase64 } from "../hash/engine/base64.ts";
import { isObject } from "../hash/json/values.ts";
import { ALGORITHMS, createInvalidKeyError } from "./algorithms.ts";

type Bytes = Uint8Array<ArrayBuffer>;

/** The subset of node:crypto's KeyObject that we use, declared here so that our types do not depend on Node's. */
export interface NodeKey {
  readonly type: "secret" | "public" | "private";
  export(options: { format: "jwk" }): object;
}

/** One key: a JWK, or bytes that are DER or raw. `label` is that of a PEM block. */
export type KeyMaterial = { jwk: Record<string, unknown> } | { bytes: Bytes; label?: string };

const PEM = /-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----/g;
const HEX = /^(?:0x)?((?:[\da-f]{2})+)$/i;
const DER_SEQUENCE = 0x30;
const UNCOMPRESSED_POINT = 4;

/** Common formats that are not supported, each with a description and, if there is one, a conversion command. */
const UNSUPPORTED_FORMATS: [RegExp, string][] = [
  [
    /^(?:\S+ )?(?:ssh|ecdsa-sha2|sk)-[\w@.-]+ AAAA|BEGIN (?:OPENSSH|SSH2)/m,
    "an OpenSSH key; for ECDSA and RSA, ssh-keygen -e -m PKCS8 converts it",
  ],
  [/BEGIN PGP/, "a PGP key"],
  [/^PuTTY-User-Key-File/, "a PuTTY key"],
  [/^untrusted comment:/, "a minisign or signify key"],
  [/BEGIN RSA PUBLIC KEY/, "a PKCS #1 key; openssl rsa -RSAPublicKey_in -pubout converts it"],
  [/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/, "an encrypted private key"],
];

export function isNodeKey(value: unknown): value is NodeKey {
  return getTypeTag(value) === "KeyObject";
}

/** Converts any key input to text, which serves both as an immutable copy and as a cache key. */
export function serializeKeyInput(input: unknown): string {
  if (typeof input === "string") return input;
  if (isNodeKey(input)) {
    if (input.type === "secret") throw createInvalidKeyError("the KeyObject is a symmetric key, not an asymmetric one");
    try {
      return JSON.stringify(input.export({ format: "jwk" }));
    } catch {
      throw createInvalidKeyError("the KeyObject's type is not supported");
    }
  }
  if (isBytes(input)) {
    const text = decodeUtf8(input);
    const isRawSize = input.length === ALGORITHMS.ed25519.rawSize;
    if (/^\ufffd{2}(?:.\0|\0.){8}/s.test(text) && !isRawSize)
      throw createInvalidKeyError("the key file is UTF-16 and must be saved as UTF-8");
    const isBinary = isRawSize || (/[\0-\x08\ufffd]/.test(text) && !text.includes("-----BEGIN "));
    return isBinary ? encodeBase64(input) : text;
  }
  if (isObject(input)) return JSON.stringify(input);
  throw createInvalidKeyError("a key must be PEM, JWK, base64 or hex");
}

function hasKeyShape(bytes: Bytes | undefined): bytes is Bytes {
  if (!bytes) return false;
  const { length, 0: first, 1: size } = bytes;
  if (length === ALGORITHMS.ed25519.rawSize) return true;
  if (first === UNCOMPRESSED_POINT) return Object.values(ALGORITHMS).some(({ rawSize }) => rawSize === length);
  // DER gives a length below 128 in one byte, and a larger one in the one or two bytes that follow.
  const declaredLength = size < 0x80 ? 2 + size : size === 0x81 ? 3 + bytes[2] : 4 + (bytes[2] << 8) + bytes[3];
  return first === DER_SEQUENCE && declaredLength === length;
}

function decodeHexOrBase64(text: string): Bytes | undefined {
  const hex = HEX.exec(text.replace(/[\s:]/g, ""))?.[1];
  return hex ? (hexToBytes(hex) as Bytes) : tryDecodeBase64(text, "js");
}

/** Hex or base64: either one key, which may be wrapped over several lines, or one key per line. */
function parseBareKeys(text: string): KeyMaterial[] {
  const lines = text.split(/[\r\n]+/).flatMap((line) => (/^\s*(?:#|$)/.test(line) ? [] : line.trim()));
  const joined = decodeHexOrBase64(lines.join(""));
  const keys = hasKeyShape(joined) ? [joined] : lines.map(decodeHexOrBase64);
  if (keys.length === 0) throw createInvalidKeyError("the key file is empty");
  if (keys.every(hasKeyShape)) return keys.map((bytes) => ({ bytes }));
  throw createInvalidKeyError("this is not a key in PEM, JWK, base64 or hex");
}

/** Parses strictly, because JSON.parse would drop one of two `revoked` members. */
function parseKeyJson(text: string): unknown {
  try {
    return parseJson(text, { engine: "js" });
  } catch (error) {
    // The parser's message may quote a character of a private key, so only its code and offset are reported.
    const { code, offset } = expectReceiptHashError(error);
    throw createInvalidKeyError(`the JWK is not strict JSON: ${code.replaceAll("-", " ")} at byte ${offset}`);
  }
}

function parseJsonKeys(text: string): KeyMaterial[] {
  const value: Record<string, unknown> = Object(parseKeyJson(text));
  if (!("kty" in value || "crv" in value || "keys" in value))
    throw createInvalidKeyError('this JSON is no JWK or JWK Set: it has neither "kty" nor "keys"');
  const jwks: unknown = "keys" in value ? value.keys : [value];
  if (!Array.isArray(jwks) || jwks.length === 0 || !jwks.every(isObject))
    throw createInvalidKeyError('a JWK Set\'s "keys" must be an array of one or more objects');
  return jwks.map((jwk) => ({ jwk }));
}

/** The one or more keys in a key file's text. */
export function parseKeyFile(given: string): KeyMaterial[] {
  const text = given.trim();
  if (text.startsWith("{") || (text.includes('"kty"') && !text.includes("-----BEGIN "))) return parseJsonKeys(text);
  const unsupported = UNSUPPORTED_FORMATS.find(([pattern]) => pattern.test(text));
  if (unsupported) throw createInvalidKeyError(`the key's format is not supported: it is ${unsupported[1]}`);
  if (!text.includes("-----BEGIN ")) return parseBareKeys(text);

  const blocks = [...text.matchAll(PEM)];
  if (blocks.length !== text.split("-----BEGIN ").length - 1)
    throw createInvalidKeyError("a PEM block is truncated or corrupt");
  const keys = blocks.filter(([, label]) => label !== "EC PARAMETERS");
  if (keys.length === 0) throw createInvalidKeyError("the PEM file holds parameters, and no key");
  return keys.map(([, label, body]) => {
    const bytes = tryDecodeBase64(body, "js");
    if (!bytes) throw createInvalidKeyError(`the PEM block "${label}" is not base64`);
    return { bytes, label };
  });
}

// Imports one key. Ed25519 is parsed synchronously, because every receipt embeds such a key; WebCrypto parses the rest.
import { hexToBytes } from "@noble/hashes/utils.js";
import { areBytesEqual, concatBytes, getTypeTag } from "../core/bytes.ts";
import { encodeBase64, tryDecodeBase64 } from "../hash/engine/base64.ts";
import {
  ALGORITHMS,
  createInvalidKeyError,
  getKeyAlgorithm,
  importAnyKey,
  quoteValue,
  SUPPORTED_ALGORITHMS_TEXT,
  UnsupportedKeyError,
} from "./algorithms.ts";
import { type KeyMaterial, type NodeKey, parseKeyFile, serializeKeyInput } from "./key-files.ts";
import { createPublicKey, type PublicKey } from "./public-key.ts";

/** A key file's text or bytes (PEM, a certificate, JWK, a JWK Set, base64 or hex); raw or DER bytes; or a key object. */
export type PublicKeyInput = string | Uint8Array | JsonWebKey | { keys: readonly object[] } | CryptoKey | NodeKey;

/** The SPKI bytes that precede a raw Ed25519 key (RFC 8410). */
const ED25519_SPKI_PREFIX = /* @__PURE__ */ hexToBytes("302a300506032b6570032100");

export function isCryptoKey(value: unknown): value is CryptoKey {
  return (
    getTypeTag(value) === "CryptoKey" ||
    (typeof value === "object" && "usages" in Object(value) && value instanceof CryptoKey)
  );
}

function assertNotPrivate(material: KeyMaterial): void {
  // PKCS #8 starts with its version, an integer of one byte.
  const isPkcs8 = (bytes: Uint8Array): boolean => {
    const start = 2 + (bytes[1] < 0x80 ? 0 : bytes[1] - 0x80);
    return bytes.length > 32 && bytes[0] === 0x30 && bytes[start] === 0x02 && bytes[start + 1] === 1;
  };
  const isPrivate =
    "jwk" in material ? material.jwk.d !== undefined : material.label?.includes("PRIVATE") || isPkcs8(material.bytes);
  if (isPrivate) throw createInvalidKeyError("this is a private key; give the public one");
}

/** Undefined for a key of another algorithm, and for a certificate. */
export function parseEd25519Key(material: KeyMaterial): PublicKey | undefined {
  assertNotPrivate(material);
  const { rawSize } = ALGORITHMS.ed25519;
  if ("jwk" in material && (material.jwk.crv !== "Ed25519" || (material.jwk.kty ?? "OKP") !== "OKP")) return undefined;
  const bytes = "jwk" in material ? tryDecodeBase64(material.jwk.x, "js") : material.bytes;
  if (bytes && bytes.length === rawSize) return createPublicKey("ed25519", concatBytes([ED25519_SPKI_PREFIX, bytes]));
  if (!bytes || "jwk" in material) throw createInvalidKeyError('an Ed25519 JWK\'s "x" must be 32 bytes of base64url');
  const isSpki = areBytesEqual(bytes.subarray(0, -(rawSize as number)), ED25519_SPKI_PREFIX);
  return isSpki ? createPublicKey("ed25519", bytes) : undefined;
}

/** Only the members that define the public key. WebCrypto would bind the key to its `alg` and `key_ops`. */
export function pickPublicMembers({ kty, crv, x, y, n, e }: Record<string, unknown> | JsonWebKey): JsonWebKey {
  // Azure Key Vault appends "-HSM" to the type of a hardware-backed key.
  const keyType = typeof kty === "string" ? kty.replace(/-HSM$/, "") : y ? "EC" : "OKP";
  return JSON.parse(JSON.stringify({ kty: keyType, crv, x, y, n, e }));
}

function importPublicJwk(jwk: JsonWebKey): Promise<CryptoKey> {
  const spec = Object.values(ALGORITHMS).find(({ kty, crv }) => kty === jwk.kty && crv === (jwk.crv ?? undefined));
  if (!spec) {
    const keyType = quoteValue(jwk.crv ?? jwk.kty);
    throw new UnsupportedKeyError(`the key's type is ${keyType}, and not ${SUPPORTED_ALGORITHMS_TEXT}`);
  }
  return crypto.subtle.importKey("jwk", jwk, spec.webCrypto, true, ["verify"]).catch(() => {
    throw createInvalidKeyError(`the JWK is not a valid ${spec.crv ?? spec.kty} public key`);
  });
}

async function importWithHost(material: KeyMaterial): Promise<CryptoKey | undefined> {
  if ("jwk" in material && material.jwk.x5c && !material.jwk.n && !material.jwk.x)
    throw new UnsupportedKeyError('the JWK has only a certificate ("x5c"); give that certificate as PEM');
  if ("jwk" in material) return importPublicJwk(pickPublicMembers(material.jwk));
  const { bytes } = material;
  const key = await importAnyKey(({ webCrypto, rawSize }) =>
    crypto.subtle.importKey(bytes.length === rawSize ? "raw" : "spki", bytes, webCrypto, true, ["verify"]),
  );
  if (key) return key;
  const { importX509 } = await import("jose/key/import");
  const certificate = `-----BEGIN CERTIFICATE-----\n${encodeBase64(bytes)}\n-----END CERTIFICATE-----`;
  return importAnyKey(({ algs }) => importX509(certificate, algs[0], { extractable: true }));
}

export async function convertCryptoKey(key: CryptoKey): Promise<PublicKey> {
  if (key.type !== "public" || !key.extractable)
    throw createInvalidKeyError("a CryptoKey to verify with must be public and extractable");
  const algorithm = getKeyAlgorithm(key);
  // An exported SPKI keeps explicit curve parameters and point compression. A round trip through JWK removes both,
  // so that a key has one fingerprint.
  const canonicalKey =
    algorithm === "ed25519" ? key : await importPublicJwk(pickPublicMembers(await crypto.subtle.exportKey("jwk", key)));
  const bytes = new Uint8Array(await crypto.subtle.exportKey("spki", canonicalKey));
  const publicKey = algorithm === "ed25519" ? parseEd25519Key({ bytes }) : createPublicKey(algorithm, bytes);
  if (!publicKey) throw createInvalidKeyError(`the key is not a valid ${SUPPORTED_ALGORITHMS_TEXT} public key`);
  return publicKey;
}

export async function importKeyMaterial(material: KeyMaterial): Promise<PublicKey> {
  const ed25519 = parseEd25519Key(material);
  if (ed25519) return ed25519;
  const key = await importWithHost(material);
  if (key) return convertCryptoKey(key);
  const description = "label" in material ? `the PEM block "${material.label}"` : "the key";
  throw new UnsupportedKeyError(`${description} is not a valid ${SUPPORTED_ALGORITHMS_TEXT} public key`);
}

/** Throws if `input` holds more than one key. */
export function parseSingleKey(input: unknown): KeyMaterial {
  const [material, ...others] = parseKeyFile(serializeKeyInput(input));
  if (others.length > 0) throw createInvalidKeyError("the text holds several keys, but exactly one is required");
  return material;
}

/** Reads an unencrypted private key in PKCS #8 (PEM, base64 or DER) or JWK, or a KeyObject. */
export async function importPrivateKey(key: string | Uint8Array | JsonWebKey | NodeKey): Promise<CryptoKey> {
  const material = parseSingleKey(key);
  const imported = await importAnyKey(({ webCrypto }) => {
    if (!("jwk" in material)) return crypto.subtle.importKey("pkcs8", material.bytes, webCrypto, true, ["sign"]);
    // Runtimes disagree on the `alg` of Ed25519, so it is used only to select RSA's scheme.
    const name = material.jwk.alg === "PS256" ? "RSA-PSS" : webCrypto.name;
    return crypto.subtle.importKey("jwk", { ...material.jwk, alg: undefined }, { ...webCrypto, name }, true, ["sign"]);
  });
  if (imported && getKeyAlgorithm(imported)) return imported;
  const label = ("label" in material && material.label) || "PRIVATE KEY";
  const remedy = label.includes("PRIVATE") ? ", which openssl pkey converts it to" : "";
  const found = label !== "PRIVATE KEY" ? `; this PEM block is "${label}", not "PRIVATE KEY"${remedy}` : "";
  throw createInvalidKeyError(
    `the key is not an unencrypted ${SUPPORTED_ALGORITHMS_TEXT} private key in PKCS #8 or JWK${found}`,
  );
}

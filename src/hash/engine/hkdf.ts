// HKDF-SHA-256 (RFC 5869), from which salts are derived.
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { encodeUtf8 } from "../../core/bytes.ts";
import type { Content } from "../../core/stage.ts";

export const DERIVED_KEY_BYTES = 32;

/** Returns DERIVED_KEY_BYTES new bytes. Strings are taken as UTF-8, and must be well formed. */
export type Hkdf = (salt: string, keyMaterial: Content, info: string) => Uint8Array;

export const deriveKeyInJs: Hkdf = (salt, keyMaterial, info) => {
  // Bytes are copied, because noble rejects some arrays from other realms.
  const bytes = typeof keyMaterial === "string" ? encodeUtf8(keyMaterial) : new Uint8Array(keyMaterial);
  return hkdf(sha256, bytes, encodeUtf8(salt), encodeUtf8(info), DERIVED_KEY_BYTES);
};

// The entry `receipt-hash/hash`: hashing, profiles and canonical JSON, with no signature, record or ledger code.

export type { Digest } from "./core/digest.ts";
export { type ErrorCode, ReceiptHashError } from "./core/errors.ts";
export type { AnyContent } from "./hash/any-content.ts";
export { type CanonicalOptions, canonicalizeText, parseJson } from "./hash/canonical.ts";
export { CanonicalizingStream } from "./hash/canonicalizing-stream.ts";
export type { HashOptions } from "./hash/config.ts";
export type { Engine } from "./hash/engine/engines.ts";
export { type DigestEncoding, type Hasher, type HasherOptions, restoreHasher } from "./hash/hasher.ts";
export { HashingStream } from "./hash/hashing-stream.ts";
export type { Dialect } from "./hash/json/dialects.ts";
export type { JsonObject, JsonValue } from "./hash/json/values.ts";
export { canonicalize } from "./hash/json/writer.ts";
export { createProfile, type Preset, type ProfileLike } from "./hash/profile/presets.ts";
export { type SaltedProfileOptions, saltedProfile } from "./hash/profile/salt.ts";
export { type HashingProfile, parseProfile } from "./hash/profile/schema.ts";
export type { StreamSource } from "./hash/sources.ts";
export type { StreamOptions } from "./hash/streams.ts";
export { createHasher, hash, hashStream, hashValue } from "./hash/warm-up.ts";

// The hashing profile, version 1: its fields, and the rules that make one valid.
import { formatChoices, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../json/values.ts";
import { parseCharset } from "./media-type.ts";

/** The values of each field that has a fixed set. The version comes first, since it decides what the rest mean. */
export const PROFILE_CHOICES = {
  hash_profile_version: ["signatrust-hash-profile-v1"],
  hash_algorithm: ["sha256"],
  encoding: ["utf-8", "binary", "base64"],
  normalization: ["none", "NFC", "NFKC", "NFD", "NFKD", "strip-cr", "NFC+strip-cr"],
  canonicalization_profile: ["none", "signatrust-deterministic-json-v1", "rfc-8785-jcs"],
  salt_mode: ["none", "static", "per_receipt", "hkdf"],
} as const;

type Choice<Field extends keyof typeof PROFILE_CHOICES> = (typeof PROFILE_CHOICES)[Field][number];

/** How a digest was computed. docs/specification.md defines each field. */
export interface HashingProfile {
  readonly hash_algorithm: Choice<"hash_algorithm">;
  readonly content_type: string;
  readonly encoding: Choice<"encoding">;
  readonly normalization: Choice<"normalization">;
  readonly canonicalization_profile: Choice<"canonicalization_profile">;
  readonly salt_mode: Choice<"salt_mode">;
  readonly salt_reference: null | string | Readonly<JsonObject>;
  readonly hash_profile_version: Choice<"hash_profile_version">;
}

const FIELDS = [
  "hash_algorithm",
  "content_type",
  "encoding",
  "normalization",
  "canonicalization_profile",
  "salt_mode",
  "salt_reference",
  "hash_profile_version",
] as const;

const COMMITMENT = /^sha256:[0-9a-fA-F]{64}$/;

/** The profiles that `parseProfile` returned. They are frozen, so they stay valid. */
const validatedProfiles = /* @__PURE__ */ new WeakSet<object>();

/** Receipts repeat a few profiles, and comparing one is ten times quicker than validating and freezing it. */
const recentProfiles: HashingProfile[] = [];
const MAX_RECENT_PROFILES = 8;

function isSameFlatObject(actual: unknown, cached: unknown): boolean {
  if (!isObject(actual) || !isObject(cached) || actual.key_commitment !== cached.key_commitment) return false;
  const keys = Object.keys(actual);
  return (
    keys.length === Object.keys(cached).length &&
    keys.every((key) => Object.hasOwn(cached, key) && actual[key] === cached[key])
  );
}

function isSameExceptSaltReference(actual: Record<string, unknown>, cached: HashingProfile): boolean {
  return (
    actual.content_type === cached.content_type &&
    actual.normalization === cached.normalization &&
    actual.encoding === cached.encoding &&
    actual.canonicalization_profile === cached.canonicalization_profile &&
    actual.salt_mode === cached.salt_mode &&
    actual.hash_algorithm === cached.hash_algorithm &&
    actual.hash_profile_version === cached.hash_profile_version &&
    Object.keys(actual).length === FIELDS.length
  );
}

function createInvalidProfileError(field: string, reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-profile", `the profile's ${field} ${reason}`);
}

function checkContentType(profile: HashingProfile): void {
  const { content_type: type, encoding, normalization, canonicalization_profile } = profile;
  const charset = typeof type === "string" ? parseCharset(type) : null;
  if (charset === null)
    throw createInvalidProfileError("content_type", 'must be a media type, such as "text/plain; charset=utf-8"');
  if (charset === undefined) {
    if (/^text\//i.test(type))
      throw createInvalidProfileError("content_type", 'is a text type, and needs a charset such as "; charset=utf-8"');
    return;
  }
  const readsUtf8 = encoding === "utf-8" || normalization.startsWith("NF") || canonicalization_profile !== "none";
  if (readsUtf8 && charset !== "utf-8" && charset !== "us-ascii") {
    throw createInvalidProfileError(
      "content_type",
      `has the charset ${quoteText(charset)}, but the profile reads the content as UTF-8`,
    );
  }
}

function isCommitment(value: unknown): boolean {
  return typeof value === "string" && COMMITMENT.test(value);
}

function checkSaltReference({ salt_mode: mode, salt_reference: reference }: HashingProfile): void {
  const assertReference = (isValid: boolean, requirement: string): void => {
    if (!isValid) throw createInvalidProfileError("salt_reference", `must ${requirement} when salt_mode is "${mode}"`);
  };
  if (mode === "none") assertReference(reference === null, "be null");
  else if (mode === "static")
    assertReference(isCommitment(reference), 'be "sha256:" and the 64 hex digits of the salt\'s digest');
  else {
    assertReference(isObject(reference), "be an object that describes the derivation");
    const { key_commitment: commitment } = reference as JsonObject;
    assertReference(
      commitment === undefined || isCommitment(commitment),
      'have "sha256:" and 64 hex digits as its key_commitment',
    );
  }
}

function createFrozenCopy(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(createFrozenCopy));
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) if (typeof copy[key] === "object") copy[key] = createFrozenCopy(copy[key]);
  return Object.freeze(copy);
}

/** Validates a profile, and returns a frozen copy that is cheap to use again. */
export function parseProfile(value: unknown): HashingProfile {
  if (!isObject(value)) throw new ReceiptHashError("invalid-profile", "a profile must be an object");
  if (validatedProfiles.has(value)) return value as unknown as HashingProfile;
  const { salt_reference: reference } = value;
  const hasSameReference = ({ salt_reference }: HashingProfile): boolean =>
    reference === salt_reference || isSameFlatObject(reference, salt_reference);
  for (const cached of recentProfiles)
    if (hasSameReference(cached) && isSameExceptSaltReference(value, cached)) return cached;

  // With a salt key for each receipt, profiles differ only in their commitment.
  const similar = reference !== undefined && recentProfiles.find((cached) => isSameExceptSaltReference(value, cached));
  const profile = Object.freeze({
    ...(similar || copyValidFields(value)),
    salt_reference: createFrozenCopy(reference),
  }) as HashingProfile;
  checkSaltReference(profile);
  validatedProfiles.add(profile);
  if (recentProfiles.unshift(profile) > MAX_RECENT_PROFILES) recentProfiles.pop();
  return profile;
}

/** Validates everything but the value of `salt_reference`. */
function copyValidFields(value: Record<string, unknown>): HashingProfile {
  const copy: Record<string, unknown> = {};
  for (const field of FIELDS) copy[field] = value[field];
  for (const [field, choices] of Object.entries<readonly string[]>(PROFILE_CHOICES)) {
    const actual = copy[field];
    if (actual === undefined) throw createInvalidProfileError(field, "is missing");
    if (choices.includes(actual as string)) continue;
    throw createInvalidProfileError(
      field,
      `must be ${formatChoices(choices)}${typeof actual === "string" ? `, not ${quoteText(actual)}` : ""}`,
    );
  }
  for (const field of FIELDS) if (copy[field] === undefined) throw createInvalidProfileError(field, "is missing");
  const unknownField = Object.keys(value).find((field) => !Object.hasOwn(copy, field));
  if (unknownField !== undefined) throw createInvalidProfileError(`field ${quoteText(unknownField)}`, "is unknown");

  const profile = copy as unknown as HashingProfile;
  checkContentType(profile);
  return profile;
}

// Derives and validates the salt that a profile specifies. No error message may contain a salt or a key.
import { assertAttached, isBytes } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { createPortableSha256, getHkdf } from "../engine/dispatch.ts";
import type { Engine } from "../engine/engines.ts";
import { DERIVED_KEY_BYTES } from "../engine/hkdf.ts";
import type { JsonObject } from "../json/values.ts";
import { createProfile, type ProfileLike } from "./presets.ts";
import type { HashingProfile } from "./schema.ts";

export interface Secrets {
  /** The salt of a `static` profile, or the derived salt of an `hkdf` one. */
  salt?: Uint8Array | undefined;
  /** The secret key of an `hkdf` profile. */
  key?: Uint8Array | undefined;
}

export interface SaltInputs extends Secrets {
  /** What `per_receipt` and `hkdf` salts are derived from. */
  receiptId?: string | undefined;
}

interface SaltDerivation {
  info: string;
  key_commitment?: string;
}

const DERIVATION_FIELDS = ["source", "kdf", "info", "key_commitment"];
const MIN_SECRET_BYTES = 16;

/** Returns the digest, in lower case, by which a profile identifies a salt or a key without disclosing it. */
export function computeCommitment(secret: Uint8Array, engine: Engine = "auto"): Digest {
  const sha256 = createPortableSha256(engine);
  sha256.write(secret, true);
  return `sha256:${sha256.hex}`;
}

function checkCommitment(secret: Uint8Array, commitment: string | undefined, name: string, engine: Engine): void {
  if (commitment === undefined || computeCommitment(secret, engine) === commitment.toLowerCase()) return;
  throw new ReceiptHashError("salt-wrong", `wrong ${name}: it is not the one that the profile commits to`);
}

/** The derivation of a `per_receipt` or `hkdf` profile, if it is the supported one. */
export function getDerivation({
  salt_mode: mode,
  salt_reference: reference,
}: HashingProfile): SaltDerivation | undefined {
  if (mode !== "per_receipt" && mode !== "hkdf") return undefined;
  const { source, kdf, info, key_commitment } = reference as JsonObject;
  const isKnown = source === "receipt.id" && kdf === "hkdf-sha256" && typeof info === "string" && info.isWellFormed();
  const hasUnknownFields =
    Object.keys(reference as JsonObject).some((field) => !DERIVATION_FIELDS.includes(field)) ||
    (mode === "per_receipt" && key_commitment !== undefined);
  return isKnown && !hasUnknownFields ? (reference as unknown as SaltDerivation) : undefined;
}

function requireSaltInput<Value>(value: Value | undefined, mode: string, label: string): Value {
  if (value === undefined)
    throw new ReceiptHashError("salt-missing", `the profile's salt_mode "${mode}" needs ${label}`);
  return value;
}

function rejectUnusedSecret(secret: Uint8Array | undefined, name: string, mode: string): void {
  if (secret === undefined) return;
  throw new ReceiptHashError(
    "salt-unexpected",
    `a ${name} was given, but the profile's salt_mode "${mode}" does not take one`,
  );
}

function checkReceiptId(receiptId: string | undefined, mode: string): string {
  const id = requireSaltInput(receiptId, mode, "the receipt id");
  if (typeof id !== "string" || !id || !id.isWellFormed())
    throw createInvalidArgumentError("the receipt id must be a well-formed string, and not empty");
  return id;
}

function checkSecret(secret: unknown, name: string): void {
  if (!isBytes(secret)) throw createInvalidArgumentError(`the ${name} must be a Uint8Array`);
  // A detached key would otherwise be used as an empty one.
  assertAttached(secret, name);
}

export function checkSecrets({ salt, key }: Secrets): void {
  if (salt !== undefined) checkSecret(salt, "salt");
  if (key !== undefined) checkSecret(key, "key");
}

/** The bytes to hash before the content, or undefined if there are none. They are never the caller's own buffer. */
export function deriveSalt(
  profile: HashingProfile,
  inputs: SaltInputs & { engine?: Engine | undefined },
): Uint8Array | undefined {
  const { salt, key } = inputs;
  const mode = profile.salt_mode;
  if (mode === "none" && salt === undefined && key === undefined) return undefined;
  const { receiptId, engine = "auto" } = inputs;
  checkSecrets(inputs);
  const derivation = getDerivation(profile);
  if (mode !== "hkdf" || !derivation) rejectUnusedSecret(key, "key", mode);
  if (mode === "none" || (mode === "per_receipt" && derivation)) rejectUnusedSecret(salt, "salt", mode);

  if (mode === "static") {
    const copy = new Uint8Array(requireSaltInput(salt, mode, "the salt"));
    checkCommitment(copy, profile.salt_reference as string, "salt", engine);
    return copy;
  }
  if (!derivation) {
    return new Uint8Array(requireSaltInput(salt, mode, "the salt itself, since its derivation is not supported"));
  }
  if (mode === "per_receipt") return getHkdf(engine)("", checkReceiptId(receiptId, mode), derivation.info);
  if (key !== undefined) {
    rejectUnusedSecret(salt, "salt as well as the key", mode);
    checkCommitment(key, derivation.key_commitment, "key", engine);
    return getHkdf(engine)(checkReceiptId(receiptId, mode), key, derivation.info);
  }
  // Nothing separates salt from content, so a longer salt could absorb a prefix of the content.
  const derived = requireSaltInput(salt, mode, "the key, or the salt derived from it");
  if (derived.length === DERIVED_KEY_BYTES) return new Uint8Array(derived);
  throw new ReceiptHashError("salt-invalid", `wrong salt: a derived salt has exactly ${DERIVED_KEY_BYTES} bytes`);
}

/** Returns those of the given secrets that `profile` uses. */
export function selectSecrets(profile: HashingProfile, { salt, key }: Secrets): Secrets {
  const mode = profile.salt_mode;
  if (mode === "none") return {};
  if (!getDerivation(profile)) return { salt };
  return mode === "per_receipt" ? {} : key ? { key } : { salt };
}

export interface SaltedProfileOptions extends Secrets {
  /** `hkdf`, the default, is the one mode that both hides guessable content and differs for each receipt. */
  mode?: "hkdf" | "static" | "per_receipt";
  /** Separates the salts of one receipt, such as "input" and "output". The default is "content". */
  info?: string;
}

/** A salted form of a profile, for an issuer. It commits to the key or salt, and does not contain it. */
export function saltedProfile(base: ProfileLike, options: SaltedProfileOptions): HashingProfile {
  checkPropertyNames(options ?? {}, ["mode", "info", "salt", "key"], "the options");
  const { mode = "hkdf", info = "content", salt, key } = options ?? {};
  checkSecrets({ salt, key });
  if (typeof info !== "string" || !info.isWellFormed())
    throw createInvalidArgumentError("info must be a well-formed string");
  if (mode !== "hkdf") rejectUnusedSecret(key, "key", mode);
  if (mode !== "static") rejectUnusedSecret(salt, "salt", mode);
  const commitToSecret = (secret: Uint8Array | undefined, name: string): Digest => {
    const bytes = requireSaltInput(secret, mode, `a secret ${name}`);
    if (bytes.length >= MIN_SECRET_BYTES) return computeCommitment(bytes, "js");
    throw new ReceiptHashError(
      "salt-invalid",
      `a ${name} needs at least ${MIN_SECRET_BYTES} bytes, or it could be guessed`,
    );
  };
  if (mode === "static") return createProfile(base, { salt_mode: mode, salt_reference: commitToSecret(salt, "salt") });
  const reference: JsonObject = { source: "receipt.id", kdf: "hkdf-sha256", info };
  if (mode === "hkdf") reference.key_commitment = commitToSecret(key, "key");
  return createProfile(base, { salt_mode: mode, salt_reference: reference });
}

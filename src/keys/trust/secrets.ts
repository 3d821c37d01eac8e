// Selects, from all the salts and salt keys of an audit, those to try under a profile. No message may contain one.
import { areBytesEqual, isBytes } from "../../core/bytes.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { type Check, type CheckCode, createIncompleteCheck } from "../../core/verdict.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { DERIVED_KEY_BYTES } from "../../hash/engine/hkdf.ts";
import { computeCommitment, getDerivation, type Secrets } from "../../hash/profile/salt.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";

export interface SecretOptions {
  /** The salt of a `static` profile, or the derived salt of an `hkdf` one. Several may be given. */
  salt?: Uint8Array | readonly Uint8Array[] | undefined;
  /** The secret key of an `hkdf` profile. Several may be given. */
  key?: Uint8Array | readonly Uint8Array[] | undefined;
}

export interface SecretLists {
  salt: Uint8Array[];
  key: Uint8Array[];
}

export interface SaltCandidates {
  /** The content is hashed once with each. */
  candidates: Secrets[];
  /** Whether the issuer's secret is known to be a candidate, so that a mismatch means that the content changed. */
  isCertain: boolean;
  /** Set if the issuer's secret is known to be missing. It is the result unless a candidate matches. */
  missingSecretCheck?: Check | undefined;
}

const NO_SECRET_NEEDED: SaltCandidates = { candidates: [{}], isCertain: true };

/** Validates, deduplicates and copies the secrets in `options`. */
export function listSecrets(options: SecretOptions): SecretLists {
  const copySecrets = (name: "salt" | "key"): Uint8Array[] => {
    const given = options[name];
    if (given === undefined) return [];
    const secrets: readonly unknown[] = Array.isArray(given) ? given : [given];
    if (!secrets.every(isBytes)) throw createInvalidArgumentError(`${name} must be a Uint8Array, or an array of them`);
    const isFirstOccurrence = (secret: Uint8Array, index: number): boolean =>
      secrets.findIndex((other) => areBytesEqual(other, secret)) === index;
    return secrets.filter(isFirstOccurrence).map((secret) => new Uint8Array(secret));
  };
  return { salt: copySecrets("salt"), key: copySecrets("key") };
}

function reportMissingSecret(code: CheckCode, message: string, candidates: Secrets[] = []): SaltCandidates {
  return { candidates, isCertain: false, missingSecretCheck: createIncompleteCheck(code, message) };
}

export class SecretRing {
  private readonly secrets: SecretLists;
  private readonly engine: Engine | undefined;
  private secretsByCommitment: Map<string, Uint8Array> | undefined;

  constructor(secrets: SecretLists, engine?: Engine) {
    this.secrets = secrets;
    this.engine = engine;
  }

  /** Whether `profile` commits to a salt key that this ring lacks. */
  lacksSaltKey(profile: HashingProfile): boolean {
    const commitment = getDerivation(profile)?.key_commitment;
    return commitment !== undefined && !this.findByCommitment(commitment);
  }

  /** `storedKeys` are the salt keys that were found with the receipt's content. Only a commitment can select one. */
  getCandidates(profile: HashingProfile, storedKeys: readonly Uint8Array[] = []): SaltCandidates {
    const mode = profile.salt_mode;
    if (mode === "none") return NO_SECRET_NEEDED;
    const { salt: salts, key: keys } = this.secrets;
    const reportMissing = (secretName: string): SaltCandidates =>
      reportMissingSecret("salt-missing", `the profile's salt_mode "${mode}" needs ${secretName}`);
    const reportWrong = (secretName: string, candidates?: Secrets[]): SaltCandidates =>
      reportMissingSecret(
        "salt-wrong",
        `wrong ${secretName}: none that was given is the one that the profile commits to`,
        candidates,
      );

    if (mode === "static") {
      const salt = this.findByCommitment(profile.salt_reference as string);
      if (salt) return { candidates: [{ salt }], isCertain: true };
      return salts.length > 0 ? reportWrong("salt") : reportMissing("the salt");
    }
    const derivation = getDerivation(profile);
    if (!derivation) {
      if (salts.length > 0) return { candidates: salts.map((salt) => ({ salt })), isCertain: false };
      return reportMissing("the salt itself, since its derivation is not one that this library knows");
    }
    if (mode === "per_receipt") return NO_SECRET_NEEDED;

    const commitment = derivation.key_commitment?.toLowerCase();
    const key =
      commitment &&
      (this.findByCommitment(commitment) ??
        storedKeys.find((stored) => computeCommitment(stored, this.engine) === commitment));
    if (key) return { candidates: [{ key }], isCertain: true };
    // No delimiter separates salt from content, so a longer salt could absorb a prefix of the content.
    const derived: Secrets[] = salts.filter(({ length }) => length === DERIVED_KEY_BYTES).map((salt) => ({ salt }));
    // A derived salt cannot be compared with the commitment, so its mismatch does not show that the content changed.
    if (commitment && keys.length + storedKeys.length + derived.length > 0) return reportWrong("key", derived);
    const candidates = [...keys.map((each) => ({ key: each })), ...derived];
    if (candidates.length > 0) return { candidates, isCertain: false };
    if (salts.length === 0) return reportMissing("the key, or the salt derived from it");
    return reportMissingSecret("salt-invalid", `wrong salt: a derived salt has exactly ${DERIVED_KEY_BYTES} bytes`);
  }

  /** A secret that matches is used whether it was given as `salt` or as `key`. */
  private findByCommitment(commitment: string): Uint8Array | undefined {
    const { salt, key } = this.secrets;
    this.secretsByCommitment ??= new Map(
      [...salt, ...key].map((secret) => [computeCommitment(secret, this.engine), secret]),
    );
    return this.secretsByCommitment.get(commitment.toLowerCase());
  }
}

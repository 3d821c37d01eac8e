// Compares copies of content with the digest that a receipt records for one side.

import { isBytes } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { catchValidationError, type ReceiptHashError } from "../../core/errors.ts";
import type { Content } from "../../core/stage.ts";
import { type Check, createFailedCheck, createIncompleteCheck, PASSED } from "../../core/verdict.ts";
import { type AnyContent, hashAnyContent, isContent, selectPreset } from "../../hash/any-content.ts";
import { canonicalizeToBytes } from "../../hash/canonical.ts";
import { resolveHashConfig } from "../../hash/config.ts";
import { explainMismatch } from "../../hash/explain.ts";
import { parseValidatedJson } from "../../hash/json/parse.ts";
import { getDerivation } from "../../hash/profile/salt.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { isStreamSource } from "../../hash/sources.ts";
import { consumeSource, StreamHasher, type StreamOptions } from "../../hash/streams.ts";
import type { SaltCandidates } from "../../keys/trust/secrets.ts";
import { type ContentCopy, convertReadError } from "../copies.ts";

export interface ComparisonSettings extends Pick<StreamOptions, "engine" | "roundIntegers" | "signal" | "onProgress"> {
  /** Whether to search for the cause of a mismatch, which takes some dozens of hashes. */
  hints: boolean;
}

export interface ExpectedContent {
  receiptId: string;
  digest: Digest;
  profile: HashingProfile;
  salts: SaltCandidates;
}

/** Larger content gets no hint. */
export const MAX_HINTED_CONTENT_BYTES = 4 * 1024 * 1024;

/** These errors say nothing about the content, so they reject the call. */
const RETHROWN_ERROR_CODES = ["invalid-argument", "unsupported-value", "out-of-memory", "unreadable"];
const ROUNDING_REMEDY = { option: "roundIntegers", value: true } as const;

/** Returns a failure if `profile` does not accept content of this type. */
function checkContentType(content: AnyContent, copy: ContentCopy, profile: HashingProfile): Check | undefined {
  const type =
    copy.encodedType ?? (typeof content === "string" ? "string" : selectPreset(content) === "json" && "value");
  if (type === "string" && profile.encoding === "binary")
    return createFailedCheck(
      "content-not-bytes",
      'the profile\'s encoding is "binary", so the content must be bytes or a file, not a string',
    );
  if (type === "value" && profile.canonicalization_profile === "none")
    return createFailedCheck("content-not-text", "the content is a JSON value, but the profile is not a JSON profile");
  return undefined;
}

/** A stream may be readable only once, so it feeds all the hashers in one pass. */
async function hashWithEach(content: AnyContent, profile: HashingProfile, options: StreamOptions[]): Promise<Digest[]> {
  if (!isStreamSource(content)) return Promise.all(options.map((each) => hashAnyContent(content, profile, each)));
  const hashers = options.map((each) => new StreamHasher(resolveHashConfig(profile, each), each));
  const sink = {
    add: (chunk: Content) => Promise.all(hashers.map((hasher) => hasher.add(chunk))),
    digest: () => Promise.all(hashers.map((hasher) => hasher.digest())),
  };
  return consumeSource(content, () => sink, options[0].signal);
}

export class ContentComparison {
  /** How many bytes a search for hints would read. It is zero unless a copy failed. */
  hintBytes = 0;
  private readonly expected: ExpectedContent;
  /** One entry for each candidate secret. */
  private readonly hashOptions: StreamOptions[];
  private readonly searchesForHints: boolean;

  constructor(expected: ExpectedContent, { engine, roundIntegers, signal, onProgress, hints }: ComparisonSettings) {
    const { receiptId, salts } = expected;
    this.expected = expected;
    this.searchesForHints = hints;
    this.hashOptions = salts.candidates.map(({ salt, key }) => ({
      engine,
      roundIntegers,
      signal,
      onProgress,
      receiptId,
      salt,
      key,
    }));
  }

  /** In-memory content is read before this returns, so the caller may then modify it. */
  checkCopy(copy: ContentCopy): Check | Promise<Check> {
    if (this.hashOptions.length === 0) return this.expected.salts.missingSecretCheck as Check;
    let content: AnyContent | undefined;
    const finishCheck = (check: Check): Check | Promise<Check> =>
      check.status === "failed" && !copy.isTentative ? this.addHint(check, copy, content) : check;
    const handleError = async (error: unknown): Promise<Check> =>
      convertReadError(error) ?? finishCheck(await this.checkRefusal(error as ReceiptHashError, copy));
    try {
      content = this.openCopy(copy);
      const typeFailure = checkContentType(content, copy, this.expected.profile);
      if (typeFailure) return typeFailure;
      const digest = this.computeDigest(content, this.hashOptions);
      return digest instanceof Promise
        ? digest.then((actual) => finishCheck(this.compareDigest(actual)), handleError)
        : finishCheck(this.compareDigest(digest));
    } catch (error) {
      return handleError(error);
    }
  }

  private openCopy(copy: ContentCopy): AnyContent {
    const content = copy.open();
    // A profile's base64 encoding applies to text, and never to a JSON value.
    const mustBeValue = copy.encodedType === "value" && this.expected.profile.encoding === "base64";
    return mustBeValue && isBytes(content) ? { toJSON: () => parseValidatedJson(content) } : content;
  }

  /** Returns the expected digest if any candidate gives it, and otherwise the first candidate's. */
  private computeDigest(content: AnyContent, options: StreamOptions[]): Digest | Promise<Digest> {
    const { digest, profile } = this.expected;
    if (options.length === 1) return hashAnyContent(content, profile, options[0]);
    return hashWithEach(content, profile, options).then((digests) => (digests.includes(digest) ? digest : digests[0]));
  }

  private compareDigest(actual: Digest): Check {
    const { digest, profile, salts } = this.expected;
    if (actual === digest) {
      if (salts.isCertain || getDerivation(profile)) return PASSED;
      return createIncompleteCheck(
        "unknown-salt-derivation",
        "the digest matches, but under an unknown derivation the salt could hide the content's start",
      );
    }
    if (salts.isCertain)
      return createFailedCheck("content-mismatch", `the content has changed: it hashes to ${actual}, not ${digest}`);
    const message =
      "the digest differs, and the profile has no commitment to show whether the content or the salt is wrong";
    return salts.missingSecretCheck ?? createFailedCheck("content-or-salt-mismatch", message);
  }

  /** Converts an error from hashing `copy` into a check. Unsafe integers are tried again with rounding. */
  private async checkRefusal(error: ReceiptHashError, copy: ContentCopy): Promise<Check> {
    const { code, message } = error;
    if (RETHROWN_ERROR_CODES.includes(code)) throw error;
    const refusal = createFailedCheck(code, `the content is refused under its profile: ${message}`);
    if (code !== "unsafe-integer") return refusal;
    if (copy.isOneShot)
      return createIncompleteCheck(code, "the content can match only with its large integers rounded", ROUNDING_REMEDY);
    try {
      const roundingOptions = this.hashOptions.map((options) => ({ ...options, roundIntegers: true }));
      if ((await this.computeDigest(this.openCopy(copy), roundingOptions)) !== this.expected.digest)
        return this.expected.salts.missingSecretCheck ?? refusal;
      return createIncompleteCheck(
        "integers-rounded",
        "the content matches only with its large integers rounded",
        ROUNDING_REMEDY,
      );
    } catch (retryError) {
      return convertReadError(retryError) ?? refusal;
    }
  }

  private addHint(failure: Check, { size }: ContentCopy, content: AnyContent | undefined): Check | Promise<Check> {
    if (isStreamSource(content)) {
      if (size !== undefined && size <= MAX_HINTED_CONTENT_BYTES) this.hintBytes += size + 1;
      return failure;
    }
    const text = isContent(content)
      ? content
      : catchValidationError(() => canonicalizeToBytes(content, "signatrust-deterministic-json-v1"));
    if (text === undefined || text.length > MAX_HINTED_CONTENT_BYTES) return failure;
    this.hintBytes += text.length + 1;
    if (!this.searchesForHints) return failure;
    const { digest, profile } = this.expected;
    return explainMismatch(text, digest, { ...this.hashOptions[0], profile }).then((explanation) =>
      explanation ? { ...failure, hint: explanation.description } : failure,
    );
  }
}

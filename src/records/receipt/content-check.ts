// Checks a receipt's input and output against their content.
import type { BytesUser } from "../../core/bytes.ts";
import { catchValidationError, expectReceiptHashError } from "../../core/errors.ts";
import {
  type Check,
  createFailedCheck,
  createIncompleteCheck,
  createSkippedCheck,
  PASSED,
} from "../../core/verdict.ts";
import { resolveHashConfig } from "../../hash/config.ts";
import { computeDigest } from "../../hash/hash.ts";
import { type HashingProfile, parseProfile } from "../../hash/profile/schema.ts";
import type { SecretRing } from "../../keys/trust/secrets.ts";
import { type ContentCopy, checkCopies } from "../copies.ts";
import { type ComparisonSettings, ContentComparison } from "./content-comparison.ts";
import type { ContentSuffix } from "./events.ts";
import { isDigest, type ReceiptProjection, type Side } from "./format.ts";

export interface ContentCheckSettings extends ComparisonSettings {
  assumeProfile: HashingProfile | undefined;
  secrets: SecretRing;
}

/** Where a receipt's content is found, besides the record itself. */
export interface ReceiptContentResolver {
  /** Returns the copies of a side. Undefined means that no content was given, and an empty list that it is missing. */
  findSide?(receipt: ReceiptProjection, side: Side): ContentCopy[] | Promise<ContentCopy[]> | undefined;
  /** Returns the salt keys that are stored with the content. */
  findSaltKeys?(id: string): Promise<Uint8Array[]>;
  /** Calls `use` with the bytes of a file that has exactly one copy, if they are cheap to read. */
  borrowOnlyFile?<Result>(
    id: string,
    suffix: ContentSuffix,
    digest: unknown,
    use: BytesUser<Result>,
  ): Result | Promise<Result>;
}

/** The copies that are part of the record. */
export type InlineContent = Partial<Record<Side, ContentCopy | undefined>>;

const NOT_GIVEN: Check = /* @__PURE__ */ Object.freeze(
  /* @__PURE__ */ createSkippedCheck("no-content", "no content was given"),
);
const EMPTY_CONTENT: Check = /* @__PURE__ */ Object.freeze({ status: "passed", code: "empty-content" });
export const EMPTY_DIGEST = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

export function getRecordedProfile({ decision }: ReceiptProjection, side: Side): unknown {
  return (side === "input" ? decision.input_profile : decision.output_profile) ?? undefined;
}

export function getRecordedDigest({ decision }: Pick<ReceiptProjection, "decision">, side: Side): unknown {
  return side === "input" ? decision.input_hash : decision.output_hash;
}

/** Start and erasure receipts have empty content, and no files. */
export function hasNoContentFiles(decision: ReceiptProjection["decision"]): boolean {
  return (
    (decision.started_call ?? decision.erased_receipt) !== undefined &&
    decision.input_hash === EMPTY_DIGEST &&
    decision.output_hash === EMPTY_DIGEST
  );
}

/** Like `then`, but synchronous unless `value` is a promise. */
function whenReady<Value, Result>(
  value: Value | Promise<Value>,
  use: (value: Value) => Result | Promise<Result>,
): Result | Promise<Result> {
  return value instanceof Promise ? value.then(use) : use(value);
}

/** Checks the two sides of one receipt. */
export class ContentChecker {
  private readonly receipt: ReceiptProjection;
  private readonly inline: InlineContent | undefined;
  private readonly resolver: ReceiptContentResolver;
  private readonly settings: ContentCheckSettings;
  private readonly comparisons: ContentComparison[] = [];
  // Both sides share these.
  private borrowedSaltKeys: Uint8Array[] | Promise<Uint8Array[]> | undefined;
  private storedSaltKeys: Promise<Uint8Array[]> | undefined;

  constructor(
    receipt: ReceiptProjection,
    inline: InlineContent | undefined,
    resolver: ReceiptContentResolver,
    settings: ContentCheckSettings,
  ) {
    this.receipt = receipt;
    this.inline = inline;
    this.resolver = resolver;
    this.settings = settings;
  }

  /** How many bytes of content a search for hints would read. */
  get hintBytes(): number {
    return this.comparisons.reduce((sum, { hintBytes }) => sum + hintBytes, 0);
  }

  /** If the resolver answers synchronously, in-memory content is read before this returns. */
  checkSide(side: Side): Check | Promise<Check> {
    const { receipt, resolver, settings } = this;
    const recorded = getRecordedProfile(receipt, side);
    let profile = settings.assumeProfile;
    try {
      if (recorded !== undefined) profile = parseProfile(recorded);
    } catch (error) {
      const { code, message } = expectReceiptHashError(error);
      return createFailedCheck(code, message);
    }
    if (!profile || !resolver.borrowOnlyFile || this.inline?.[side] || hasNoContentFiles(receipt.decision))
      return this.checkCopies(side, profile);
    if (!settings.secrets.lacksSaltKey(profile)) return this.checkBorrowedFile(side, profile);
    this.borrowedSaltKeys ??= resolver.borrowOnlyFile(receipt.id, "salt-key", undefined, (key) =>
      key ? [new Uint8Array(key)] : [],
    );
    return whenReady(this.borrowedSaltKeys, (saltKeys) => this.checkBorrowedFile(side, profile, saltKeys));
  }

  /** A fast path for content that matches. Without it, an audit takes a third longer, and from a cold cache half as long again. */
  private checkBorrowedFile(side: Side, profile: HashingProfile, saltKeys?: Uint8Array[]): Check | Promise<Check> {
    const { resolver } = this;
    const { secrets, engine, roundIntegers } = this.settings;
    const receiptId = this.receipt.id;
    const digest = getRecordedDigest(this.receipt, side);
    const { candidates, isCertain } = secrets.getCandidates(profile, saltKeys);
    const checkBytes = (bytes: Uint8Array | undefined): Check | Promise<Check> => {
      if (!bytes) return this.checkCopies(side, profile);
      const { salt, key } = candidates[0];
      // The general path meets the same error, and reports it.
      const actual = catchValidationError(() =>
        computeDigest(bytes, resolveHashConfig(profile, { engine, roundIntegers, receiptId, salt, key })),
      );
      return actual !== undefined && actual === digest ? PASSED : this.checkCopies(side, profile);
    };
    if (!isCertain || !resolver.borrowOnlyFile) return this.checkCopies(side, profile);
    // A promise that resolves to a promise is flattened.
    return resolver.borrowOnlyFile(receiptId, side, digest, checkBytes) as Check | Promise<Check>;
  }

  private checkCopies(side: Side, profile: HashingProfile | undefined): Check | Promise<Check> {
    const { receipt, resolver, settings } = this;
    const { id } = receipt;
    const inlineCopy = this.inline?.[side];
    const found = resolver.findSide?.(receipt, side);
    if (!found && !inlineCopy) return hasNoContentFiles(receipt.decision) ? EMPTY_CONTENT : NOT_GIVEN;

    const checkFound = (storedCopies: ContentCopy[] = [], saltKeys?: Uint8Array[]): Check | Promise<Check> => {
      const copies = inlineCopy ? [inlineCopy, ...storedCopies] : storedCopies;
      if (!profile) {
        if (!found && inlineCopy?.isTentative) return NOT_GIVEN;
        return createIncompleteCheck("profile-missing", `the receipt has no ${side}_profile`, {
          option: "assumeProfile",
        });
      }
      const recordedDigest = getRecordedDigest(receipt, side);
      const digest = typeof recordedDigest === "string" && recordedDigest.toLowerCase();
      if (!isDigest(digest))
        return createFailedCheck("invalid-receipt", `the receipt's ${side}_hash is not "sha256:" and 64 hex digits`);
      const salts = settings.secrets.getCandidates(profile, saltKeys);
      const comparison = new ContentComparison({ receiptId: id, digest, profile, salts }, settings);
      this.comparisons.push(comparison);
      return checkCopies(
        copies,
        (copy) => comparison.checkCopy(copy),
        () =>
          found
            ? createIncompleteCheck("content-missing", `the content has no ${side} file for this receipt`)
            : NOT_GIVEN,
      );
    };
    if (resolver.findSaltKeys && profile && settings.secrets.lacksSaltKey(profile)) {
      this.storedSaltKeys ??= resolver.findSaltKeys(id);
      return Promise.all([found, this.storedSaltKeys]).then(([copies, saltKeys]) => checkFound(copies, saltKeys));
    }
    return whenReady(found, checkFound);
  }
}

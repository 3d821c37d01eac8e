// Content that a record names by its digest. It may be present more than once, and every copy is checked.
import { formatList } from "../core/display.ts";
import { expectReceiptHashError, quoteText } from "../core/errors.ts";
import { SystemResourceError } from "../core/read-errors.ts";
import { type Check, createIncompleteCheck } from "../core/verdict.ts";
import type { AnyContent } from "../hash/any-content.ts";

export interface ContentCopy {
  /** Identifies the copy in messages. */
  readonly name: string;
  /** Throws `unreadable` if the content cannot be read. */
  open(): AnyContent;
  /** In bytes, if it is known before a stream is read. */
  readonly size?: number;
  /** Set if it is a stream that cannot be opened again. */
  readonly isOneShot?: boolean;
  /** Set if the bytes are the UTF-8 of a string, or the JSON text of a value. */
  readonly encodedType?: "string" | "value";
  /** Set if it may be unrelated to the record, so that it counts only if it matches. */
  readonly isTentative?: boolean | undefined;
  /** The same file after gzip decompression. Either form may match. */
  readonly decompressed?: ContentCopy | undefined;
  /** Replaces a failed check if the copy is in a format that we cannot read. */
  readonly reviseFailure?: (failure: Check) => Check;
}

type CopyChecker = (copy: ContentCopy) => Check | Promise<Check>;

export const MAX_COPY_COUNT = 1000;
const MAX_REPORTED_COPY_COUNT = 5;

const hasPassed = ({ status }: Check): boolean => status === "passed";

/** For a `catch` block: an unreadable copy makes its check incomplete. Returns undefined for any other error. */
export function convertReadError(error: unknown): Check | undefined {
  const { code, message } = expectReceiptHashError(error);
  return code === "unreadable" && !(error instanceof SystemResourceError)
    ? createIncompleteCheck(code, message)
    : undefined;
}

/** Checks the decompressed form of `copy`, if it has one, and then the stored form. */
function checkEitherForm(copy: ContentCopy, checkCopy: CopyChecker): Check | Promise<Check> {
  const { decompressed, reviseFailure } = copy;
  const first = checkCopy(decompressed ?? copy);
  const finishCheck = async (check: Check): Promise<Check> => {
    const second = decompressed && !hasPassed(check) ? await checkCopy(copy) : check;
    if (hasPassed(second)) return second;
    return check.status === "failed" && reviseFailure ? reviseFailure(check) : check;
  };
  if (first instanceof Promise) return first.then(finishCheck);
  return hasPassed(first) ? first : finishCheck(first);
}

async function checkMultipleCopies(
  copies: readonly ContentCopy[],
  checkCopy: CopyChecker,
  createMissingCheck: () => Check,
): Promise<Check> {
  const checks = await Promise.all(copies.map((copy) => checkEitherForm(copy, checkCopy)));
  const results = copies.map((copy, index) => ({ copy, check: checks[index] }));
  const failures = results.filter(({ copy, check }) => !hasPassed(check) && !copy.isTentative);
  const match = checks.find(hasPassed);
  if (failures.length === 0) return match ?? createMissingCheck();
  const mismatches = failures.filter(({ check }) => check.status === "failed");
  if (!match || mismatches.length === 0) return (mismatches[0] ?? failures[0]).check;
  const names = mismatches.map(({ copy }) => quoteText(copy.name));
  return createIncompleteCheck(
    "copies-differ",
    `one copy matches, but not ${formatList(names, MAX_REPORTED_COPY_COUNT)}`,
  );
}

/** Combines the checks of all `copies`. It calls `checkCopy` on each before it returns. */
export function checkCopies(
  copies: readonly ContentCopy[],
  checkCopy: CopyChecker,
  createMissingCheck: () => Check,
): Check | Promise<Check> {
  if (copies.length > MAX_COPY_COUNT)
    return createIncompleteCheck("too-many-copies", `more than ${MAX_COPY_COUNT} files could be this content`);
  if (copies.length === 0) return createMissingCheck();
  return copies.length === 1 && !copies[0].isTentative
    ? checkEitherForm(copies[0], checkCopy)
    : checkMultipleCopies(copies, checkCopy, createMissingCheck);
}

/** A match with a digest that is not known to have been signed must not be reported as a pass. */
export function downgradeUnsignedMatch(check: Check, isSigned: boolean): Check {
  if (isSigned || !hasPassed(check)) return check;
  return createIncompleteCheck(
    "unsigned-digest",
    "it matches the digest in the record, but nothing shows that this digest was signed",
  );
}

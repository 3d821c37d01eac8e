// Compares files with a Statement's subjects.
import { quoteText } from "../../core/errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import {
  type Check,
  createFailedCheck,
  createIncompleteCheck,
  createSkippedCheck,
  PASSED,
} from "../../core/verdict.ts";
import { isObject } from "../../hash/json/values.ts";
import { type ContentCopy, checkCopies, convertReadError } from "../copies.ts";
import { indexSubjects, type Subject, SubjectFile, type SubjectHashOptions } from "./subject-files.ts";

export interface SubjectSources {
  /** Files that must each be a subject. */
  givenSubjects?: readonly SubjectFile[] | undefined;
  /** Finds the files for a subject. If this is set, every subject must have one. */
  findSubject?: ((subject: Subject) => readonly ContentCopy[] | Promise<readonly ContentCopy[]>) | undefined;
}

const NO_FILES = /* @__PURE__ */ Object.freeze(
  /* @__PURE__ */ createSkippedCheck("no-content", "no file was given to compare with the subjects"),
);

/** Bounds the memory that the files of one Statement take. */
const MAX_CONCURRENT_SUBJECTS = 16;

/** The entries of a Statement's `subject` that have a digest. */
export function extractSubjects(entries: readonly unknown[]): Subject[] {
  const subjects: Subject[] = [];
  for (const entry of entries) {
    if (!isObject(entry) || !isObject(entry.digest)) continue;
    const digest: Subject["digest"] = {};
    for (const [algorithm, hex] of Object.entries(entry.digest))
      if (typeof hex === "string" && hex) digest[algorithm] = hex;
    if (Object.keys(digest).length > 0)
      subjects.push({ name: typeof entry.name === "string" ? entry.name : undefined, digest });
  }
  return subjects;
}

export function createSubjectMismatchCheck(name: string): Check {
  return createFailedCheck(
    "subject-mismatch",
    `${quoteText(name)} is not a subject of the Statement: no subject has its digest`,
  );
}

function checkSubjectCopies(
  subject: Subject,
  copies: readonly ContentCopy[],
  options: SubjectHashOptions,
): Check | Promise<Check> {
  const formatName = (): string => `the subject ${quoteText(subject.name ?? Object.values(subject.digest)[0])}`;
  const digests = indexSubjects([subject]);
  if (digests.size === 0) {
    const message = `${formatName()} has no SHA-256, SHA-384 or SHA-512 digest to compare a file with`;
    return createIncompleteCheck("unknown-digest", message);
  }
  const checkCopy = async (copy: ContentCopy): Promise<Check> => {
    try {
      if (await new SubjectFile(copy).matchesAnySubject(digests, options)) return PASSED;
    } catch (error) {
      return convertReadError(error) ?? Promise.reject(error);
    }
    const message = `the file ${quoteText(copy.name)} does not have the digest of ${formatName()}`;
    return createFailedCheck("subject-mismatch", message);
  };
  return checkCopies(copies, checkCopy, () =>
    createIncompleteCheck("content-missing", `the content has no file for ${formatName()}`),
  );
}

function selectWorstCheck(checks: Check[]): Check {
  const problems = checks.filter(({ status }) => status !== "passed");
  const worst = problems.find(({ status }) => status === "failed") ?? problems[0] ?? PASSED;
  if (problems.length <= 1) return worst;
  return { ...worst, message: `${worst.message}; ${problems.length - 1} more did not pass` };
}

export function checkSubjects(
  subjects: Subject[],
  { givenSubjects = [], findSubject }: SubjectSources,
  options: SubjectHashOptions,
): Check | Promise<Check> {
  if (givenSubjects.length === 0) {
    if (subjects.length === 0)
      return createIncompleteCheck("no-subject", "the Statement has no subject with a digest, so it is about nothing");
    if (!findSubject) return NO_FILES;
  }
  const slots = new Semaphore(MAX_CONCURRENT_SUBJECTS);
  const digests = indexSubjects(givenSubjects.length > 0 ? subjects : []);
  return Promise.all([
    ...givenSubjects.map(async (file) =>
      (await file.matchesAnySubject(digests, options)) ? PASSED : createSubjectMismatchCheck(file.name),
    ),
    ...(findSubject
      ? subjects.map((subject) =>
          slots.runExclusive(async () => checkSubjectCopies(subject, await findSubject(subject), options)),
        )
      : []),
  ]).then(selectWorstCheck);
}

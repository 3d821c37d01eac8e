// The files given as subjects. Each must be a subject of some Statement of the run, which only the whole run can show.
import { quoteText } from "../core/errors.ts";
import { type Check, computeVerdict, PASSED } from "../core/verdict.ts";
import { downgradeUnsignedMatch } from "../records/copies.ts";
import { indexSubjects, type SubjectDigests, type SubjectFile } from "../records/statement/subject-files.ts";
import { createSubjectMismatchCheck } from "../records/statement/subjects.ts";
import type { FindingCollector } from "./findings.ts";
import type { RecordResult } from "./results.ts";

const PARTIAL_SUBJECTS_LIMITATION = "Only some of the Statement's subjects were compared with a file.";

function replaceSubjectCheck(result: RecordResult, subject: Check): RecordResult {
  const checks = { ...result.checks, subject };
  return { ...result, checks, verdict: computeVerdict(checks) };
}

export class SubjectFileMatcher {
  private readonly files: readonly SubjectFile[];
  private readonly signal: AbortSignal | undefined;
  private readonly unmatched: Set<SubjectFile>;
  /** By the name of each algorithm that a Statement has used, and then by hex digest. */
  private readonly filesByDigest = new Map<string, Map<string | undefined, SubjectFile[]>>();
  /** The first result waits, since if it is the only one, a file that is not its subject fails it. */
  private firstResult: RecordResult | undefined;
  private firstUnmatchedFile: SubjectFile | undefined;
  private resultCount = 0;

  constructor(files: readonly SubjectFile[], signal: AbortSignal | undefined) {
    this.files = files;
    this.signal = signal;
    this.unmatched = new Set(files);
  }

  async check(results: RecordResult[]): Promise<RecordResult[]> {
    const checked: RecordResult[] = [];
    for (const given of results) {
      const result = given.subjects ? await this.checkStatement(given) : given;
      if (++this.resultCount === 1) this.firstResult = result;
      else if (this.resultCount === 2) checked.push(this.firstResult as RecordResult, result);
      else checked.push(result);
    }
    return checked;
  }

  /** The result that was still waiting, if any. */
  finish(findings: FindingCollector): RecordResult[] {
    for (const { name } of this.unmatched)
      findings.add("subject-unmatched", () => [`${quoteText(name)} is not a subject of any Statement here that holds`]);
    if (this.resultCount !== 1 || !this.firstResult) return [];
    return [
      this.firstUnmatchedFile
        ? replaceSubjectCheck(this.firstResult, createSubjectMismatchCheck(this.firstUnmatchedFile.name))
        : this.firstResult,
    ];
  }

  private async findFiles(digests: SubjectDigests): Promise<Set<SubjectFile>> {
    const matches = new Set<SubjectFile>();
    for (const [name, hexDigests] of digests) {
      const index = this.filesByDigest.get(name) ?? new Map<string | undefined, SubjectFile[]>();
      for (const file of index.size === 0 ? this.files : []) {
        const hex = (await file.loadDigests([...digests.keys()], { signal: this.signal }))[name];
        index.get(hex)?.push(file) ?? index.set(hex, [file]);
      }
      this.filesByDigest.set(name, index);
      for (const hex of hexDigests) for (const file of index.get(hex) ?? []) matches.add(file);
    }
    return matches;
  }

  private async checkStatement(result: RecordResult): Promise<RecordResult> {
    const { subjects = [], checks, verdict } = result;
    const matches = await this.findFiles(indexSubjects(subjects));
    if (verdict !== "failed") for (const file of matches) this.unmatched.delete(file);
    if (this.resultCount === 0) this.firstUnmatchedFile = this.files.find((file) => !matches.has(file));
    // Where content was searched for every subject, that check says more.
    if (matches.size === 0 || checks.subject?.status !== "skipped") return result;
    const limitations =
      matches.size < subjects.length ? [...result.limitations, PARTIAL_SUBJECTS_LIMITATION] : result.limitations;
    return replaceSubjectCheck(
      { ...result, limitations },
      downgradeUnsignedMatch(PASSED, checks.signature?.status === "passed"),
    );
  }
}

// Applies the table in evidence.ts. A file that was only found, such as a package.json, is evidence only if it holds a
// record, so its results are buffered until a record appears or the file ends.
import { isContentName } from "../content/names.ts";
import { type FindingCollector, MAX_LISTED_COUNT } from "../findings.ts";
import type { RecordResult } from "../results.ts";
import { type FileNote, getTreatment } from "./evidence.ts";
import type { SourceOrigin, UsedContentTest } from "./origin.ts";

/** Consecutive results that differ only in their lines. A log with no record may have millions. */
interface ResultRun {
  result: RecordResult;
  lines: number[];
}

function appendRuns(runs: ResultRun[], output: RecordResult[]): void {
  for (const { result, lines } of runs) for (const line of lines) output.push({ ...result, line });
}

export function describeUnrelatedJson({ name, content, mentionsRecords }: SourceOrigin): FileNote {
  // Excluding such a file could hide a record.
  if (mentionsRecords)
    return { kind: "mention", message: "the file mentions receipt_hash or payloadType, but holds no complete record" };
  const remedy = { option: !content && isContentName(name) ? "content" : "exclude" } as const;
  return { kind: "unrelated", message: "the file is JSON with no record in it", remedy };
}

function describeRecordlessFile(origin: SourceOrigin, runs: ResultRun[]): FileNote {
  const codes = new Set(runs.map(({ result }) => result.checks.format?.code));
  if (codes.size === 1 && codes.has("unknown-record")) return describeUnrelatedJson(origin);
  return { kind: origin.mentionsRecords || codes.has("unreadable") ? "corrupt" : "malformed", message: "" };
}

export class FoundFiles {
  /** The names of the first files that were not read. */
  readonly notRead: string[] = [];
  notReadCount = 0;
  /** False once a result comes from a file that the user did not name. */
  isEveryRecordNamed = true;
  private readonly findings: FindingCollector;
  private origin: SourceOrigin | undefined;
  /** The results of the current file, while none of them is a record. */
  private buffered: ResultRun[] | undefined;
  /** These files count only if no record references them as content, such as a Statement's subject. */
  private readonly deferred: [origin: SourceOrigin, note: FileNote, runs: ResultRun[]][] = [];

  constructor(findings: FindingCollector) {
    this.findings = findings;
  }

  /** Appends `result` to `output`, after any results that it releases, or else buffers it. */
  addResult(origin: SourceOrigin, result: RecordResult, output: RecordResult[]): void {
    if (origin !== this.origin) this.startFile(origin, output);
    if (this.buffered && result.kind === "unknown") {
      const last = this.buffered.at(-1);
      if (last?.result.checks === result.checks && last.result.pointer === result.pointer) last.lines.push(result.line);
      else this.buffered.push({ result, lines: [result.line] });
      return;
    }
    if (this.buffered) appendRuns(this.buffered, output);
    this.buffered = undefined;
    this.isEveryRecordNamed &&= origin.role === "named";
    output.push(result);
  }

  addNote(origin: SourceOrigin, note: FileNote, output: RecordResult[]): void {
    this.startFile(undefined, output);
    this.endRecordlessFile(origin, note, [], output);
  }

  /** Returns the remaining results. Call it after the last batch. */
  finish(isUsed: UsedContentTest): RecordResult[] {
    const output: RecordResult[] = [];
    this.startFile(undefined, output);
    for (const [origin, note, runs] of this.deferred)
      if (!origin.content || !isUsed(origin.content.rootIndex, origin.content.key))
        this.reportFile(origin, note, runs, output);
    return output;
  }

  private startFile(next: SourceOrigin | undefined, output: RecordResult[]): void {
    const { origin, buffered } = this;
    if (origin && buffered) this.endRecordlessFile(origin, describeRecordlessFile(origin, buffered), buffered, output);
    this.origin = next;
    this.buffered = next && next.role !== "named" ? [] : undefined;
  }

  private endRecordlessFile(origin: SourceOrigin, note: FileNote, runs: ResultRun[], output: RecordResult[]): void {
    if (getTreatment(note.kind, origin.role) === "ignored") return;
    if (origin.content) this.deferred.push([origin, note, runs]);
    else this.reportFile(origin, note, runs, output);
  }

  private reportFile({ name, role }: SourceOrigin, note: FileNote, runs: ResultRun[], output: RecordResult[]): void {
    const treatment = getTreatment(note.kind, role);
    if (treatment === "failed") appendRuns(runs, output);
    if (treatment === "unread" || treatment === "empty")
      this.findings.add(`${treatment}-source`, () => [note.message, { source: name, line: 1 }], note.remedy);
    if ((treatment === "unread" || treatment === "listed") && this.notReadCount++ < MAX_LISTED_COUNT)
      this.notRead.push(name);
  }
}

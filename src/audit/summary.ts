// The summary of a run: its verdict, and all that qualifies it.
import type { Digest } from "../core/digest.ts";
import { formatCount } from "../core/display.ts";
import type { Verdict } from "../core/verdict.ts";
import type { Algorithm } from "../keys/algorithms.ts";
import type { KeyConstraints } from "../keys/trust/key-set.ts";
import type { RequiredCheck } from "../records/options.ts";
import { isContentUnchecked } from "../records/required-checks.ts";
import { Caveats } from "./caveats.ts";
import type { ChainSummary } from "./chains/chains.ts";
import type { Finding, FindingCode, FindingCollector, FindingCounts } from "./findings.ts";
import type { HistoryCheck } from "./history.ts";
import type { LogSummary } from "./log/log-check.ts";
import type { ReceiptClaims, ReceiptDescription, SignedField } from "./receipt-description.ts";
import type { RecordResult } from "./results.ts";
import type { SourceDigest } from "./sources/inventory.ts";

/** What was audited, and under which rules. Nothing here depends on the time, the job count or a resume file. */
export interface AuditMetadata {
  /** Of receipt-hash. */
  version: string;
  sources: SourceDigest[];
  keys: ({ fingerprint: Digest; algorithm: Algorithm } & KeyConstraints)[];
  /** Each directory, container or bucket of content, with its file count. */
  content: { name: string; files: number }[];
  /** The names of the files given as subjects. */
  subjects: string[];
  /** A chain's head as its digest, and a checkpoint as its origin, size and root hash. */
  heads: string[];
  since: string[];
  /** Those that are not at their defaults, by their names in the library. Secrets are only counted. */
  options: Record<string, unknown>;
}

export interface ArchiveSummary extends Record<Verdict, number> {
  /** Of the whole run: its records and its findings. */
  verdict: Verdict;
  /** What the verdict does not cover, in a few words each, such as "content". */
  unchecked: string[];
  /** What else the headline says, in a few words each, such as the number of erasures. */
  notes: string[];
  /** The number of files in directories and containers that were not read as records, except content and excluded files. */
  skippedFiles: number;
  /** The names of up to 1,000 of them. */
  notRead: string[];
  /** Up to 1,000 of each code, the most severe first. */
  findings: Finding[];
  findingCounts: FindingCounts;
  /** Up to 1,000. */
  chains: ChainSummary[];
  chainCount: number;
  /** One for each archive. */
  logs: LogSummary[];
  /** What the run as a whole cannot show. */
  limitations: string[];
  /** If a later audit must not start from this one's heads: the reason. */
  headsWithheld?: string | undefined;
  /** If the run's only record is a receipt: its claims, whatever its verdict. */
  onlyReceipt?: ReceiptClaims | undefined;
  /** Up to 300 of that receipt's fields. */
  signedFields?: SignedField[] | undefined;
  about: AuditMetadata;
}

export interface AuditOutcome {
  summary: ArchiveSummary;
  /** Yields the heads file, for the next audit to start from. Undefined if the heads are withheld. */
  serializeHeads: (() => Iterable<string>) | undefined;
}

/** The findings that the headline counts: the noun and the rest of the phrase, and the required check that each fails. */
const HEADLINE_FINDINGS: [FindingCode, noun: string, phrase: string, RequiredCheck?][] = [
  ["end-receipt-missing", "call", "with no end receipt"],
  ["erasure-unlogged", "erasure", "in no verified chain", "content"],
  ["erased-content-present", "erasure", "with its content still there"],
  ["dated-after-timestamp", "receipt", "dated after its trusted time", "time"],
  ["merge-delay-exceeded", "receipt", "logged late", "time"],
  ["identical-copy", "receipt", "given twice"],
];

/** The findings that do not put the chains in doubt, although they affect the verdict. */
const FINDINGS_THAT_ALLOW_HEADS: FindingCode[] = [
  "subject-unmatched",
  "timestamp-invalid",
  "timestamp-untrusted",
  "starts-mid-chain",
  "required-check-skipped",
  "unread-source",
  "empty-source",
];

/** Counts the records' results. */
export class ResultTotals {
  readonly verdicts = { verified: 0, incomplete: 0, failed: 0 };
  readonly kinds = { receipt: 0, statement: 0, unknown: 0 };
  /** Of each kind, the records whose content or subjects were not given. */
  readonly withoutContent = { receipt: 0, statement: 0, unknown: 0 };
  recordCount = 0;
  erasedCount = 0;
  /** Start and erasure receipts. */
  emptyContentCount = 0;
  timestampedCount = 0;
  /** The receipts that are not shown to be unchanged and signed by a trusted key, and the records that may be such. */
  unsoundCount = 0;

  add({ kind, verdict, checks, trustedTimestamp }: RecordResult): void {
    this.recordCount++;
    this.verdicts[verdict]++;
    this.kinds[kind]++;
    if (isContentUnchecked(checks)) this.withoutContent[kind]++;
    if (checks.input?.code === "erased" || checks.output?.code === "erased") this.erasedCount++;
    if (checks.input?.code === "empty-content") this.emptyContentCount++;
    if (trustedTimestamp) this.timestampedCount++;
    if (verdict === "verified" || kind === "statement") return;
    const isSound = [checks.receipt_hash, checks.signature, checks.trust].every((check) => check?.status === "passed");
    if (kind === "receipt" ? !isSound : verdict === "failed") this.unsoundCount++;
  }
}

export interface SummaryInputs extends Pick<ArchiveSummary, "skippedFiles" | "notRead" | "about"> {
  /** Of the run's first receipt. */
  onlyReceipt: ReceiptDescription | undefined;
  /** Sentences on the set-up, such as the keys of a set that were skipped. */
  limitations?: readonly string[] | undefined;
  totals: ResultTotals;
  findings: FindingCollector;
  history: HistoryCheck;
  requiredChecks: readonly RequiredCheck[] | undefined;
  excludedFileCount: number;
  /** The number of content files that no record names. */
  unusedContentCount: number;
  isSingleNamedRecord: boolean;
  hasContent(id: string): boolean;
}

function explainWithheldHeads({ unsoundCount }: ResultTotals, findings: readonly Finding[]): string | undefined {
  if (unsoundCount > 0) return `${formatCount(unsoundCount, "record")} did not verify under a trusted key`;
  const finding = findings.find(({ effect, code }) => effect !== "none" && !FINDINGS_THAT_ALLOW_HEADS.includes(code));
  return finding && `the chains did not verify [${finding.code}]`;
}

/** Completes the checks across records. Call it once, after the last record. */
export async function summarizeAudit(inputs: SummaryInputs): Promise<AuditOutcome> {
  const { totals, findings, requiredChecks = [], skippedFiles, excludedFileCount, unusedContentCount } = inputs;
  const { recordCount, kinds, withoutContent, erasedCount } = totals;
  const description = recordCount === 1 ? inputs.onlyReceipt : undefined;
  const { signedFields, isOutputTruncated, ...claims } = description ?? {};
  const caveats = new Caveats();
  for (const sentence of inputs.limitations ?? []) caveats.addLimitation(() => sentence);
  if (isOutputTruncated) caveats.addNote("the answer was cut off before its end");
  const addPartlyUnchecked = (
    label: string,
    count: number,
    total: number,
    noun: string,
    check: RequiredCheck,
  ): void => {
    if (count > 0) caveats.addUnchecked(count === total ? label : `${label} of ${formatCount(count, noun)}`, check);
  };
  addPartlyUnchecked("content", withoutContent.receipt, kinds.receipt - totals.emptyContentCount, "receipt", "content");
  addPartlyUnchecked("subjects", withoutContent.statement, kinds.statement, "Statement", "content");
  if (erasedCount > 0) caveats.addNote(`content of ${formatCount(erasedCount, "receipt")} erased`);
  const { hasLog, continuesLog, serializeHeads, ...history } = await inputs.history.finish(caveats, inputs);
  if (hasLog || requiredChecks.includes("time"))
    addPartlyUnchecked("time", recordCount - totals.timestampedCount, recordCount, "record", "time");
  if (skippedFiles > 0) caveats.addUnchecked(formatCount(skippedFiles, "other file"));
  if (excludedFileCount > 0) caveats.addUnchecked(formatCount(excludedFileCount, "excluded file"));
  if (unusedContentCount > 0)
    caveats.addNote(
      `${formatCount(unusedContentCount, "content file")} that no record${continuesLog ? " of this run" : ""} names`,
    );
  for (const [code, noun, phrase, requiredCheck] of HEADLINE_FINDINGS) {
    const count = findings.counts[code];
    if (count) caveats.addNote(`${formatCount(count, noun)} ${phrase} [${code}]`, requiredCheck);
  }
  for (const check of requiredChecks) {
    const shortfalls = caveats.shortfalls[check].join("; ");
    if (shortfalls)
      findings.add("required-check-skipped", () => [`"${check}" is a required check, but: ${shortfalls}`]);
  }

  const listed = findings.list();
  const hasVerdict = (verdict: "failed" | "incomplete"): boolean =>
    totals.verdicts[verdict] > 0 || listed.some(({ effect }) => effect === verdict);
  const isEmpty = recordCount === 0 && !continuesLog;
  const verdict = hasVerdict("failed") ? "failed" : hasVerdict("incomplete") || isEmpty ? "incomplete" : "verified";
  const headsWithheld = explainWithheldHeads(totals, listed);
  const summary: ArchiveSummary = {
    ...totals.verdicts,
    verdict,
    unchecked: caveats.unchecked,
    notes: caveats.notes,
    skippedFiles,
    notRead: inputs.notRead,
    findings: listed,
    findingCounts: findings.counts,
    ...history,
    limitations: caveats.listLimitations(),
    headsWithheld,
    onlyReceipt: description && claims,
    signedFields,
    about: inputs.about,
  };
  return { summary, serializeHeads: serializeHeads && !headsWithheld ? () => serializeHeads(verdict) : undefined };
}

// The checks across receipts: their chains, start receipts, erasures, and the logs that hold them.
import type { ReadableBucket } from "../buckets/bucket.ts";
import type { Digest } from "../core/digest.ts";
import { formatCount } from "../core/display.ts";
import { quoteText } from "../core/errors.ts";
import type { Verdict } from "../core/verdict.ts";
import { KeyRing } from "../keys/trust/trust.ts";
import { describeLateDate, loadTimestampVerifier } from "../records/proof/trusted-time.ts";
import type { Inclusion } from "../records/proof/verify.ts";
import type { ReceiptLink } from "../records/receipt/verify.ts";
import type { Caveats } from "./caveats.ts";
import { CallMatcher } from "./chains/calls.ts";
import { ChainCheck, type ChainSummary } from "./chains/chains.ts";
import { ErasureCheck } from "./chains/erasures.ts";
import {
  formatHeadFile,
  type Head,
  isChainHead,
  isLogHead,
  type LogHead,
  listOwnerIds,
  serializeHeadsFile,
} from "./chains/heads-file.ts";
import { LinkTable } from "./chains/links.ts";
import { reportUnknownIssuers } from "./chains/saved-heads.ts";
import { NONE } from "./columns.ts";
import type { FindingCollector } from "./findings.ts";
import { LogCheck, type LogSummary } from "./log/log-check.ts";
import { type LogSettings, openArchive } from "./log/open.ts";
import { deserializeTrustedKeys, type Policy } from "./policy.ts";
import type { RecordResult } from "./results.ts";
import type { ResultRow } from "./task.ts";

export interface HistoryOptions {
  /** Receipts that must be present, and published checkpoints. */
  heads: readonly Head[];
  /** Where earlier audits ended. */
  since: readonly Head[];
  /** False checks every record alone. */
  followsChains: boolean;
  policy: Policy;
  signal?: AbortSignal | undefined;
}

export interface HistoryResult {
  chains: ChainSummary[];
  chainCount: number;
  logs: LogSummary[];
  /** Whether there is an archive or a proof, and so there can be trusted time. */
  hasLog: boolean;
  /** Whether a log was read from the end of an earlier audit, so that it may have no record. */
  continuesLog: boolean;
  /** Yields the heads file. Undefined if chains are not followed. */
  serializeHeads: ((verdict: Verdict) => Iterable<string>) | undefined;
}

export class HistoryCheck {
  private readonly options: HistoryOptions;
  private readonly keyRing: KeyRing;
  private readonly hasExpiringKey: boolean;
  private readonly logSettings: LogSettings;
  private readonly links: LinkTable;
  private readonly calls: CallMatcher;
  private readonly erasures: ErasureCheck;
  private readonly logs: LogCheck[] = [];
  /** The agent of each proof's receipt, by its `receipt_hash`. Filled only if heads are given. */
  private readonly proofAgents = new Map<Digest, string | null>();
  private readonly proofOrigins = new Set<string>();
  private unpublishedProofCount = 0;
  private hasUnprovenReceipts = false;

  private constructor(options: HistoryOptions, logSettings: LogSettings) {
    this.options = options;
    this.keyRing = new KeyRing(deserializeTrustedKeys(options.policy));
    this.hasExpiringKey = options.policy.keys.some(({ terms }) => terms.exp !== undefined);
    this.logSettings = logSettings;
    this.links = new LinkTable(logSettings.findings, { reportsConflicts: options.followsChains });
    this.calls = new CallMatcher(this.links);
    this.erasures = new ErasureCheck(this.links);
  }

  /** Rejects if a root certificate is malformed. */
  static async open(options: HistoryOptions, findings: FindingCollector): Promise<HistoryCheck> {
    const { heads, since, signal, policy } = options;
    const { tsaRootCertificates } = policy.rules;
    return new HistoryCheck(options, {
      heads: heads.filter(isLogHead),
      since: since.filter(isLogHead),
      verifyTimestamp: tsaRootCertificates && (await loadTimestampVerifier(tsaRootCertificates)),
      findings,
      engine: policy.engine,
      signal,
    });
  }

  /** Starts the check of an archive. Pass the result to `add` with each record of its `segments`. */
  async openLog(bucket: ReadableBucket): Promise<LogCheck> {
    const log = new LogCheck(await openArchive(bucket, this.logSettings), this.logSettings, this.links);
    this.logs.push(log);
    return log;
  }

  /** Takes every record, in input order. For a receipt in `log`, it sets `result.trustedTimestamp`. */
  add(result: RecordResult, entry: ResultRow, log?: LogCheck): void {
    const { link, inclusion, tombstone } = entry;
    let row = NONE;
    if (link && inclusion && !log) this.addProof(result, link, inclusion);
    else if (link) row = this.addReceipt(result, link, entry, log !== undefined);
    if (tombstone) this.erasures.addTombstone(result, tombstone);

    const trustedTimestamp = log?.add(result, link, row);
    if (trustedTimestamp) result.trustedTimestamp = trustedTimestamp;
    const lateDate = link && result.trustedTimestamp && describeLateDate(link.time, result.trustedTimestamp);
    if (!lateDate) return;
    const { source, line, id, agent, timestamp } = result;
    this.links.findings.add("dated-after-timestamp", () => [lateDate, { source, line, id, agent, timestamp }]);
  }

  /**
   * `isSingleNamedRecord`: the run is one record, from a file that the user named. `hasContent` tells whether a receipt
   * with that id has content.
   */
  async finish(
    caveats: Caveats,
    { isSingleNamedRecord, hasContent }: { isSingleNamedRecord: boolean; hasContent(id: string): boolean },
  ): Promise<HistoryResult> {
    const { links, calls, logs, options } = this;
    const logSummaries: LogSummary[] = [];
    for (const log of logs) {
      const summary = await log.finish(this.keyRing, caveats);
      if (summary) logSummaries.push(summary);
    }
    this.reportAbsentLogs();
    if (this.unpublishedProofCount > 0) caveats.addNote("nothing shows this to be the published log", "heads");

    const since = options.since.filter(isChainHead);
    const heads = options.heads.filter(isChainHead).filter((head) => {
      const [agent, ownerIds] = [this.proofAgents.get(head.head), listOwnerIds(head)];
      return agent === undefined || (ownerIds.length > 0 && !ownerIds.includes(agent));
    });
    const trustedIssuers = options.policy.keys.map(({ terms }) => (terms.skipped ? undefined : terms.issuer));
    reportUnknownIssuers(since, trustedIssuers, links.findings);
    const chainCheck = new ChainCheck({ links, calls, logs, heads, since, caveats });
    const isAlone = isSingleNamedRecord && options.heads.length + options.since.length + logs.length === 0;
    const checksChains = options.followsChains && !isAlone;
    if (checksChains) chainCheck.checkChains();
    else if (this.hasUnprovenReceipts) {
      if (options.followsChains) chainCheck.listChains();
      caveats.addUnchecked("chains", "heads");
      caveats.addLimitation(() => "Each receipt was checked alone, so those before or after it may have been cut off.");
    }
    chainCheck.checkHeads();
    this.erasures.finish(checksChains, hasContent);

    const checkpoints = logs.flatMap(({ archive }) => archive.checkpoint ?? []);
    return {
      chains: chainCheck.chains,
      chainCount: chainCheck.chainCount,
      logs: logSummaries,
      hasLog: logs.length + this.proofOrigins.size > 0,
      continuesLog: logSummaries.some(({ skippedCount }) => skippedCount > 0),
      serializeHeads: options.followsChains
        ? (verdict) => serializeHeadsFile(chainCheck.listHeads(verdict), checkpoints)
        : undefined,
    };
  }

  private addReceipt(result: RecordResult, link: ReceiptLink, entry: ResultRow, isLogged: boolean): number {
    const { erasedReceipt } = entry;
    const { followsChains, heads } = this.options;
    this.hasUnprovenReceipts = true;
    // A sample needs no memory for each receipt.
    if (!followsChains && heads.length === 0 && !isLogged && !erasedReceipt) return NONE;
    const row = this.links.add(result, link);
    if (row === NONE) return NONE;
    this.calls.add(row, entry);
    if (result.checks.trust?.status !== "passed") return row;
    const keyExpiry = this.hasExpiringKey
      ? this.keyRing.getKeyExpiry(result.signer as Digest, result.agent)
      : undefined;
    this.links.keyExpiries.set(row, keyExpiry ?? Infinity);
    if (erasedReceipt) this.erasures.addErasure(row, erasedReceipt);
    return row;
  }

  private addProof({ agent }: RecordResult, link: ReceiptLink, { origin, isPublished }: Inclusion): void {
    if (link.holds && this.options.heads.length > 0) this.proofAgents.set(link.hash, agent ?? null);
    this.proofOrigins.add(origin);
    if (!isPublished) this.unpublishedProofCount++;
  }

  /** Without this, deleting an archive's checkpoints or renaming its origin would avoid every comparison. */
  private reportAbsentLogs(): void {
    const logOrigins = new Set(this.logs.map(({ origin }) => origin));
    // An archive with no readable checkpoint has been reported, and may be that of any origin.
    if (logOrigins.has(undefined)) return;
    const { heads, since } = this.logSettings;
    // Proofs need no archive, but one proof must not stand in for the archive of other receipts.
    const needsArchive = ({ checkpoint }: LogHead): boolean =>
      this.hasUnprovenReceipts || !this.proofOrigins.has(checkpoint.origin);
    for (const head of [...heads.filter(needsArchive), ...since]) {
      const { origin, treeSize } = head.checkpoint;
      if (logOrigins.has(origin)) continue;
      this.links.findings.add("head-missing", () => [
        `the checkpoint${formatHeadFile(head)} covers ${formatCount(treeSize, "receipt")} of the log ${quoteText(origin)}, ` +
          "but this run has no archive with that origin; an archive is the directory that holds the file named checkpoint",
      ]);
    }
  }
}

// Checks that an archive's receipts are exactly the tree of its own checkpoints, and of those that the caller gave.
import { areBytesEqual } from "../../core/bytes.ts";
import { formatCount, formatNumber } from "../../core/display.ts";
import { quoteText } from "../../core/errors.ts";
import { encodeBase64 } from "../../hash/engine/base64.ts";
import type { KeyRing } from "../../keys/trust/trust.ts";
import type { Checkpoint } from "../../log/checkpoint.ts";
import { getCheckpointKey, NEWEST_CHECKPOINT_KEY, SEGMENT_PREFIX } from "../../log/layout.ts";
import type { TreeHead } from "../../log/merkle-proofs.ts";
import type { MerkleTree } from "../../log/merkle-tree.ts";
import { hashLeaves } from "../../log/node-hashes.ts";
import { checkCheckpointSigner } from "../../records/proof/checkpoint-signer.ts";
import type { ReceiptLink } from "../../records/receipt/verify.ts";
import type { Caveats } from "../caveats.ts";
import { formatHeadFile, listCheckpoints } from "../chains/heads-file.ts";
import { formatTime, type LinkTable } from "../chains/links.ts";
import { Column, NONE } from "../columns.ts";
import type { FindingCode, RecordLocation } from "../findings.ts";
import { findDifferences } from "./differences.ts";
import type { LogSettings, OpenedArchive } from "./open.ts";
import { listTimeSpans, type TimeSpan } from "./timeline.ts";

export interface LogSummary {
  /** The archive's name, as a source. */
  source: string;
  /** These three are those of the archive's own checkpoint. `rootHash` is in base64. */
  origin: string;
  treeSize: number;
  rootHash: string;
  /** The number of receipts that were not read, because an earlier audit had read them. */
  skippedCount: number;
  /** The number of receipts past the checkpoint. */
  unloggedCount: number;
  /** The size of the largest given checkpoint that the log extends. */
  publishedSize?: number | undefined;
  /** The number of receipts that a trusted timestamp covers. */
  timestampedSize: number;
}

const MAX_MERGE_DELAY_MS = 3_600_000;
const LEAF_BATCH_SIZE = 2048;
/** The leaf of a record that has no `receipt_hash`. */
const PLACEHOLDER_LEAF = "-".repeat("sha256:".length + 64);

export class LogCheck {
  readonly archive: OpenedArchive;
  readonly origin: string | undefined;
  /** The leaf index from which this run reads the log. */
  readonly firstIndex: number;
  /** By digest index. NONE for a receipt that this run did not find in the log. */
  readonly leafIndexes = new Column(Float64Array);
  private readonly settings: LogSettings;
  private readonly links: LinkTable;
  /** The current one is last. */
  private readonly timeSpans: TimeSpan[];

  private readonly tree: MerkleTree;
  private leafCount: number;
  private pendingLeaves: string[] = [];
  /** The tree sizes whose roots are still needed, in descending order. */
  private readonly neededSizes: number[];
  private readonly rootHashes = new Map<number, Uint8Array>();
  private readonly issuers = new Set<string | undefined>();
  private publishedSize: number | undefined;
  /** The first leaf index of a segment that could not be read. A larger tree cannot be computed. */
  private comparableSize = Infinity;
  private firstUnlogged: RecordLocation | undefined;

  constructor(archive: OpenedArchive, settings: LogSettings, links: LinkTable) {
    const { checkpoint, storedCheckpoints, earlierTree } = archive;
    this.archive = archive;
    this.origin = checkpoint?.origin;
    this.settings = settings;
    this.links = links;
    this.timeSpans = listTimeSpans(storedCheckpoints);
    this.tree = earlierTree.clone();
    this.firstIndex = this.leafCount = earlierTree.size;
    const given = listCheckpoints([...settings.heads, ...settings.since]);
    const sizes = [checkpoint ?? [], storedCheckpoints, given].flat().map(({ treeSize }) => treeSize);
    this.neededSizes = [...new Set(sizes)].filter((size) => size >= this.firstIndex).sort((a, b) => b - a);
    this.flushLeaves();
  }

  /** The segments to read, in order. */
  get segments(): OpenedArchive["segments"] {
    return this.archive.segments;
  }

  /** Adds the next record of the segments. Returns the earliest trusted time that covers it. */
  add(
    record: RecordLocation & { issuer?: string | undefined },
    link: ReceiptLink | undefined,
    row: number,
  ): string | undefined {
    const { links, timeSpans } = this;
    const leafIndex = this.leafCount++;
    this.pendingLeaves.push(link?.hash ?? PLACEHOLDER_LEAF);
    if (this.pendingLeaves.length === LEAF_BATCH_SIZE || this.leafCount === this.neededSizes.at(-1)) this.flushLeaves();
    if (leafIndex === this.archive.checkpoint?.treeSize) this.firstUnlogged = record;
    if (!link) return undefined;
    const digest = row === NONE ? links.digests.intern(link.hash) : links.ownDigests.get(row);
    if (this.leafIndexes.get(digest) === NONE) this.leafIndexes.set(digest, leafIndex);
    if (!link.holds) return undefined;

    if (row === NONE || links.isTrusted(row)) this.issuers.add(record.issuer);
    while (timeSpans[timeSpans.length - 1].endIndex <= leafIndex) timeSpans.pop();
    const { precedingTime, coveringTimestamp } = timeSpans[timeSpans.length - 1];
    if (link.time < precedingTime - MAX_MERGE_DELAY_MS && row !== NONE) {
      const getMessage = (): string =>
        `the receipt is dated over an hour before a checkpoint that lacks it, timestamped ${formatTime(precedingTime)}`;
      links.report("merge-delay-exceeded", getMessage, row);
    }
    return coveringTimestamp;
  }

  /** Whether a given checkpoint covers that position. */
  isPublished(leafIndex: number): boolean {
    return leafIndex !== NONE && leafIndex < (this.publishedSize ?? 0);
  }

  get isFullyRead(): boolean {
    return this.comparableSize === Infinity;
  }

  async finish(keyRing: KeyRing, caveats: Caveats): Promise<LogSummary | undefined> {
    const { archive, leafCount, firstIndex } = this;
    const { checkpoint } = archive;
    if (!checkpoint) {
      caveats.addUnchecked("the log", "heads");
      return undefined;
    }
    // With no receipt that names an issuer, any trusted key will do.
    for (const issuer of this.issuers.size > 0 ? this.issuers : [null]) {
      const { status, message = "" } = await checkCheckpointSigner(checkpoint, keyRing, issuer, this.settings.engine);
      if (status !== "passed") this.report(status === "failed" ? "checkpoint-invalid" : "no-trusted-key", message);
    }
    this.reportUnreadSegments();
    await this.checkStoredCheckpoints(checkpoint);
    this.checkGivenCheckpoints(checkpoint);

    const { publishedSize, firstUnlogged } = this;
    const { origin, treeSize, rootHash } = checkpoint;
    const unloggedCount = Math.max(0, leafCount - treeSize);
    if (firstIndex > 0) caveats.addNote(`${formatCount(firstIndex, "receipt")} of an earlier audit not read again`);
    if (publishedSize === undefined) caveats.addNote("nothing shows this to be the published log");
    else if (leafCount > publishedSize)
      caveats.addNote(`${formatCount(leafCount - publishedSize, "receipt")} after the published checkpoint`);
    if (firstUnlogged) {
      caveats.addNote(`${formatCount(unloggedCount, "receipt")} not yet logged`);
      caveats.addLimitation(
        () =>
          `${formatCount(unloggedCount, "receipt")}, first at ${firstUnlogged.source}:${firstUnlogged.line}: ` +
          "not yet logged, since no checkpoint covers them.",
      );
    }
    return {
      source: archive.name,
      origin,
      treeSize,
      rootHash: encodeBase64(rootHash),
      skippedCount: firstIndex,
      unloggedCount,
      publishedSize,
      timestampedSize: archive.storedCheckpoints.findLast(({ trustedTime }) => trustedTime)?.treeSize ?? 0,
    };
  }

  private reportUnreadSegments(): void {
    const prefix = this.archive.getLocation(SEGMENT_PREFIX).source;
    for (const { code, records } of this.settings.findings.list()) {
      const source = records[0]?.source;
      if (code !== "unread-source" || !source?.startsWith(prefix)) continue;
      this.comparableSize = Math.min(this.comparableSize, Number.parseInt(source.slice(prefix.length), 10) || 0);
    }
    if (this.isFullyRead) return;
    const message = `a segment was not read, so no checkpoint of over ${formatCount(this.comparableSize, "receipt")} was compared`;
    this.report("checkpoint-unchecked", message);
  }

  private flushLeaves(): void {
    this.tree.append(hashLeaves(this.pendingLeaves, this.settings.engine));
    this.pendingLeaves = [];
    if (this.leafCount !== this.neededSizes.at(-1)) return;
    this.neededSizes.pop();
    this.rootHashes.set(this.leafCount, this.tree.computeRootHash());
  }

  /** Returns how the receipts differ from `head`, if they do. */
  private describeMismatch({ treeSize, rootHash }: TreeHead, label = "the checkpoint"): string | undefined {
    // The tiles have proved a given checkpoint that is smaller than `firstIndex`.
    if (treeSize < this.firstIndex || treeSize > this.comparableSize) return undefined;
    const actualRoot = this.rootHashes.get(treeSize);
    const covered = `${label} covers ${formatCount(treeSize, "receipt")}`;
    if (!actualRoot) return `${covered}, but the archive has ${formatNumber(this.leafCount)}`;
    if (areBytesEqual(actualRoot, rootHash)) return undefined;
    return `${covered} with the root hash ${encodeBase64(rootHash)}, but the archive's receipts give ${encodeBase64(actualRoot)}`;
  }

  private async checkStoredCheckpoints(checkpoint: Checkpoint): Promise<void> {
    const { archive, links } = this;
    const mismatch = this.describeMismatch(checkpoint);
    if (mismatch) {
      this.report("root-hash-mismatch", mismatch);
      const differences = await findDifferences(this, checkpoint, links);
      for (const { message, row } of differences) {
        if (row === NONE) this.report("root-hash-mismatch", message);
        else links.report("root-hash-mismatch", () => message, row);
      }
      if (differences.length > 0) return;
    }
    // The smallest one bounds the first difference.
    const smallest = archive.storedCheckpoints.find((stored) => this.describeMismatch(stored));
    if (smallest && !(mismatch && smallest.treeSize >= checkpoint.treeSize))
      this.report("root-hash-mismatch", this.describeMismatch(smallest) as string, getCheckpointKey(smallest.treeSize));
  }

  private report(code: FindingCode, message: string, key = NEWEST_CHECKPOINT_KEY): void {
    this.settings.findings.add(code, () => [message, this.archive.getLocation(key)]);
  }

  private checkGivenCheckpoints({ origin, treeSize }: Checkpoint): void {
    const { heads, since } = this.settings;
    for (const head of [...heads, ...since].filter(({ checkpoint }) => checkpoint.origin === origin)) {
      const [isPublished, size] = [heads.includes(head), head.checkpoint.treeSize];
      const label = `the ${isPublished ? "published" : "earlier audit's"} checkpoint${formatHeadFile(head)}`;
      const mismatch =
        size > treeSize
          ? `${label} covers ${formatCount(size, "receipt")}, but that of the log ${quoteText(origin)} only ${formatNumber(treeSize)}`
          : this.describeMismatch(head.checkpoint, label);
      if (mismatch) this.report("root-hash-mismatch", mismatch);
      else if (isPublished && size <= this.comparableSize) this.publishedSize = Math.max(this.publishedSize ?? 0, size);
    }
  }
}

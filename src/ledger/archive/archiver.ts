// One archiving run: it copies a store's new receipts into the log, and then signs, timestamps and prunes.
import type { Bucket } from "../../buckets/bucket.ts";
import { createInvalidArgumentError, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import type { PreparedSigner } from "../../keys/signer.ts";
import {
  type Checkpoint,
  checkOrigin,
  createCheckpoint,
  formatCheckpoint,
  parseCheckpoint,
} from "../../log/checkpoint.ts";
import { NEWEST_CHECKPOINT_KEY } from "../../log/layout.ts";
import { assertStoreMethods, checkLimit, type LedgerStore, type ReceiptPage, type StoreWith } from "../store.ts";
import { type RejectedReceipt, type VerifiedReceipt, verifyStoredReceipts } from "../verify-stored.ts";
import { ArchiveBucket, type ArchiveCallOptions } from "./archive-bucket.ts";
import { readArchiveState, writeArchiveState } from "./archive-state.ts";
import { ChainSelector } from "./chain-selector.ts";
import { LogWriter } from "./log-writer.ts";
import { pruneArchived } from "./prune.ts";
import { publishCheckpoint } from "./publish.ts";
import { findLoggedReceipts } from "./segments.ts";
import { storeTimestamp } from "./timestamps.ts";

export interface ArchiveReceiptsOptions extends ArchiveCallOptions {
  /** The log's permanent name, such as "example.com/receipts". */
  origin: string;
  /** The URL of an RFC 3161 time-stamping authority. There is no default. */
  tsaUrl?: string | URL | undefined;
  /** Removes archived receipts that are older than this from the store. */
  pruneBefore?: Date | undefined;
  /** Ends the run after the segment that reaches this count. Run again while `addedCount` reaches it. */
  maxReceipts?: number | undefined;
}

export interface ArchiveResult {
  /** The signed checkpoint, to publish. */
  checkpoint: string;
  treeSize: number;
  /** How many receipts this run added to the log. */
  addedCount: number;
}

interface Batch {
  receipts: (VerifiedReceipt | RejectedReceipt)[];
  cursor: string;
}

/** Large enough to amortize a request, and small enough for a Worker's memory and for one proof to read. */
const SEGMENT_LENGTH = 4_000_000;
const MAX_NAMED_PROBLEMS = 20;

/** Verifies `pages`, and groups them into batches of about one segment. */
async function* readBatches(pages: AsyncIterable<ReceiptPage>, archive: ArchiveBucket): AsyncGenerator<Batch> {
  let batch: Batch = { receipts: [], cursor: "" };
  let length = 0;
  for await (const { texts, cursor } of pages) {
    archive.signal?.throwIfAborted();
    batch.receipts.push(...(await verifyStoredReceipts(texts, archive.engine)));
    batch.cursor = cursor;
    for (const text of texts) length += text.length;
    if (length < SEGMENT_LENGTH) continue;
    yield batch;
    [batch, length] = [{ receipts: [], cursor }, 0];
  }
  if (batch.receipts.length > 0) yield batch;
}

/** Each batch is written while the next is verified. `addedCount` excludes what a concurrent archiver appended. */
async function appendBatches(
  log: LogWriter,
  selector: ChainSelector,
  batches: AsyncIterable<Batch>,
  maxReceipts: number,
): Promise<{ addedCount: number; cursor?: string }> {
  let progress: { addedCount: number; cursor?: string } = { addedCount: 0 };
  const appendBatch = async ({ receipts, cursor }: Batch): Promise<void> => {
    let selected = selector.selectReceipts(receipts);
    while (selected.length > 0 && !(await log.tryAppend(selected))) selected = selector.selectReceipts(selected, true);
    progress = { addedCount: progress.addedCount + selected.length, cursor };
  };
  let appending: Promise<void> | undefined;
  try {
    for await (const batch of batches) {
      await appending;
      if (progress.addedCount >= maxReceipts) break;
      appending = appendBatch(batch);
      // It is awaited only after the next batch is ready, which would be too late to count as handled.
      appending.catch(() => {});
    }
  } finally {
    await appending;
  }
  return progress;
}

async function isLogged(archive: ArchiveBucket, treeSize: number, { id, hash }: VerifiedReceipt): Promise<boolean> {
  for await (const { receiptHash } of findLoggedReceipts(archive, treeSize, id)) if (receiptHash === hash) return true;
  return false;
}

/** Signing a tree that does not extend an earlier checkpoint would fork the log, so that is refused. */
async function openLog(
  archive: ArchiveBucket<Bucket>,
  origin: string,
  recorded: string | undefined,
): Promise<LogWriter> {
  // In this order, a concurrent archiver cannot make either checkpoint larger than the log that is opened.
  const earlierCheckpoints = Object.entries({
    "the last checkpoint that the ledger recorded": recorded && parseCheckpoint(recorded),
    "its own checkpoint": await archive.readCheckpoint(NEWEST_CHECKPOINT_KEY),
  }).filter((entry): entry is [string, Checkpoint] => Boolean(entry[1]));
  for (const [label, checkpoint] of earlierCheckpoints) {
    if (checkpoint.origin !== origin)
      throw archive.createMismatchError(
        `${label} has the origin ${quoteText(checkpoint.origin)}, not ${quoteText(origin)}`,
      );
  }
  const log = await LogWriter.open(archive);
  const head = await log.flush();
  const tiles = archive.createTileReader(head.treeSize);
  for (const [label, checkpoint] of earlierCheckpoints) {
    if (!(await tiles.isConsistent(checkpoint, head)))
      throw archive.createMismatchError(
        `its log of size ${head.treeSize} does not extend ${label}, which has size ${checkpoint.treeSize}`,
      );
  }
  return log;
}

function checkArchiveOptions(options: ArchiveReceiptsOptions): void {
  checkPropertyNames(options, ["origin", "tsaUrl", "pruneBefore", "maxReceipts", "engine", "signal"], "the options");
  const { origin, tsaUrl, pruneBefore, maxReceipts } = options;
  checkOrigin(origin);
  // The URL is not quoted, since it may contain a password.
  if (tsaUrl !== undefined && !(URL.canParse(tsaUrl) && /^https?:$/.test(new URL(tsaUrl).protocol)))
    throw createInvalidArgumentError("tsaUrl must be an http:// or https:// URL");
  if (pruneBefore !== undefined && !Number.isFinite(pruneBefore?.getTime?.()))
    throw createInvalidArgumentError("pruneBefore must be a valid Date");
  if (maxReceipts !== undefined) checkLimit(maxReceipts, "maxReceipts");
}

/** `problems` says what was left undone although a checkpoint was published. */
async function extendLog(
  store: LedgerStore,
  signer: PreparedSigner,
  archive: ArchiveBucket<Bucket>,
  { origin, tsaUrl, pruneBefore, maxReceipts = Infinity }: ArchiveReceiptsOptions,
): Promise<ArchiveResult & { problems: string[] }> {
  assertStoreMethods(store, ["readPages", "getArchiveState", "setArchiveState"], "archiveReceipts");
  if (pruneBefore) assertStoreMethods(store, ["pruneReceipts"], "pruneBefore");
  const state = await readArchiveState(store);
  const log = await openLog(archive, origin, state.checkpoint);
  const selector = new ChainSelector(log.heads);
  const batches = readBatches(store.readPages(state.cursor), archive);
  const { addedCount, cursor = state.cursor } = await appendBatches(log, selector, batches, maxReceipts);
  const head = await log.flush();
  for (const receipt of selector.unconfirmed.values()) {
    if (!(await isLogged(archive, head.treeSize, receipt))) selector.reportDivergence(receipt);
  }
  const problems = [...selector.problems].map(([agent, problem]) =>
    agent === undefined ? problem : `the chain of agent ${quoteText(agent)} was skipped: ${problem}`,
  );

  const unsigned = createCheckpoint(origin, head);
  // With a chain skipped the cursor stays, so that the next run reads that chain again.
  const nextState = { ...state, checkpoint: unsigned.text, cursor: problems.length > 0 ? state.cursor : cursor };
  await writeArchiveState(store, nextState);
  const checkpoint = await publishCheckpoint(archive, unsigned, signer);

  // A token on a checkpoint that lacks older receipts would make them look backdated. For the same reason, a
  // checkpoint that missed its token does not get one after it is superseded.
  if (tsaUrl && addedCount < maxReceipts) {
    await storeTimestamp(archive, checkpoint, new URL(tsaUrl)).catch((error) => {
      if (error?.code !== "archive-incomplete") throw error;
      problems.push(`${error.reason}; the next run requests one again`);
    });
  }
  if (pruneBefore && cursor !== undefined) {
    const [skippedAgents, firstIndex] = [selector.problems, state.pruneIndex ?? 0];
    const request = { before: pruneBefore, checkpoint, cursor, skippedAgents, firstIndex, maxReceipts };
    const pruneIndex = await pruneArchived(store as StoreWith<"pruneReceipts">, archive, request);
    await writeArchiveState(store, { ...nextState, pruneIndex });
  }
  return { checkpoint: formatCheckpoint(checkpoint), treeSize: head.treeSize, addedCount, problems };
}

/**
 * `signer` must have an Ed25519 public key. If a chain was skipped or the checkpoint has no timestamp, this rejects
 * with `archive-incomplete`, unless `onProblem` is there to report each problem.
 */
export async function archiveReceipts(
  store: LedgerStore,
  signer: PreparedSigner,
  bucket: Bucket,
  options: ArchiveReceiptsOptions,
  onProblem?: (problem: string) => void,
): Promise<ArchiveResult> {
  checkArchiveOptions(options);
  const archive = new ArchiveBucket(bucket, options);
  const { problems, ...result } = await extendLog(store, signer, archive, options).catch(archive.rethrowError);
  if (onProblem) problems.forEach(onProblem);
  if (onProblem || problems.length === 0) return result;
  const omitted = problems.length > MAX_NAMED_PROBLEMS ? [`and ${problems.length - MAX_NAMED_PROBLEMS} more`] : [];
  const named = [...problems.slice(0, MAX_NAMED_PROBLEMS), ...omitted].join("; ");
  throw new ReceiptHashError(
    "archive-incomplete",
    `a checkpoint of size ${result.treeSize} was published, but ${named}`,
  );
}

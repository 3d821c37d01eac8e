// Sets up and runs one audit, for Node and for the page. Sources are read into batches, which a runner verifies and
// which are reported in input order.
import type { Platform } from "../buckets/platform.ts";
import type { SubjectFile } from "../records/statement/subject-files.ts";
import { CitationResolver } from "./citations.ts";
import { ContentListing } from "./content/listing.ts";
import { isGzipName } from "./content/names.ts";
import { ContentOmissions } from "./content/omissions.ts";
import { SpeculativeRunner } from "./content/speculative-runner.ts";
import { Exclusion } from "./exclusion.ts";
import { type Finding, FindingCollector } from "./findings.ts";
import { SubjectFileMatcher } from "./given-subjects.ts";
import { HistoryCheck } from "./history.ts";
import { describeAudit } from "./metadata.ts";
import type { ReceiptDescription } from "./receipt-description.ts";
import { collectResults, type RecordResult } from "./results.ts";
import type { Runner } from "./runner.ts";
import { BatchScheduler, type Journal } from "./scheduler.ts";
import type { AuditSettings } from "./settings.ts";
import { type Batch, BatchBuilder, MAX_BATCH_ENTRIES } from "./sources/batch-builder.ts";
import { FoundFiles } from "./sources/found-files.ts";
import type { Input } from "./sources/input.ts";
import { Inventory } from "./sources/inventory.ts";
import type { SourceOrigin } from "./sources/origin.ts";
import { SourceReader } from "./sources/source-reader.ts";
import { openSourceSet, type SourceSet } from "./sources/source-set.ts";
import { type AuditMetadata, type AuditOutcome, ResultTotals, summarizeAudit } from "./summary.ts";
import type { ResultRow } from "./task.ts";
import { type ThreadOptions, ThreadRunner } from "./thread-runner.ts";

export interface ArchiveProgress {
  records: number;
  /** Of the sources as they are stored. */
  bytes: number;
  /** Undefined if a source is a pipe. */
  totalBytes: number | undefined;
}

export interface AuditRequest {
  settings: AuditSettings;
  platform: Platform;
  threads: ThreadOptions;
  sources: readonly Input[];
  content: readonly Input[];
  subjects: readonly SubjectFile[];
  /** The paths of the files that options name. They are neither sources nor unused content. */
  ownPaths?: ReadonlySet<string> | undefined;
  /** Opens a runner to use in place of the threads. */
  openRunner?: ((set: SourceSet) => Promise<Runner>) | undefined;
  openJournal?: ((set: SourceSet) => Promise<Journal>) | undefined;
  /** Further options for the summary to state. */
  statedOptions?: AuditMetadata["options"] | undefined;
  /** True saves hashing the sources, for a caller that does not show `about`. */
  skipsDigests?: boolean | undefined;
  onProgress?: ((progress: ArchiveProgress) => void) | undefined;
  /** Called with every finding, including those beyond the number that the summary lists. */
  onFinding?: ((finding: Finding) => void) | undefined;
}

/** What `runAudit` has opened. */
interface OpenAudit {
  set: SourceSet;
  listing: ContentListing | undefined;
  runner: Runner;
  journal: Journal | undefined;
  recordsPerBatch: number;
}

/** A batch should take some milliseconds, which is about this much content. */
const CONTENT_BYTES_PER_BATCH = 8 * 1024 * 1024;
/** A byte of content takes about this fraction of the time that a byte of records does. */
const CONTENT_BYTE_COST = 1 / 30;
/** A receipt names two content files, and is at least twice this long. */
const RECORD_BYTES_PER_FILE = 256;

/** Records usually compress by about this factor. */
const COMPRESSION_RATIO = 5;

function estimateRecordBytes(inputs: readonly Input[]): number {
  const getSize = (input: Input): number => ("size" in input && input.size) || 0;
  return inputs.reduce((sum, input) => sum + getSize(input) * (isGzipName(input.name) ? COMPRESSION_RATIO : 1), 0);
}

async function* verifySources(
  request: AuditRequest,
  { set, listing, runner, journal, recordsPerBatch }: OpenAudit,
): AsyncGenerator<RecordResult[] | AuditOutcome> {
  const { settings } = request;
  const { signal, policy } = settings;
  const { totalBytes } = set;
  const findings = new FindingCollector(request.onFinding);
  const history = await HistoryCheck.open(settings, findings);
  const foundFiles = new FoundFiles(findings);
  const citations = new CitationResolver();
  const omissions = new ContentOmissions();
  const totals = new ResultTotals();
  const subjects = request.subjects.length > 0 ? new SubjectFileMatcher(request.subjects, signal) : undefined;
  const inventory = request.skipsDigests ? undefined : new Inventory(policy.engine);
  const scheduler = new BatchScheduler(runner, journal);
  const builder = new BatchBuilder(recordsPerBatch, journal?.batchSizes);
  const reader = new SourceReader(set, { builder, inventory, openLog: (bucket) => history.openLog(bucket) });
  const isUsed = (rootIndex: number, key: string): boolean => listing?.isReferenced({ rootIndex, key }) === true;
  let description: ReceiptDescription | undefined;

  const addRow = (result: RecordResult, row: ResultRow, { log }: SourceOrigin): void => {
    const { statement } = row;
    if (statement?.root && result.verdict !== "failed") citations.add(statement.root, statement.citedRoots, result);
    history.add(result, row, log);
    if (listing) listing.markReferenced(row);
    else omissions.add(result);
  };
  const addToTotals = (results: RecordResult[]): RecordResult[] => {
    results.forEach(totals.add, totals);
    return results;
  };
  async function* verifyBatches(batches: AsyncIterable<Batch>): AsyncGenerator<RecordResult[]> {
    for await (const [batch, taskResult] of scheduler.runBatches(batches)) {
      await listing?.completion;
      signal?.throwIfAborted();
      description ??= taskResult.description;
      const collected = collectResults(batch, taskResult.rows, foundFiles, addRow);
      builder.recycleBatch(batch);
      const results = addToTotals(subjects ? await subjects.check(collected) : collected);
      request.onProgress?.({ records: totals.recordCount, bytes: reader.bytesRead, totalBytes });
      yield results;
    }
  }

  try {
    yield* verifyBatches(reader.readSources());
    await listing?.completion;
    yield* verifyBatches(reader.readUnusedContent(isUsed));
    journal?.assertFullyReplayed();
    const remaining = foundFiles.finish(isUsed);
    yield addToTotals(subjects ? [...(await subjects.check(remaining)), ...subjects.finish(findings)] : remaining);
    citations.finish(findings);
    omissions.finish(findings);
    yield await summarizeAudit({
      totals,
      findings,
      history,
      requiredChecks: policy.rules.requiredChecks,
      skippedFiles: foundFiles.notReadCount,
      notRead: foundFiles.notRead,
      excludedFileCount: set.options.exclusion?.count ?? 0,
      unusedContentCount:
        listing?.countUnreferenced((path) => !set.isContentShared || set.contentRoots.isLikelyContent(path)) ?? 0,
      isSingleNamedRecord: totals.recordCount === 1 && foundFiles.isEveryRecordNamed,
      hasContent: (id) => listing?.hasContent(id) === true,
      limitations: settings.skippedKeys,
      onlyReceipt: description,
      about: describeAudit(settings, {
        sources: inventory?.finish() ?? [],
        content: set.content.map(({ prefix }, index) => ({
          name: prefix.slice(0, -1),
          files: listing?.fileCounts[index] ?? 0,
        })),
        subjects: request.subjects.map(({ name }) => name),
        options: request.statedOptions ?? {},
      }),
    });
  } finally {
    reader.close();
  }
}

/** Yields the records' results in input order, a batch at a time, and then the outcome. */
export async function* runAudit(request: AuditRequest): AsyncGenerator<RecordResult[] | AuditOutcome> {
  const { settings, platform, sources, content, ownPaths } = request;
  const { policy, secrets, exclude, signal } = settings;
  const threads = new ThreadRunner(platform, request.openRunner ? { ...request.threads, jobs: 1 } : request.threads);
  let set: SourceSet | undefined;
  let listing: ContentListing | undefined;
  let journal: Journal | undefined;
  let runner: Runner = threads;
  try {
    signal?.throwIfAborted();
    // Threads take tens of milliseconds to start, so a large source starts them before anything else is opened.
    await threads.expectWork(estimateRecordBytes(sources));
    const exclusion = exclude.length > 0 ? await Exclusion.fromGlobs(exclude) : undefined;
    set = await openSourceSet({ sources, content, ownPaths, exclusion, platform, signal });
    journal = await request.openJournal?.(set);
    const roots = threads.setUp(policy, secrets, set.content);
    if (roots.length > 0) listing = new ContentListing(roots, { platform, ownPaths, signal });

    const meanFileSize = (await listing?.meanFileSize) ?? 0;
    const recordsPerBatch = Math.min(MAX_BATCH_ENTRIES, Math.ceil(CONTENT_BYTES_PER_BATCH / (2 * meanFileSize + 1)));
    const recordBytes = estimateRecordBytes(set.files);
    const fileCount =
      set.totalBytes === undefined ? (listing?.index.fileCount ?? 0) : recordBytes / RECORD_BYTES_PER_FILE;
    threads.setRecordsPerTask(recordsPerBatch);
    await threads.expectWork(recordBytes + fileCount * meanFileSize * CONTENT_BYTE_COST);
    runner = (await request.openRunner?.(set)) ?? threads;
    if (listing) runner = new SpeculativeRunner(runner, listing);
    yield* verifySources(request, { set, listing, runner, journal, recordsPerBatch });
  } finally {
    journal?.close();
    // The threads and the listing read through the set's descriptors, so they stop first.
    await Promise.all([runner.close(), listing?.close()]);
    set?.close();
  }
}

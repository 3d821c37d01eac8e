// The resume file: a header, then the results of each batch in input order. docs/verify.md specifies the format.
// Lines are only appended, and each has a checksum, so a kill at any moment loses at most the last one.
import { createHash, createHmac, hash, randomBytes } from "node:crypto";
import { closeSync, constants, fstatSync, ftruncateSync, openSync, statSync } from "node:fs";
import { decodeTaskResult, encodeTaskResult } from "../../audit/row-encoding.ts";
import type { Journal } from "../../audit/scheduler.ts";
import type { Batch } from "../../audit/sources/batch-builder.ts";
import type { TaskResult } from "../../audit/task.ts";
import { decodeUtf8 } from "../../core/bytes.ts";
import { catchValidationError, ReceiptHashError } from "../../core/errors.ts";
import { LineSplitter } from "../../core/lines.ts";
import { parseJson } from "../../hash/canonical.ts";
import { CHUNK_SIZE, createFileError, runFileOperation } from "../files.ts";
import { readAt, writeAt } from "../ledger/segments.ts";
import { tryLock } from "../lock.ts";
import type { RunIdentity } from "./resume-identity.ts";

const FORMAT = "receipt-hash-resume";
const VERSION = 3;
/** Their results were computed under earlier rules, so replaying them could give a wrong verdict. */
const SUPERSEDED_VERSIONS = [1, 2];
const HEADER_PREFIX = `{"format":"${FORMAT}",`;
const MAX_HEADER_BYTES = 1024;
const CHECKSUM_LENGTH = 16;
const LINE_PREFIX = /^([\da-f]+) \{"from":(\d+),"count":([1-9]\d*),/;

function computeHmacs(identity: RunIdentity, nonce: string): [part: string, hmac: string][] {
  return Object.entries(identity).map(([part, values]) => {
    const state = createHmac("sha256", nonce);
    for (const value of values) state.update(`${JSON.stringify(value)}\n`);
    return [part, state.digest("hex")];
  });
}

const computeChecksum = (json: string | Uint8Array): string => hash("sha256", json).slice(0, CHECKSUM_LENGTH);

function computeBatchDigest({ data, ends }: Batch): string {
  return createHash("sha256").update(`${ends}\n`).update(data).digest("hex");
}

/** Yields the terminated lines from `position` on. */
function* readLines(descriptor: number, position: number): Generator<Uint8Array> {
  const splitter = new LineSplitter();
  for (;;) {
    const chunk = readAt(descriptor, position, CHUNK_SIZE);
    if (chunk.length === 0) return;
    position += chunk.length;
    yield* splitter.push(chunk);
  }
}

export class ResumeFile implements Journal {
  readonly batchSizes: number[] = [];
  private readonly path: string;
  private readonly descriptor: number;
  private storedLines: Iterator<Uint8Array> | undefined;
  private replayedBatchCount = 0;
  /** How many batch entries have their results in the file. */
  private entryCount = 0;
  /** Writes go to an explicit offset, because Windows cannot truncate a descriptor that was opened with O_APPEND. */
  private fileSize = 0;

  constructor(path: string, identity: RunIdentity) {
    this.path = path;
    if (runFileOperation(path, () => statSync(path, { throwIfNoEntry: false }))?.isFile() === false)
      throw this.createMismatchError("it is not a regular file");
    this.descriptor = runFileOperation(
      path,
      () => openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600),
      "write",
    );
    try {
      // Where locks are unavailable, a concurrent run is harmless: a line that is corrupt or out of order ends the file.
      if (catchValidationError(() => tryLock(this.descriptor)) === false)
        throw this.createMismatchError("another run is using it");
      if (this.readHeader(identity)) this.scanLines();
      ftruncateSync(this.descriptor, this.fileSize);
      if (this.fileSize === 0) this.writeHeader(identity);
    } catch (error) {
      this.close();
      throw createFileError(path, error, "write");
    }
  }

  replay(batch: Batch): TaskResult | undefined {
    if (this.replayedBatchCount === this.batchSizes.length) return undefined;
    const { count, records, result } = JSON.parse(decodeUtf8(this.storedLines?.next().value.subarray(CHECKSUM_LENGTH)));
    if (count !== batch.entries.length || records !== computeBatchDigest(batch))
      throw this.createMismatchError("the inputs have changed");
    this.replayedBatchCount++;
    return decodeTaskResult(result);
  }

  append(batch: Batch, result: TaskResult): void {
    const json = JSON.stringify({
      from: this.entryCount,
      count: batch.entries.length,
      records: computeBatchDigest(batch),
      result: encodeTaskResult(result),
    });
    runFileOperation(this.path, () => this.appendLine(`${computeChecksum(json)} ${json}`), "write");
    this.entryCount += batch.entries.length;
  }

  assertFullyReplayed(): void {
    if (this.replayedBatchCount < this.batchSizes.length) throw this.createMismatchError("the inputs have changed");
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private appendLine(line: string): void {
    const bytes = Buffer.from(`${line}\n`);
    writeAt(this.descriptor, this.fileSize, bytes);
    this.fileSize += bytes.length;
  }

  /** Returns false if the run must start from the beginning. */
  private readHeader(identity: RunIdentity): boolean {
    const [line, rest] = decodeUtf8(readAt(this.descriptor, 0, MAX_HEADER_BYTES)).split("\n");
    const isTruncated = rest === undefined && fstatSync(this.descriptor).size < MAX_HEADER_BYTES;
    if (isTruncated && HEADER_PREFIX.startsWith(line.slice(0, HEADER_PREFIX.length))) return false;
    if (!line.startsWith(HEADER_PREFIX)) throw this.createMismatchError("it is not a resume file");
    const header: Record<string, unknown> = Object(catchValidationError(() => parseJson(line)));
    const { version, nonce } = header;
    if (typeof version !== "number") throw this.createMismatchError("its header is corrupt");
    if (SUPERSEDED_VERSIONS.includes(version)) return false;
    if (version !== VERSION)
      throw this.createMismatchError(`its format version is ${version}, and this release writes ${VERSION}`);
    for (const [part, digest] of computeHmacs(identity, `${nonce}`))
      if (header[part] !== digest) throw this.createMismatchError(`the ${part} have changed`);
    this.fileSize = Buffer.byteLength(line) + 1;
    return true;
  }

  private writeHeader(identity: RunIdentity): void {
    const nonce = randomBytes(16).toString("hex");
    this.appendLine(
      JSON.stringify({ format: FORMAT, version: VERSION, nonce, ...Object.fromEntries(computeHmacs(identity, nonce)) }),
    );
  }

  /** Advances `fileSize` over the lines that are intact and in order. */
  private scanLines(): void {
    this.storedLines = readLines(this.descriptor, this.fileSize);
    for (const line of readLines(this.descriptor, this.fileSize)) {
      const [, checksum, from, count] = LINE_PREFIX.exec(decodeUtf8(line.subarray(0, 128))) ?? [];
      if (Number(from) !== this.entryCount || checksum !== computeChecksum(line.subarray(CHECKSUM_LENGTH + 1))) break;
      this.batchSizes.push(Number(count));
      this.entryCount += Number(count);
      this.fileSize += line.length + 1;
    }
  }

  private createMismatchError(reason: string): ReceiptHashError {
    return new ReceiptHashError(
      "resume-mismatch",
      `cannot resume from ${this.path}: ${reason}; name another file to start from the beginning`,
    );
  }
}

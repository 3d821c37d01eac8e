// Reads a file that is neither compressed nor a container: its JSON values go into batches, or a note says why not.
import type { ByteReader } from "../../buckets/byte-reader.ts";
import { DecompressionLimitError } from "../../buckets/decompression-limit.ts";
import { decodeHead, detectUnsupportedFormat } from "../../buckets/formats.ts";
import type { Platform } from "../../buckets/platform.ts";
import { EMPTY_BYTES } from "../../core/bytes.ts";
import { createInvalidArgumentError, expectReceiptHashError } from "../../core/errors.ts";
import { CorruptFileError, SystemResourceError } from "../../core/read-errors.ts";
import { resemblesCheckpoint } from "../../log/checkpoint.ts";
import type { Batch, BatchBuilder } from "./batch-builder.ts";
import {
  describeUnsupportedFormat,
  detectExportFormat,
  type FileNote,
  isAppleDouble,
  isCompressedName,
  isJsonName,
  looksLikeKeyFile,
  startsWithJson,
} from "./evidence.ts";
import { describeUnrelatedJson } from "./found-files.ts";
import { MentionScanner, scanForMentions } from "./mention-scanner.ts";
import type { SourceOrigin } from "./origin.ts";
import { RecordSplitter } from "./splitter.ts";

export interface PlainFile {
  origin: SourceOrigin;
  /** Set if it came out of gzip, which explains a name that ends in `.gz`. */
  wasCompressed: boolean;
  /** Set if a ledger may be appending to it. */
  isLedgerTail: boolean;
}

const MENTION_MESSAGE =
  "the file mentions receipt_hash or payloadType, but is not JSON; if it holds records, export them as JSON Lines";
const NO_RECORDS: FileNote = { kind: "other", message: "the file holds no records" };

export class FileReader {
  private readonly builder: BatchBuilder;
  private readonly platform: Platform;

  constructor(builder: BatchBuilder, platform: Platform) {
    this.builder = builder;
    this.platform = platform;
  }

  /** `head` was peeked from `input`. */
  async *readFile(input: ByteReader, head: Uint8Array, file: PlainFile): AsyncGenerator<Batch> {
    const { name, role } = file.origin;
    if (role === "named" && looksLikeKeyFile(head))
      throw createInvalidArgumentError(
        `${name} is a key, not a source of records; give each key file its own --public-key`,
      );
    if (role === "named" && resemblesCheckpoint(decodeHead(head)))
      throw createInvalidArgumentError(
        `${name} is a checkpoint, not a source of records; give it with --head, and give an archive as its directory`,
      );
    const note = startsWithJson(head) ? undefined : await this.describeOtherFormat(input, head, file);
    if (note) this.addNote(file.origin, note);
    else yield* this.splitChunks(input, file);
  }

  /** Reads a small file that starts with JSON, without the cost of asynchronous iteration. */
  readJsonBytes(bytes: Uint8Array, origin: SourceOrigin): void {
    origin.mentionsRecords = new MentionScanner(this.platform).scanChunk(bytes);
    this.builder.origin = origin;
    const splitter = new RecordSplitter(this.builder, this.platform.find);
    splitter.write(bytes, true);
    this.reportMissingValues(splitter, origin);
  }

  addNote(origin: SourceOrigin, note: FileNote): void {
    this.builder.origin = origin;
    this.builder.addNote(note);
  }

  /** Rethrows `error` unless it says something about the file as evidence. */
  reportReadError(error: unknown, origin: SourceOrigin, line = 1): void {
    const { code, message, cause } = expectReceiptHashError(error);
    if (code !== "unreadable" || error instanceof SystemResourceError) throw error;
    // A name that promises records, with no file behind it, is bad evidence.
    const isBrokenLink = origin.role !== "named" && Object(cause).code === "ENOENT" && isJsonName(origin.name);
    this.builder.origin = origin;
    if (error instanceof CorruptFileError || isBrokenLink) this.builder.addProblem(line, code, message);
    else if (origin.role === "named") throw error;
    else this.builder.addNote({ kind: "unsupported", message });
  }

  /** Returns undefined, and consumes nothing, if the file has to be JSON although it does not start like it. */
  private async describeOtherFormat(
    input: ByteReader,
    head: Uint8Array,
    { origin, wasCompressed }: PlainFile,
  ): Promise<FileNote | undefined> {
    const { name, role } = origin;
    const binaryFormat = detectUnsupportedFormat(head);
    if (binaryFormat) return { kind: "unsupported", message: describeUnsupportedFormat(binaryFormat) };
    const exportFormat = detectExportFormat(head, name);
    const message = describeUnsupportedFormat(exportFormat ?? { name: "a format other than JSON" });
    if (role === "named" || (role === "found" && isJsonName(name) && !isAppleDouble(head)))
      return exportFormat && { kind: "opaque", message };
    if (await scanForMentions(input, this.platform))
      return { kind: "mention", message: exportFormat ? message : MENTION_MESSAGE };
    const isOpaque = isCompressedName(name) && !wasCompressed && !isAppleDouble(head);
    return isOpaque ? { kind: "opaque", message } : NO_RECORDS;
  }

  private async *splitChunks(input: ByteReader, { origin, isLedgerTail }: PlainFile): AsyncGenerator<Batch> {
    const { builder, platform } = this;
    const [splitter, scanner] = [new RecordSplitter(builder, platform.find), new MentionScanner(platform)];
    builder.origin = origin;
    try {
      for (let chunk = await input.readChunk(); chunk; chunk = await input.readChunk()) {
        origin.mentionsRecords ||= scanner.scanChunk(chunk);
        splitter.write(chunk, false);
        for (const batch of builder.takeBatches()) yield batch;
      }
    } catch (error) {
      if (error instanceof DecompressionLimitError) throw error;
      splitter.write(EMPTY_BYTES, true);
      return this.reportReadError(error, origin, splitter.currentLine);
    }
    // A receipt is acknowledged only once its whole line is stored.
    const hasPartialLine = isLedgerTail && splitter.discardPartialLine();
    splitter.write(EMPTY_BYTES, true);
    if (hasPartialLine) this.addNote({ ...origin, name: `${origin.name} (its unfinished last line)` }, NO_RECORDS);
    else if (!isLedgerTail) this.reportMissingValues(splitter, origin);
  }

  private reportMissingValues({ hasValues, hasContent }: RecordSplitter, origin: SourceOrigin): void {
    if (hasValues) return;
    if (hasContent && origin.role !== "named") this.addNote(origin, describeUnrelatedJson(origin));
    else this.addNote(origin, { kind: "empty", message: "the source is empty, and may have been truncated" });
  }
}

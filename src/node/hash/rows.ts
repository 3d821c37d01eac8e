// Processes one batch of `hash --lines` or `hash --check-rows`, on any thread, and formats its output.
import { measureBom } from "../../core/bytes.ts";
import { CR, SPACE } from "../../core/characters.ts";
import { formatJsonLine } from "../../core/display.ts";
import { type ErrorCode, expectReceiptHashError, type ReceiptHashError } from "../../core/errors.ts";
import type { HashOptions } from "../../hash/config.ts";
import { shouldUseWasm } from "../../hash/engine/dispatch.ts";
import { computeDigest } from "../../hash/hash.ts";
import { trimJsonText } from "../../hash/json/slices.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { type CheckStatus, formatCheckLine, formatLineWithName } from "./checksum-format.ts";
import { findRecordEnd } from "./csv.ts";
import { countLineFeeds, type RecordBatch, toBuffer } from "./row-batches.ts";
import { checkCsvRow, checkJsonRow, createConfigResolver } from "./row-check.ts";
import { MAX_MATCHED_BATCH_BYTES, RowMatcher } from "./row-matcher.ts";

export interface RowSettings {
  /** Whether the records are rows to check, or lines to hash. */
  checksRows: boolean;
  source: string;
  profile: HashingProfile;
  options: HashOptions;
  printsJson: boolean;
  isQuiet: boolean;
}

export interface RowBatch extends RecordBatch {
  settings: RowSettings;
}

export interface RowBatchResult {
  output: string;
  counts: Record<CheckStatus, number>;
  errors: { line: number; code: ErrorCode; message: string }[];
}

/** Returns the record without its line ending, or undefined if it is blank. */
function trimRecord(bytes: Buffer, start: number, end: number): Uint8Array | undefined {
  // Concatenated files can have a byte order mark on any line.
  const bomLength = measureBom(bytes, start);
  const length = end - start - bomLength - Number(end > start && bytes[end - 1] === CR);
  const record = new Uint8Array(bytes.buffer, bytes.byteOffset + start + bomLength, length);
  return record[0] > SPACE || trimJsonText(record).length > 0 ? record : undefined;
}

function createRowMatcher({ bytes, csv, firstLine, settings }: RowBatch): RowMatcher | undefined {
  const { source, options, printsJson, isQuiet } = settings;
  const { engine = "auto" } = options;
  const canFormat = isQuiet || (!printsJson && formatLineWithName("", source, "") === `${source}\n`);
  const isInRange = bytes.length <= MAX_MATCHED_BATCH_BYTES && firstLine + bytes.length < 1e8;
  return !csv && canFormat && isInRange && shouldUseWasm(engine)
    ? new RowMatcher(bytes, isQuiet ? "" : `${source}: line `, engine)
    : undefined;
}

export function processRowBatch(batch: RowBatch): RowBatchResult {
  const { csv, settings } = batch;
  const { checksRows, source, profile, options, printsJson, isQuiet } = settings;
  const result: RowBatchResult = { output: "", counts: { ok: 0, differs: 0, unreadable: 0 }, errors: [] };
  const addError = (line: number, { code, message }: ReceiptHashError): void =>
    void result.errors.push({ line, code, message });
  const matcher = checksRows ? createRowMatcher(batch) : undefined;
  const resolveConfig = createConfigResolver(profile, options, (text, config) => matcher?.addProfile(text, config));

  const hashLine = (record: Uint8Array, line: number): void => {
    const digest = computeDigest(record, resolveConfig(undefined, undefined));
    result.output += printsJson
      ? formatJsonLine({ source, line, digest, profile })
      : formatLineWithName(`${digest}  `, source, `:${line}`);
  };
  const checkRow = (record: Uint8Array, line: number): void => {
    const { id, expected, actual } = csv
      ? checkCsvRow(record, resolveConfig, csv)
      : checkJsonRow(record, resolveConfig, options);
    const status = actual === expected ? "ok" : "differs";
    result.counts[status]++;
    if (typeof actual !== "string") addError(line, actual);
    if (status === "ok" && isQuiet) return;
    result.output += printsJson
      ? formatJsonLine({ source, line, id, status, expected, digest: typeof actual === "string" ? actual : null })
      : formatCheckLine(`${source}: line ${line}${id === undefined ? "" : `: ${id}`}`, status);
  };

  const bytes = toBuffer(batch.bytes);
  for (let start = 0, line = batch.firstLine; start < bytes.length; ) {
    if (matcher) {
      const next = matcher.match(start, line);
      result.output += next.output;
      result.counts.ok += next.line - line;
      [start, line] = [next.offset, next.line];
      if (start === bytes.length) break;
    }
    const end = findRecordEnd(bytes, start, csv, true);
    const record = trimRecord(bytes, start, end);
    try {
      if (record) (checksRows ? checkRow : hashLine)(record, line);
    } catch (error) {
      result.counts.unreadable++;
      addError(line, expectReceiptHashError(error));
    }
    line += csv ? countLineFeeds(bytes, start, end + 1) : 1;
    start = end + 1;
  }
  return result;
}

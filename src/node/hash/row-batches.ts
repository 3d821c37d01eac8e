// Splits JSON Lines or CSV into batches of complete records, which any thread can process.
import { LF } from "../../core/characters.ts";
import { formatNumber } from "../../core/display.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { hasUtf16Bom } from "../../hash/engine/js/utf8.ts";
import { type CsvFormat, findRecordEnd, splitCsvRecord } from "./csv.ts";

export interface RecordBatch {
  /** It owns its buffer, so that this can be transferred. */
  bytes: Uint8Array<ArrayBuffer>;
  firstLine: number;
  /** Undefined for JSON Lines. */
  csv: CsvFormat | undefined;
}

const BATCH_BYTES = 512 * 1024;
const MAX_ROW_BYTES = 256 * 1024 * 1024;

export const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export function countLineFeeds(bytes: Buffer, start: number, end: number): number {
  let count = 0;
  for (let index = bytes.indexOf(LF, start); index >= 0 && index < end; index = bytes.indexOf(LF, index + 1)) count++;
  return count;
}

/** Returns the format if `line` is a CSV header with the required columns. */
function parseCsvHeader(line: string): CsvFormat | undefined {
  if (line.trimStart().startsWith("{")) return undefined;
  for (const delimiter of Buffer.from(",;\t")) {
    const columns = splitCsvRecord(Buffer.from(line), delimiter)?.map((name) => `${name}`.trim().toLowerCase()) ?? [];
    if (!columns.includes("digest") || !columns.includes("content")) continue;
    const repeated = ["digest", "content", "id", "profile"].find(
      (name) => columns.indexOf(name) !== columns.lastIndexOf(name),
    );
    if (repeated) throw createInvalidArgumentError(`the CSV header has two columns named "${repeated}"`);
    return { delimiter, columns };
  }
  return undefined;
}

/** Returns the format, and the offset of the first record. */
function detectFormat(bytes: Buffer, allowsCsv: boolean): [CsvFormat | undefined, number] {
  if (hasUtf16Bom(bytes)) throw createInvalidArgumentError("the input is UTF-16, and must be saved as UTF-8");
  const text = bytes.toString("latin1", 0, 64 * 1024);
  if (text.startsWith("\x1f\x8b"))
    throw createInvalidArgumentError("the input is compressed with gzip; pipe it through `gunzip -c`");
  if (/^[^\r\n]+\r[^\r\n]+\r[^\n]/.test(text) && !text.slice(0, -1).includes("\n"))
    throw createInvalidArgumentError("the input's lines end with CR alone, and must end with LF or CRLF");
  // Excel may write "sep=;" before the header.
  const [header, firstLine] = /^(?:\xef\xbb\xbf)?(?:(?:[ \t\r]*|sep=.\r?)\n)*(.*)\r?\n?/.exec(text) as RegExpExecArray;
  if (allowsCsv && firstLine.trimStart().startsWith("[") && !/^\{/m.test(text))
    throw createInvalidArgumentError("the input is a JSON array; convert it to JSON Lines, as `jq -c '.[]'` does");
  const csv = allowsCsv ? parseCsvHeader(firstLine) : undefined;
  if (allowsCsv && !csv && /\S/.test(firstLine) && !/^(?:\xef\xbb\xbf)?[ \t]*\{/m.test(text))
    throw createInvalidArgumentError(
      'the input is neither JSON Lines, with one object on each line, nor CSV with the columns "digest" and "content"',
    );
  return [csv, csv ? header.length : 0];
}

/** Each batch ends with a line feed. */
export async function* readRecordBatches(
  chunks: AsyncIterable<Uint8Array>,
  allowsCsv: boolean,
): AsyncGenerator<RecordBatch> {
  let buffer = Buffer.allocUnsafeSlow(4 * BATCH_BYTES);
  let [length, firstLine, minLength] = [0, 1, BATCH_BYTES];
  let csv: CsvFormat | undefined;
  let hasFormat = false;

  const append = (chunk: Uint8Array): void => {
    if (length + chunk.length > buffer.length)
      buffer = Buffer.concat([buffer.subarray(0, length)], 2 * (length + chunk.length));
    buffer.set(chunk, length);
    length += chunk.length;
  };
  function* takeBatches(isComplete: boolean): Generator<RecordBatch> {
    const bytes = buffer.subarray(0, length);
    let start = 0;
    if (!hasFormat) {
      [csv, start] = detectFormat(bytes, allowsCsv);
      firstLine += countLineFeeds(bytes, 0, start);
      hasFormat = true;
    }
    // A stray quote must not make the rest of the file one record.
    const mustSplit = isComplete || length > MAX_ROW_BYTES;
    let [end, lineCount] = [start, 0];
    for (let recordEnd = 0; recordEnd >= 0; ) {
      recordEnd = findRecordEnd(bytes, end, csv, isComplete || (mustSplit && end === 0));
      if (recordEnd >= 0) {
        lineCount += csv ? countLineFeeds(bytes, end, recordEnd + 1) : 1;
        end = recordEnd + 1;
      }
      if (end === start || (recordEnd >= 0 && end - start < BATCH_BYTES)) continue;
      const batch = Buffer.allocUnsafeSlow(end - start);
      bytes.copy(batch, 0, start, end);
      yield { bytes: batch, firstLine, csv };
      [start, firstLine, lineCount] = [end, firstLine + lineCount, 0];
    }
    if (length - end > MAX_ROW_BYTES)
      throw new ReceiptHashError("too-large", `line ${firstLine} exceeds ${formatNumber(MAX_ROW_BYTES)} bytes`);
    length = bytes.copy(buffer, 0, end);
    // Scanning an incomplete record again only when it has doubled keeps the time linear.
    minLength = Math.min(Math.max(BATCH_BYTES, 2 * length), MAX_ROW_BYTES + 1);
  }

  for await (const chunk of chunks) {
    append(chunk);
    if (length >= minLength) yield* takeBatches(false);
  }
  append(Uint8Array.of(LF));
  yield* takeBatches(true);
}

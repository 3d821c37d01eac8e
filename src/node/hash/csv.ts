// Finds the records and fields of CSV (RFC 4180) in bytes. A quote is special only at the start of a field.
// With csv-parse for the fields, `hash --check-rows` takes three times as long.
import { CR, LF, QUOTE } from "../../core/characters.ts";

export interface CsvFormat {
  delimiter: number;
  /** In lower case. */
  columns: string[];
}

/** Returns the index after the quote that closes the field at `start`, or -1. */
function findQuotedFieldEnd(bytes: Buffer, start: number): number {
  let index = start;
  do index = bytes.indexOf(QUOTE, index + 1);
  while (index >= 0 && bytes[++index] === QUOTE);
  return index;
}

/**
 * Returns the index of the line feed that ends the record at `start`, or -1 if that needs more input. A CSV record with
 * a malformed quoted field ends with its first line, so that it cannot swallow the records after it.
 */
export function findRecordEnd(bytes: Buffer, start: number, csv: CsvFormat | undefined, isComplete: boolean): number {
  const firstLineEnd = bytes.indexOf(LF, start);
  if (!csv) return firstLineEnd;
  let lineEnd = firstLineEnd;
  for (let index = start; index < lineEnd; index++) {
    if (bytes[index] !== QUOTE || (index > start && bytes[index - 1] !== csv.delimiter)) continue;
    index = findQuotedFieldEnd(bytes, index);
    if (index < 0 || index === bytes.length) return isComplete ? firstLineEnd : -1;
    if (bytes[index] !== csv.delimiter && bytes[index] !== LF && bytes[index] !== CR) return firstLineEnd;
    if (index > lineEnd) lineEnd = bytes.indexOf(LF, index);
  }
  return lineEnd;
}

/** Returns the unquoted fields, or undefined if a quoted one is malformed. They keep bytes that are not UTF-8. */
export function splitCsvRecord(record: Buffer, delimiter: number): Buffer[] | undefined {
  const fields: Buffer[] = [];
  for (let start = 0, end = 0; start <= record.length; start = end + 1) {
    if (record[start] !== QUOTE) {
      for (end = start; end < record.length && record[end] !== delimiter; ) end++;
      fields.push(record.subarray(start, end));
      continue;
    }
    end = findQuotedFieldEnd(record, start);
    if (end !== record.length && record[end] !== delimiter) return undefined;
    const field = record.subarray(start + 1, end - 1);
    fields.push(field.includes(QUOTE) ? Buffer.from(field.toString("latin1").replaceAll('""', '"'), "latin1") : field);
  }
  return fields;
}

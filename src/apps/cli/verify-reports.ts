// The files that `verify --report` writes.
import { CsvReport } from "../../audit/report/csv.ts";
import { renderReport } from "../../audit/report/document.ts";
import type { Tally } from "../../audit/report/tally.ts";
import type { ArchiveSummary } from "../../audit/summary.ts";
import { CHUNK_SIZE, type RandomAccessFile } from "../../buckets/platform.ts";
import { NODE_PLATFORM } from "../../node/buckets/platform.ts";
import { checkOutputPath, replaceFile } from "../../node/output-file.ts";

const isCsv = (path: string): boolean => /\.csv$/i.test(path);

function* readChunks({ handle, size }: RandomAccessFile): Generator<Uint8Array> {
  for (let offset = 0; offset < size; offset += CHUNK_SIZE)
    yield NODE_PLATFORM.readAt(handle, offset, Math.min(CHUNK_SIZE, size - offset));
}

/** Throws if one of `paths` cannot be written, or is a file of another kind. Returns a CsvReport if one is needed. */
export function prepareReports(paths: readonly string[]): CsvReport | undefined {
  for (const path of paths) {
    if (isCsv(path)) checkOutputPath(path, "a CSV report", /^\ufeff?kind,verdict,source,line,/);
    else checkOutputPath(path, "an HTML page", /\.html?$/i.test(path) ? /^/ : /^<!doctype html>/);
  }
  return paths.some(isCsv) ? new CsvReport(NODE_PLATFORM) : undefined;
}

export function writeReports(paths: readonly string[], tally: Tally, summary: ArchiveSummary, csv?: CsvReport): void {
  const rows = csv?.finish();
  try {
    for (const path of paths) replaceFile(path, rows && isCsv(path) ? readChunks(rows) : renderReport(tally, summary));
  } finally {
    rows?.close();
  }
}

// `hash --lines` and `hash --check-rows`.
import { createInvalidArgumentError, expectReceiptHashError } from "../../core/errors.ts";
import { readInputChunks, tryGetStats } from "../../node/files.ts";
import type { CheckStatus } from "../../node/hash/checksum-format.ts";
import { HashPool } from "../../node/hash/pool.ts";
import { readRecordBatches } from "../../node/hash/row-batches.ts";
import type { RowBatch, RowSettings } from "../../node/hash/rows.ts";
import { finishCheck, startCheck } from "./hash-check.ts";
import { EXIT, printOutput, printWarning, reportError } from "./io.ts";
import { ProgressBar } from "./progress.ts";

/** A byte of rows takes about as long as hashing this many. */
const WORK_PER_BYTE = 8;
const QUEUE_DEPTH = 4;

export async function processRowFiles(
  names: string[],
  settings: Omit<RowSettings, "source">,
  jobs: number | undefined,
): Promise<void> {
  const pool = new HashPool(jobs);
  const bar = new ProgressBar();
  const totalBytes = names.reduce((total, name) => total + (tryGetStats(name)?.size ?? 0), 0);
  pool.expectWork(WORK_PER_BYTE * totalBytes);
  const counts: Record<CheckStatus, number> = { ok: 0, differs: 0, unreadable: 0 };
  const countRows = (): number => counts.ok + counts.differs + counts.unreadable;
  let readBytes = 0;
  let status: number = EXIT.verified;

  async function* readBatches(source: string): AsyncGenerator<RowBatch> {
    for await (const batch of readRecordBatches(readInputChunks(source), settings.checksRows)) {
      readBytes += batch.bytes.length;
      pool.expectWork(WORK_PER_BYTE * readBytes);
      yield { ...batch, settings: { ...settings, source } };
    }
  }

  if (settings.checksRows) startCheck();
  for (const name of names) {
    const previousRowCount = countRows();
    try {
      for await (const { output, errors, counts: batchCounts } of pool.runInOrder(readBatches(name), QUEUE_DEPTH)) {
        bar.clear();
        for (const { line, code, message } of errors) printWarning(`${name}: line ${line}: ${message} [${code}]`);
        if (errors.length > 0 && !settings.checksRows) process.exitCode ||= EXIT.failed;
        for (const key of ["ok", "differs", "unreadable"] as const) counts[key] += batchCounts[key];
        await printOutput(output);
        bar.update(readBytes, totalBytes || undefined);
      }
      if (settings.checksRows && countRows() === previousRowCount)
        throw createInvalidArgumentError("the input has no row");
    } catch (error) {
      reportError(expectReceiptHashError(error), name);
      status = EXIT.usageError;
    }
  }
  bar.stop();
  pool.close();
  if (settings.checksRows) finishCheck(counts, "row", status);
}

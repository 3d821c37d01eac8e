// A progress bar on standard error: only on a terminal, and only once the work has turned out to be long.
import type { SingleBar } from "cli-progress";
import { formatNumber } from "../../core/display.ts";

const DISPLAY_DELAY_MS = 300;

export class ProgressBar {
  private readonly startTime = Date.now();
  private bar: SingleBar | undefined;
  private loading: Promise<void> | undefined;
  private isStopped = false;

  /** `records` is for runs that count them. Without a total there is no bar and no time left, only the rate. */
  update(bytes: number, totalBytes: number | undefined, recordCount?: number): void {
    const seconds = (Date.now() - this.startTime) / 1000;
    if (!process.stderr.isTTY || seconds < DISPLAY_DELAY_MS / 1000) return;
    const formatMegabytes = (value: number): string => formatNumber(Math.round(value / 1e6));
    const status =
      recordCount === undefined
        ? `${formatMegabytes(bytes)} MB, ${formatMegabytes(bytes / seconds)} MB/s`
        : `${formatNumber(recordCount)} records, ${formatNumber(Math.round(recordCount / seconds))}/s`;
    const remainingSeconds = totalBytes
      ? Math.ceil((seconds * Math.max(0, totalBytes - bytes)) / Math.max(bytes, 1))
      : 0;
    const payload = {
      status,
      left: remainingSeconds < 120 ? `${remainingSeconds} s` : `${Math.round(remainingSeconds / 60)} min`,
    };
    this.loading ??= this.start(bytes, totalBytes, payload);
    this.bar?.update(bytes, payload);
  }

  /** Erases the bar, so that a line can be printed. It comes back at its next redraw. */
  clear(): void {
    if (this.bar) process.stderr.write("\r\x1b[K");
  }

  stop(): void {
    this.isStopped = true;
    this.bar?.stop();
  }

  private async start(bytes: number, totalBytes: number | undefined, payload: object): Promise<void> {
    const { SingleBar, Presets } = (await import("cli-progress")).default;
    if (this.isStopped) return;
    const format = totalBytes ? "{bar} {percentage}% | {status} | {left} left" : "{status}";
    // With `linewrap`, the library cuts long lines itself, and leaves no terminal mode to be undone after a kill.
    this.bar = new SingleBar(
      { format, barsize: 24, clearOnComplete: true, linewrap: true, forceRedraw: true },
      Presets.shades_classic,
    );
    this.bar.start(totalBytes || 1, bytes, payload);
  }
}

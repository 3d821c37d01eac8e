// The trusted times around each position in a log.
import { formatTime } from "../chains/links.ts";
import type { StoredCheckpoint } from "./open.ts";

/** The leaves between two timestamped checkpoints, or after the last. */
export interface TimeSpan {
  endIndex: number;
  /** The latest trusted time of a checkpoint that lacks them, in milliseconds; or -Infinity. */
  precedingTime: number;
  /** The earliest trusted time of a checkpoint that covers them. */
  coveringTimestamp?: string | undefined;
}

/** `checkpoints` must be sorted by ascending size. The spans are in descending order. */
export function listTimeSpans(checkpoints: readonly StoredCheckpoint[]): TimeSpan[] {
  const spans: (TimeSpan & { time: number })[] = [];
  let [precedingTime, coveringTime] = [-Infinity, Infinity];
  for (const { treeSize, trustedTime: time } of [...checkpoints, { treeSize: Infinity, trustedTime: Infinity }]) {
    if (time === undefined) continue;
    spans.push({ endIndex: treeSize, precedingTime, time });
    precedingTime = Math.max(precedingTime, time);
  }
  for (const span of spans.reverse()) {
    coveringTime = Math.min(coveringTime, span.time);
    span.coveringTimestamp = formatTime(coveringTime);
  }
  return spans;
}

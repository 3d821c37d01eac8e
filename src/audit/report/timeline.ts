// Groups the hours of a run into the bars of its chart. Outliers get a bar at either end, and do not affect the scale.
import { createVerdictCounts, HOUR_MS, type HourCounts, sumCounts, VERDICTS, type VerdictCounts } from "./tally.ts";

export interface TimelineBar {
  /** When it starts, or "earlier" or "later". */
  label: string;
  counts: VerdictCounts;
  isOutlier: boolean;
}

export interface Timeline {
  /** What one bar covers, such as "day". */
  unit: string;
  bars: TimelineBar[];
  /** The date of the latest record that is not an outlier. */
  endLabel: string;
  /** The index of the bar for an hour. */
  getBarIndex(hour: number): number;
}

const MAX_BAR_COUNT = 64;
/** In hours. */
const BAR_SPAN_HOURS = {
  hour: 1,
  "6 hours": 6,
  day: 24,
  "3 days": 72,
  week: 168,
  "30 days": 720,
  "91 days": 2184,
  year: 8766,
  decade: 87_660,
  century: 876_600,
  millennium: 8_766_000,
};
/** At either end, this fraction of the records may be outliers, rounded up. */
const MAX_OUTLIER_FRACTION = 0.05;
const MIN_RECORD_COUNT_FOR_OUTLIERS = 4;

/** Returns the first and last hours that are not outliers. An outlier is further from the trimmed range than its length, and than two days. */
function findInlierRange(hours: Map<number, VerdictCounts>): [number, number] {
  const sorted = [...hours.keys()].sort((a, b) => a - b);
  const recordCount = [...hours.values()].reduce((sum, counts) => sum + sumCounts(counts), 0);
  const trimCount = recordCount < MIN_RECORD_COUNT_FOR_OUTLIERS ? 0 : Math.ceil(MAX_OUTLIER_FRACTION * recordCount);
  const findTrimmedBound = (orderedHours: number[]): number => {
    let index = -1;
    for (let seenCount = 0; seenCount <= trimCount; )
      seenCount += sumCounts(hours.get(orderedHours[++index]) as VerdictCounts);
    return orderedHours[index];
  };
  const [from, to] = [findTrimmedBound(sorted), findTrimmedBound(sorted.toReversed())];
  const margin = Math.max(to - from, 2 * BAR_SPAN_HOURS.day);
  const inliers = sorted.filter((hour) => hour >= from - margin && hour <= to + margin);
  return [inliers[0], inliers[inliers.length - 1]];
}

/** `hours` must not be empty. */
export function buildTimeline(hours: Map<number, HourCounts>): Timeline {
  const [first, last] = findInlierRange(hours);
  const [unit, span] = Object.entries(BAR_SPAN_HOURS).find(
    ([, spanHours]) => (last - first) / spanHours < MAX_BAR_COUNT,
  ) as [string, number];
  const step = Math.min(span, BAR_SPAN_HOURS.day);
  const start = step * Math.floor(first / step);
  const formatLabel = (time: number): string => {
    const [date, clock] = new Date(time).toISOString().split("T");
    return span < BAR_SPAN_HOURS.day ? `${date} ${clock.slice(0, 5)}` : date;
  };
  const bars = Array.from({ length: Math.floor((last - start) / span) + 1 }, (_, index) => ({
    label: formatLabel((start + index * span) * HOUR_MS),
    counts: createVerdictCounts(),
    isOutlier: false,
  }));
  const allHours = [...hours.keys()];
  const hasEarlier = allHours.some((hour) => hour < first);
  if (hasEarlier) bars.unshift({ label: "earlier", counts: createVerdictCounts(), isOutlier: true });
  if (allHours.some((hour) => hour > last))
    bars.push({ label: "later", counts: createVerdictCounts(), isOutlier: true });

  const getBarIndex = (hour: number): number =>
    hour < first ? 0 : hour > last ? bars.length - 1 : Math.floor((hour - start) / span) + Number(hasEarlier);
  for (const [hour, counts] of hours)
    for (const verdict of VERDICTS) bars[getBarIndex(hour)].counts[verdict] += counts[verdict];
  return { unit, bars, endLabel: formatLabel((hours.get(last) as HourCounts).latestTime), getBarIndex };
}

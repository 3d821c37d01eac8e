import fc from "fast-check";
import { expect, test } from "vitest";
import { Tally } from "../../../src/audit/report/tally.ts";
import { buildTimeline } from "../../../src/audit/report/timeline.ts";

function createTally(timestamps) {
  const tally = new Tally();
  for (const timestamp of timestamps) tally.add({ timestamp, verdict: "verified", checks: {}, limitations: [] });
  return tally;
}
const listBars = (timestamps) =>
  buildTimeline(createTally(timestamps).hours).bars.map(({ label, counts }) => `${label}: ${counts.verified}`);
const createDailyTimestamps = (length) =>
  Array.from({ length }, (_, day) => new Date(Date.UTC(2026, 0, 1 + day)).toISOString());

test.each([4, 30, 400])("outliers do not change the bars of %i days", (length) => {
  const barsWithOutliers = listBars(["1970-01-01T00:00:00Z", ...createDailyTimestamps(length), "9999-12-31T23:00:00Z"]);
  expect(barsWithOutliers).toEqual(["earlier: 1", ...listBars(createDailyTimestamps(length)), "later: 1"]);
});

test("the last label is the date of the last receipt, and not the start of its bar", () => {
  const { bars, endLabel } = buildTimeline(createTally([...createDailyTimestamps(364), "9999-12-31T23:00:00Z"]).hours);
  expect([bars.at(-2).label, endLabel]).toEqual(["2026-12-24", "2026-12-30"]);
});

test("a quiet start is not an outlier", () => {
  expect(listBars([createDailyTimestamps(1)[0], ...createDailyTimestamps(60).slice(20)])[0]).toBe("2026-01-01: 1");
});

test("an hour is that of UTC, whatever the zone or the record before", () => {
  const { hours, undated } = createTally([
    "2026-01-01T05:10:00Z",
    "2026-01-01T05:20:00+02:00",
    "2026-01-01T05:30:00Z",
    "soon",
    undefined,
  ]);
  const start = Date.UTC(2026, 0, 1) / 3_600_000;
  expect([[...hours].map(([hour, { verified }]) => [hour - start, verified]), undated]).toEqual([
    [
      [5, 2],
      [3, 1],
    ],
    2,
  ]);
});

test("any dates give a few dozen bars at most, with every record in one", () => {
  const date = fc.date({ min: new Date("0000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
  const property = fc.property(fc.array(date, { minLength: 1 }), (dates) => {
    const { bars } = buildTimeline(createTally(dates.map((each) => each.toISOString())).hours);
    expect(bars.length).toBeLessThan(70);
    expect(bars.reduce((sum, { counts }) => sum + counts.verified, 0)).toBe(dates.length);
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});

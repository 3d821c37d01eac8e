// Verdicts over time, as stacked bars in SVG, with a mark at each gap and fork. Only its widths scale, so that its text
// is as large on a phone as anywhere.
import { formatCount, formatNumber } from "../../core/display.ts";
import { parseTimestamp } from "../../core/time.ts";
import type { Finding, FindingCode } from "../findings.ts";
import { html, type Markup } from "./html.ts";
import { HOUR_MS, sumCounts, type Tally, VERDICTS } from "./tally.ts";
import { buildTimeline, type Timeline, type TimelineBar } from "./timeline.ts";

// Heights, in pixels.
const PLOT_TOP = 56;
const PLOT_HEIGHT = 140;
const BASELINE = PLOT_TOP + PLOT_HEIGHT;
const DATE_LABEL_Y = BASELINE + 18;
/** On a row of their own: at 320 px they are wider than their bars' slots. */
const OUTLIER_LABEL_Y = DATE_LABEL_Y + 15;
/** One failure among a million must still show. */
const MIN_BAR_HEIGHT = 4;
// Widths, in percent.
const OUTLIER_SLOT_WIDTH = 13;
const MAX_BAR_WIDTH = 12;
const MIN_LABEL_DISTANCE = 17;

const MARKS: { name: string; symbol: string; y: number; codes: FindingCode[] }[] = [
  { name: "gap", symbol: "▼", y: 28, codes: ["chain-gap", "second-start", "starts-mid-chain"] },
  { name: "fork", symbol: "◆", y: 13, codes: ["chain-fork"] },
];

interface PositionedBar extends TimelineBar {
  center: number;
  width: number;
}

const formatPercent = (value: number): string => `${value.toFixed(2)}%`;

function positionBars(bars: TimelineBar[]): PositionedBar[] {
  const outlierCount = bars.filter(({ isOutlier }) => isOutlier).length;
  const pitch = (100 - outlierCount * OUTLIER_SLOT_WIDTH) / (bars.length - outlierCount);
  let end = 0;
  return bars.map((bar) => {
    const slotWidth = bar.isOutlier ? OUTLIER_SLOT_WIDTH : pitch;
    end += slotWidth;
    return {
      ...bar,
      center: end - slotWidth / 2,
      width: Math.min(0.82 * pitch, bar.isOutlier ? OUTLIER_SLOT_WIDTH / 3 : MAX_BAR_WIDTH),
    };
  });
}

function drawBar({ label, counts, center, width }: PositionedBar, maxCount: number): Markup {
  let top = BASELINE;
  const parts = VERDICTS.filter((verdict) => counts[verdict]).map((verdict) => {
    const height = Math.max(MIN_BAR_HEIGHT, (PLOT_HEIGHT * counts[verdict]) / maxCount);
    top -= height;
    return html`<rect class="${verdict}" x="${formatPercent(center - width / 2)}" y="${top.toFixed(1)}" width="${formatPercent(width)}" height="${height.toFixed(1)}"/>`;
  });
  const totals = VERDICTS.map((verdict) => `${formatNumber(counts[verdict])} ${verdict}`).join(", ");
  return html`<g><title>${label}: ${totals}</title>${parts}</g>`;
}

/** Labels the first and last dates, and on a wide screen three between them. */
function drawLabels(columns: PositionedBar[], { endLabel }: Timeline): Markup[] {
  const dated = columns.filter(({ isOutlier }) => !isOutlier);
  const [first, last] = [dated[0], dated[dated.length - 1]];
  const drawText = (label: string, x: number, anchor: string, className = "", y = DATE_LABEL_Y): Markup =>
    html`<text class="${className}" x="${formatPercent(x)}" y="${y}" text-anchor="${anchor}">${label}</text>`;
  const innerColumns = new Set([1, 2, 3].map((quarter) => dated[Math.round((quarter * (dated.length - 1)) / 4)]));
  const hasClearance = ({ center }: PositionedBar): boolean =>
    center - first.center > MIN_LABEL_DISTANCE && last.center - center > MIN_LABEL_DISTANCE;
  return [
    ...columns
      .filter(({ isOutlier }) => isOutlier)
      .map(({ label, center }) => drawText(label, center, "middle", "", OUTLIER_LABEL_Y)),
    ...(first === last
      ? [drawText(endLabel, first.center, "middle")]
      : [
          drawText(first.label, first.center - first.width / 2, "start"),
          drawText(endLabel, last.center + last.width / 2, "end"),
        ]),
    ...[...innerColumns].filter(hasClearance).map(({ label, center }) => drawText(label, center, "middle", "wide")),
  ];
}

function drawMarks(
  mark: (typeof MARKS)[0],
  findings: Finding[],
  columns: PositionedBar[],
  { getBarIndex }: Timeline,
): Markup[] {
  const countsByBar = new Map<number, number>();
  for (const { code, records } of findings) {
    const time = mark.codes.includes(code) ? parseTimestamp(records.at(-1)?.timestamp) : Number.NaN;
    if (Number.isNaN(time)) continue;
    const bar = getBarIndex(Math.floor(time / HOUR_MS));
    countsByBar.set(bar, (countsByBar.get(bar) ?? 0) + 1);
  }
  return [...countsByBar].map(([bar, total]) => {
    const x = formatPercent(columns[bar].center);
    return html`<g class="mark ${mark.name}"><title>${columns[bar].label}: ${formatCount(total, mark.name)}</title>
<line x1="${x}" x2="${x}" y1="${mark.y}" y2="${BASELINE}"/><text x="${x}" y="${mark.y}" text-anchor="middle">${mark.symbol}</text></g>`;
  });
}

export function renderChart({ hours, undated }: Tally, findings: Finding[]): Markup {
  if (hours.size === 0) return html`<p class="note">No record has a timestamp.</p>`;
  const timeline = buildTimeline(hours);
  const columns = positionBars(timeline.bars);
  const maxCount = Math.max(...columns.map(({ counts }) => sumCounts(counts)));
  const marks = MARKS.map((mark) => drawMarks(mark, findings, columns, timeline));
  const outliers = columns
    .filter(({ isOutlier }) => isOutlier)
    .map(({ label, counts }) => ` Dated much ${label} than the rest: ${formatCount(sumCounts(counts), "record")}.`);
  const drawGridLine = (y: number): Markup => html`<line x1="0" x2="100%" y1="${y}" y2="${y}"/>`;
  return html`<figure><svg width="100%" height="${(outliers.length > 0 ? OUTLIER_LABEL_Y : DATE_LABEL_Y) + 6}" role="img" aria-label="Verdicts over time">
${drawGridLine(PLOT_TOP)}${drawGridLine(BASELINE)}${columns.map((column) => drawBar(column, maxCount))}${marks}
<text x="0" y="${PLOT_TOP - 12}">${formatCount(maxCount, "record")}</text>${drawLabels(columns, timeline)}</svg>
<figcaption><p class="legend">${VERDICTS.map((verdict) => html`<span><b class="${verdict}">&#9632;</b> ${verdict}</span> `)}
${MARKS.map(({ name, symbol }, index) => marks[index].length > 0 && html`<span>${symbol} ${name} in a chain</span> `)}</p>
<p class="note">One bar for each ${timeline.unit}, by the receipts' own timestamps, in UTC. Small counts are drawn taller, so that
they show.${outliers}${undated > 0 && ` Not shown, for lack of a timestamp: ${formatCount(undated, "record")}.`}</p></figcaption></figure>`;
}

// The chart in docs/benchmarks.md: our speed and the fastest peer's, for each input of the two headline groups.
import { html, type Markup } from "../src/audit/report/html.ts";
import type { ComparisonResult } from "./compare.ts";

const CHARTED_GROUPS = ["NFC of UTF-8 bytes", "JSON bytes to digest"];
const ROW_HEIGHT = 28;
const LABEL_WIDTH = 170;
const MAX_BAR_WIDTH = 440;

export function renderChart(results: Map<string, ComparisonResult[]>): string {
  const rows = CHARTED_GROUPS.flatMap((title) => [title, ...(results.get(title) ?? [])]);
  const maxSpeed = Math.max(...rows.map((row) => (typeof row === "string" ? 0 : row.ours)));
  const renderRow = (row: string | ComparisonResult, index: number): Markup => {
    const y = ROW_HEIGHT * index + 10;
    if (typeof row === "string") {
      return html`<text x="12" y="${y + 18}" font-weight="bold">${row}, in MB/s: receipt-hash (blue) and the fastest peer (grey)</text>`;
    }
    const [ours, peer] = [row.ours, row.peer].map((speed) => Math.round((MAX_BAR_WIDTH * speed) / maxSpeed));
    return html`<text x="${LABEL_WIDTH - 8}" y="${y + 15}" text-anchor="end">${row.name}</text>
<rect x="${LABEL_WIDTH}" y="${y}" width="${ours}" height="13" fill="#2459c4"/><rect x="${LABEL_WIDTH}" y="${y + 14}" width="${peer}" height="8" fill="#9aa7b6"/>
<text x="${LABEL_WIDTH + ours + 6}" y="${y + 12}">${Math.round(row.ours)} against ${Math.round(row.peer)}</text>
`;
  };
  return html`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 ${ROW_HEIGHT * rows.length + 20}" font-family="sans-serif" font-size="13">
<title>Speed against the fastest peer</title><rect width="100%" height="100%" fill="#fff"/>
${rows.map(renderRow)}</svg>
`.text;
}

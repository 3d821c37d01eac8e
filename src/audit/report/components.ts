// The components that the report's sections share.
import { formatCount, formatForDisplay, formatNumber } from "../../core/display.ts";
import { parseTimestamp } from "../../core/time.ts";
import { MAX_LISTED_COUNT, type RecordLocation } from "../findings.ts";
import { type HtmlContent, html, Markup } from "./html.ts";

const MAX_EXPANDED_ROW_COUNT = 10;
/** Shorter than the length at which `formatForDisplay` truncates. */
const TEXT_RUN = /[\t\n]+|[^\t\n]{1,400}/gu;

/**
 * Rows past MAX_EXPANDED_ROW_COUNT go into a `details` element, which a browser's text search opens. On a narrow screen
 * each row becomes a block, so each cell has its heading as `data-label`. If `total` exceeds the number of `rows`,
 * `hint` says how to get the rest. With no rows, it returns false.
 */
export function renderTable(
  className: string,
  headings: string[],
  rows: HtmlContent[][],
  total = 0,
  hint = "",
): HtmlContent {
  const renderRow = (cells: HtmlContent[]): Markup =>
    html`<tr>${cells.map((cell, column) => html`<td data-label="${headings[column]}"><div>${cell}</div></td>`)}</tr>\n`;
  const renderRows = (tableRows: HtmlContent[][]): Markup =>
    html`<table class="${className}">${headings.length > 0 && html`<thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>`}
<tbody>${tableRows.map(renderRow)}</tbody></table>`;
  const [collapsedRows, omittedCount] = [rows.slice(MAX_EXPANDED_ROW_COUNT), total - rows.length];
  const collapsed =
    collapsedRows.length > 0 &&
    html`<details><summary>Show ${formatCount(collapsedRows.length, "more row")}</summary>${renderRows(collapsedRows)}</details>`;
  const omitted =
    omittedCount > 0 &&
    html`<p class="note rest">${formatNumber(omittedCount)} more ${omittedCount === 1 ? "is" : "are"} not shown. ${hint}</p>`;
  return (
    rows.length > 0 &&
    html`<div class="rows">${renderRows(rows.slice(0, MAX_EXPANDED_ROW_COUNT))}${collapsed}${omitted}</div>`
  );
}

/** A table of one column, with at most MAX_LISTED_COUNT rows. */
export function renderList<Item>(
  items: readonly Item[],
  renderItem: (item: Item) => HtmlContent,
  hint: string,
): HtmlContent {
  const rows = items.slice(0, MAX_LISTED_COUNT).map((item) => [renderItem(item)]);
  return renderTable("plain", [], rows, items.length, hint);
}

/** Keeps line breaks and tabs, which `html` would show as escapes. */
export function renderPlainText(text: string): Markup {
  const runs = text.replaceAll("\r\n", "\n").match(TEXT_RUN) ?? [];
  return html`<pre>\n${runs.map((run) => (/^[\t\n]/.test(run) ? new Markup(run) : run))}</pre>`;
}

/** Entries with no value are omitted. */
export function renderDefinitionList(entries: [name: string, value: HtmlContent][]): Markup {
  return html`<dl>${entries.map(([name, value]) => !!value && html`<dt>${name}</dt><dd>${value}</dd>\n`)}</dl>`;
}

export const renderNote = (text: HtmlContent): HtmlContent => !!text && html`<small>${text}</small>`;
export const renderCode = (text: string | undefined): HtmlContent => text && html`<code>${text}</code>`;
export const renderLocation = ({ source, line, pointer }: RecordLocation): Markup =>
  html`<code>${source}<wbr>:${line}</code>${renderNote(pointer && `at ${pointer}`)}`;
/** Renders the digests in `text` as code. */
export const renderMessage = (text: string): HtmlContent =>
  formatForDisplay(text)
    .split(/(sha256:[\da-f]{64})/)
    .map((part, index) => (index % 2 ? html`<code class="digest">${part}</code>` : part));
export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** In UTC, to the second. Text that is not a date is returned unchanged. */
export function formatTimestamp(timestamp: string | undefined): string | undefined {
  const time = parseTimestamp(timestamp);
  return Number.isNaN(time) ? timestamp : new Date(time).toISOString().replace(/T(.{8}).*/, " $1 UTC");
}

// The report: one page with no script and nothing to fetch. Its size does not grow with the archive.
import { formatCount, formatList } from "../../core/display.ts";
import type { FindingEffect } from "../findings.ts";
import type { ArchiveSummary } from "../summary.ts";
import { renderCause, renderHeadline, renderTotals } from "./causes.ts";
import { renderChainTable, renderLogTable } from "./chain-table.ts";
import { renderChart } from "./chart.ts";
import { formatTimestamp, renderCode, renderList, renderMessage, renderTable } from "./components.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";
import { renderKey, renderMetadata } from "./metadata.ts";
import {
  type ContentPreviews,
  renderAnswers,
  renderChecks,
  renderPreviews,
  renderSignedFields,
} from "./single-record.ts";
import { STYLE } from "./style.ts";
import { sumCounts, type Tally } from "./tally.ts";
import { COMMAND_WORDING, describeUncheckedRecords, type ReportWording } from "./wording.ts";

export interface ReportOptions {
  /** The default is the current time. */
  createdAt?: Date | undefined;
  /** The default names the command's flags. */
  wording?: ReportWording | undefined;
  /** For a run of one receipt. A side is shown only if its check passed. */
  contentPreviews?: ContentPreviews | undefined;
}

type Section = [title: string, content: HtmlContent];

const isPresent = (content: HtmlContent): boolean => (Array.isArray(content) ? content.some(isPresent) : !!content);
const getAnchor = (title: string): string => title.toLowerCase().replaceAll(" ", "-");

function renderLimitations(
  recordSentences: string[],
  { limitations, notRead, skippedFiles }: ArchiveSummary,
): HtmlContent {
  const sentenceRows = [
    ...recordSentences,
    ...limitations,
    "Whether any content was correct or complete, or a record's own timestamp true. A signature shows only who recorded them.",
  ].map((sentence) => [renderMessage(sentence)]);
  const fileRows = notRead.map((name) => [renderCode(name)]);
  const fileHeading = `${formatCount(skippedFiles, "file")} not read as records`;
  return [
    renderTable("plain", ["What this report cannot show"], sentenceRows),
    renderTable("plain", [fileHeading], fileRows, skippedFiles, "To see them, audit fewer directories at a time."),
  ];
}

/** Renders the report without the document around it, as the offline page shows it. */
export function renderReportBody(tally: Tally, summary: ArchiveSummary, options: ReportOptions = {}): Markup {
  const { createdAt = new Date(), wording = COMMAND_WORDING, contentPreviews = {} } = options;
  const { about, unchecked } = summary;
  const recordCount = sumCounts(summary);
  const single = recordCount === 1 ? tally.first : undefined;
  const reportTime = formatTimestamp(createdAt.toISOString());
  const causes = tally.listCauses(summary);
  const renderCauses = (status: FindingEffect): HtmlContent =>
    causes.map((cause) => cause.status === status && !(single && cause.check) && renderCause(cause, wording));

  const allSections: Section[] = [
    ["The content", single && renderPreviews(single, contentPreviews)],
    ["Checks", single && renderChecks(single, wording)],
    ["Signed fields", single && renderSignedFields(summary)],
    ["What was not checked", renderLimitations(describeUncheckedRecords(tally, causes), summary)],
    ["Trusted keys", renderList(about.keys, renderKey, wording.allSettingsHint) || html`<p>None</p>`],
    ["Verdicts over time", recordCount > 1 && renderChart(tally, summary.findings)],
    ["What failed", renderCauses("failed")],
    ["What could not be checked", renderCauses("incomplete")],
    ["Also found", renderCauses("none")],
    ["Logs", renderLogTable(summary)],
    ["Chains", !unchecked.includes("chains") && renderChainTable(summary, wording.allChainsHint)],
    ["What this report is about", renderMetadata(about, reportTime, wording.allSettingsHint)],
  ];
  const sections = allSections.filter(([, content]) => isPresent(content));
  const contents = html`<nav aria-label="Contents of the report">${sections.map(([title]) => html`<a href="#${getAnchor(title)}">${title}</a> `)}</nav>`;
  const sourceNames = formatList(
    about.sources.map(({ name }) => name),
    1,
  );
  return html`<p class="note">Audit report &middot; ${formatCount(recordCount, "record")}${sourceNames && ` in ${sourceNames}`} &middot; ${reportTime}</p>
${renderHeadline(summary, causes)}
${single ? [renderAnswers(single, summary), contents] : [contents, recordCount > 0 && renderTotals(summary, causes)]}
${sections.map(([title, content]) => html`<h2 id="${getAnchor(title)}">${title}</h2>${content}\n`)}`;
}

/** Returns the HTML of the report on a run whose results were all added to `tally`. */
export function renderReport(tally: Tally, summary: ArchiveSummary, options: ReportOptions = {}): string {
  return html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Audit report: ${summary.verdict}</title><style>${STYLE}</style>
<main>${renderReportBody(tally, summary, options)}</main></html>
`.text;
}

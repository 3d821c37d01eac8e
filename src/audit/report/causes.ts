// The verdict and its causes: the report's headline and totals, and the list of each cause that they link to.
import { formatCount, formatNumber } from "../../core/display.ts";
import { formatWithRemedy } from "../../core/remedy.ts";
import type { ArchiveSummary } from "../summary.ts";
import {
  capitalize,
  formatTimestamp,
  renderCode,
  renderLocation,
  renderMessage,
  renderNote,
  renderTable,
} from "./components.ts";
import { describeCause } from "./descriptions.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";
import { type Cause, sumCounts, VERDICTS } from "./tally.ts";
import { listHeadlineQualifiers, type ReportWording } from "./wording.ts";

const EXPLANATIONS = {
  verified: "Every check that was asked for passed.",
  incomplete: "Nothing failed, but not everything could be checked.",
  failed: "The evidence does not hold.",
};

const getAnchor = ({ status, check, code }: Cause): string => `${check ? `${status}-${check}` : "finding"}-${code}`;

/** The checks of a single record have no list to link to, since all its checks are shown instead. */
function renderCauseLink(cause: Cause, isSingleRecord: boolean): HtmlContent {
  const { check, code, total } = cause;
  if (isSingleRecord && check) return describeCause(code, check);
  const count = check ? formatCount(total, "record") : total > 1 && `${formatNumber(total)} times`;
  return html`<a href="#${getAnchor(cause)}">${describeCause(code, check)}</a>${count && ` (${count})`}`;
}

export function renderHeadline(summary: ArchiveSummary, causes: Cause[]): Markup {
  const { verdict } = summary;
  // Signatures alone must not have the colour of a full check.
  const isPartial = verdict === "verified" && causes.some(({ code }) => code === "no-content");
  const qualifiers = listHeadlineQualifiers(summary).map((text) => html` <span>${capitalize(text)}</span>`);
  const links = causes
    .filter(({ status }) => status === verdict)
    .map((cause) => html`<li>${renderCauseLink(cause, sumCounts(summary) === 1)}</li>`);
  return html`<header class="headline ${isPartial ? "partial" : verdict}" data-verdict="${verdict}">
<h1>${capitalize(verdict)}${qualifiers}</h1>
<p>${EXPLANATIONS[verdict]}</p>${links.length > 0 && html`<ul>${links}</ul>`}</header>`;
}

export function renderTotals(summary: ArchiveSummary, causes: Cause[]): Markup {
  const faultCount = causes.reduce(
    (sum, { status, check, total }) => sum + (status === "failed" && !check ? total : 0),
    0,
  );
  const renderTotal = (status: string, total: number, label: string): Markup =>
    html`<div><b class="${total > 0 && status}">${formatNumber(total)}</b> ${label}</div>`;
  return html`<div class="totals">${VERDICTS.map((verdict) => renderTotal(verdict, summary[verdict], verdict))}
${renderTotal("failed", faultCount, `${faultCount === 1 ? "fault" : "faults"} across records`)}</div>`;
}

export function renderCause(cause: Cause, { formatRemedy, allFaultsHint }: ReportWording): Markup {
  const { status, check, code, total, examples } = cause;
  const rows = examples.map(({ records, hint, ...fault }): HtmlContent[] => [
    records.map((location) => html`<p>${renderLocation(location)}${renderNote(location.id)}</p>`),
    records.map(
      ({ agent, timestamp }) =>
        !!(agent ?? timestamp) && html`<p>${agent}${renderNote(formatTimestamp(timestamp))}</p>`,
    ),
    [renderMessage(formatWithRemedy(fault, formatRemedy)), renderNote(hint && `Hint: ${hint}`)],
  ]);
  const count = formatCount(total, check ? "record" : "finding");
  return html`<section class="group" id="${getAnchor(cause)}"><h3><b class="${status}">${count}</b> ${describeCause(code, check)} ${renderCode(code)}</h3>
${renderTable("faults", ["Record", "Agent and time", "Detail"], rows, total, allFaultsHint)}</section>`;
}

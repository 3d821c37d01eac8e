// The report's tables of chains and of logs.
import { formatCount, formatNumber } from "../../core/display.ts";
import type { ChainEnd, ChainSummary } from "../chains/chains.ts";
import type { ArchiveSummary } from "../summary.ts";
import { formatTimestamp, renderCode, renderNote, renderTable } from "./components.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";

type Anchoring = [isAnchored: boolean, description: string];

const START_DESCRIPTIONS: Record<ChainSummary["start"], Anchoring> = {
  rooted: [true, "the chain starts here"],
  anchored: [true, "it joins an earlier audit"],
  open: [false, "earlier receipts are not here"],
  branch: [false, "it forks from another chain"],
  "after-failure": [false, "it follows a receipt that fails"],
};
const END_DESCRIPTIONS: Record<ChainSummary["end"], Anchoring> = {
  head: [true, "it is a given head"],
  checkpoint: [true, "a given checkpoint covers it"],
  open: [false, "newer receipts may be cut off"],
  "before-failure": [false, "the next receipt fails"],
};

function renderChainEnd({ timestamp, sequence }: ChainEnd, [isAnchored, description]: Anchoring): Markup {
  return html`${formatTimestamp(timestamp) ?? "No date"}${renderNote(sequence !== undefined && `sequence ${sequence}`)}
<small><b class="${isAnchored ? "verified" : "incomplete"}">${isAnchored ? "Anchored" : "Not anchored"}:</b> ${description}</small>`;
}

function renderChainRow(chain: ChainSummary): HtmlContent[] {
  const { agents, agentCount, issuer } = chain;
  const names = agents.map((id, index) => [index > 0 && ", ", id ?? "(unnamed)"]);
  return [
    [names, agentCount > agents.length && ` and ${formatNumber(agentCount - agents.length)} more`, renderNote(issuer)],
    formatNumber(chain.count),
    renderChainEnd(chain.first, START_DESCRIPTIONS[chain.start]),
    renderChainEnd(chain.last, END_DESCRIPTIONS[chain.end]),
    renderCode(chain.head),
  ];
}

export function renderChainTable({ chains, chainCount }: ArchiveSummary, hint: string): HtmlContent {
  const headings = ["Agents", "Receipts", "First", "Newest", "Head"];
  return renderTable("chains", headings, chains.map(renderChainRow), chainCount, hint);
}

export function renderLogTable({ logs }: ArchiveSummary): HtmlContent {
  const rows = logs.map((log): HtmlContent[] => [
    [log.origin, renderNote(log.source)],
    [
      formatNumber(log.treeSize),
      renderNote(log.skippedCount > 0 && `${formatNumber(log.skippedCount)} in an earlier audit`),
      renderNote(log.unloggedCount > 0 && `${formatNumber(log.unloggedCount)} more not yet logged`),
    ],
    log.publishedSize === undefined ? "None is shown to be" : `The first ${formatCount(log.publishedSize, "receipt")}`,
    log.timestampedSize === 0 ? "None is shown to be" : `The first ${formatCount(log.timestampedSize, "receipt")}`,
    renderCode(log.rootHash),
  ]);
  return renderTable("chains", ["Origin", "Receipts", "Published", "Dated", "Root hash"], rows);
}

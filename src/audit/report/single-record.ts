// The report on a run of one record: a customer's questions answered in plain words, then the details.
import { formatNumber } from "../../core/display.ts";
import { formatWithRemedy } from "../../core/remedy.ts";
import { type Check, PASSED } from "../../core/verdict.ts";
import { SIDES, type Side } from "../../records/receipt/format.ts";
import type { RecordResult } from "../results.ts";
import type { ArchiveSummary } from "../summary.ts";
import {
  capitalize,
  formatTimestamp,
  renderCode,
  renderDefinitionList,
  renderLocation,
  renderMessage,
  renderNote,
  renderPlainText,
} from "./components.ts";
import { describeCause, describePassedCheck, getCheckTitle } from "./descriptions.ts";
import { type HtmlContent, html, type Markup } from "./html.ts";
import { type ReportWording, STATUS_MARKS } from "./wording.ts";

export interface ContentPreview {
  /** The name of the file, or where else the content was found. */
  name: string;
  /** Its start. Undefined if it is not text. */
  text: string | undefined;
  isTruncated: boolean;
}

export type ContentPreviews = Partial<Record<Side, ContentPreview>>;

const STATUS_LABELS = { passed: "Passed", failed: "Failed", incomplete: "Not settled", skipped: "Not checked" };
const ANSWER_LABELS = { ...STATUS_LABELS, passed: "Yes", failed: "No" };
const SIDE_NOUNS = { input: "prompt", output: "answer" };
/** The members of `decision` that say how it was recorded, and not what was decided. */
const TECHNICAL_DECISION_FIELD = /^decision\.(?:type$|(?:in|out)put_(?:hash|profile|truncated)\b)/;
const MAX_DECISION_FIELD_COUNT = 6;

function renderAnswer({ status, code }: Check, defaultText: string): Markup {
  const explanation = code && status !== "passed" ? `${describeCause(code)}.` : defaultText;
  return html`<b class="${status}">${STATUS_MARKS[status]} ${ANSWER_LABELS[status]}.</b> ${explanation}`;
}

function renderDecision({ onlyReceipt, signedFields = [] }: ArchiveSummary): HtmlContent {
  const details = signedFields
    .filter(([path]) => path.startsWith("decision.") && !TECHNICAL_DECISION_FIELD.test(path))
    .slice(0, MAX_DECISION_FIELD_COUNT)
    .map(([path, value]) => html`<p>${path.slice("decision.".length).replaceAll("_", " ")}: <b>${value}</b></p>`);
  return [onlyReceipt?.decision && html`<p><b>${onlyReceipt.decision}</b></p>`, details];
}

function renderLogAnswer({ checks, inclusion }: RecordResult, { logs, verdict }: ArchiveSummary): HtmlContent {
  if (inclusion && checks.inclusion) {
    const { origin, leafIndex, treeSize, isPublished } = inclusion;
    const position = `It is entry ${formatNumber(leafIndex + 1)} of ${formatNumber(treeSize)} in ${origin}.`;
    const caveat =
      !isPublished && "To rule out a log made for you alone, add the checkpoint that the issuer published.";
    return [renderAnswer(checks.inclusion, position), checks.inclusion.status === "passed" && renderNote(caveat)];
  }
  const log = logs.find(({ treeSize, skippedCount }) => treeSize > skippedCount);
  if (log) return verdict === "verified" ? renderAnswer(PASSED, `It is in ${log.origin}.`) : "See the findings below.";
  return renderAnswer({ status: "skipped" }, "Only a proof from the issuer shows that.");
}

function renderTimeAnswer({ checks, timestamp, trustedTimestamp }: RecordResult): HtmlContent {
  const claim = renderNote(timestamp && `The issuer dates it ${formatTimestamp(timestamp)}.`);
  if (trustedTimestamp)
    return [html`<b class="passed">&check; ${formatTimestamp(trustedTimestamp)}</b>, by a trusted timestamp.`, claim];
  const { status, code = "" } = checks.timestamp ?? { status: "skipped", code: "no-timestamp" };
  const reason = status === "passed" ? "The timestamp is not shown to cover it" : describeCause(code);
  return [html`<b class="${status === "passed" ? "skipped" : status}">Not shown.</b> ${reason}.`, claim];
}

function listReceiptAnswers(result: RecordResult, summary: ArchiveSummary): [string, HtmlContent][] {
  const { agent, checks } = result;
  const { agentName, model } = summary.onlyReceipt ?? {};
  const agentLabel = agentName && agent ? `${agentName} (${agent})` : (agentName ?? agent);
  const renderSide = (side: Side): [string, HtmlContent] => [
    `Is this the true ${SIDE_NOUNS[side]}?`,
    checks[side] && renderAnswer(checks[side], "It is what was signed for."),
  ];
  return [
    ["What was decided?", summary.onlyReceipt && renderDecision(summary)],
    [
      "By which model?",
      (model ?? agentLabel) && [model ?? "Not recorded", renderNote(agentLabel && `Agent: ${agentLabel}`)],
    ],
    ...SIDES.map(renderSide),
    ["Is it in the log?", checks.receipt_hash && renderLogAnswer(result, summary)],
    ["By when did it exist?", checks.receipt_hash && renderTimeAnswer(result)],
  ];
}

export function renderAnswers(result: RecordResult, summary: ArchiveSummary): Markup {
  const { kind, id, root, predicateType, subjects = [], signer, issuer, checks } = result;
  // A Statement has no receipt hash, and has a trust check only if that fails.
  const isTrusted = [checks.signature, checks.receipt_hash ?? PASSED, checks.trust ?? PASSED].every(
    (check) => check?.status === "passed",
  );
  const caution =
    kind !== "unknown" &&
    !isTrusted &&
    html`<p class="incomplete">This is only what the record claims: no trusted key is shown to have signed it.</p>`;
  const answers = renderDefinitionList([
    ...(kind === "receipt" ? listReceiptAnswers(result, summary) : []),
    ["Statement of", predicateType],
    ["About", subjects.length > 0 && subjects.map(({ name, digest }) => name ?? Object.values(digest)[0]).join(", ")],
    ["Content root", renderCode(root)],
    ["Signed with", signer && [renderCode(signer), renderNote(issuer && `the key of ${issuer}`)]],
    ["Receipt", id],
    ["Found at", renderLocation(result)],
  ]);
  return html`<h2>The record</h2>${caution}${answers}`;
}

export function renderPreviews({ checks }: RecordResult, previews: ContentPreviews): HtmlContent {
  return SIDES.map((side) => {
    const preview = previews[side];
    if (!preview || checks[side]?.status !== "passed") return false;
    const { name, text, isTruncated } = preview;
    const remark =
      text === undefined ? "It is not text, so it is not shown." : isTruncated && "Only its start is shown.";
    return html`<section class="group"><h3>The ${SIDE_NOUNS[side]} ${renderCode(name)}</h3>
${text !== undefined && renderPlainText(text)}${remark && html`<p class="note rest">${remark}</p>`}</section>`;
  });
}

export function renderSignedFields({ signedFields = [] }: ArchiveSummary): HtmlContent {
  return signedFields.length > 0 && html`<div class="fields">${renderDefinitionList(signedFields)}</div>`;
}

export function renderChecks({ kind, checks }: RecordResult, { formatRemedy }: ReportWording): Markup {
  const rows = Object.entries(checks).map(([name, check]) => {
    if (!check) return false;
    const { status, code = "", hint } = check;
    const detail: HtmlContent =
      status === "passed"
        ? `${capitalize(describePassedCheck(name, kind))}.`
        : [
            `${describeCause(code)} `,
            renderCode(code),
            renderNote(code !== "no-content" && renderMessage(`${capitalize(formatWithRemedy(check, formatRemedy))}.`)),
            renderNote(hint && `Hint: ${hint}`),
          ];
    return html`<li data-check="${name}"><b class="${status}">${STATUS_MARKS[status]} ${STATUS_LABELS[status]}</b> <strong>${getCheckTitle(name)}</strong> <div>${detail}</div></li>\n`;
  });
  return html`<ul class="checks">${rows}</ul>`;
}

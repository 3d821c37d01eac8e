// What `verify` prints.

import { describePassedCheck } from "../../audit/report/descriptions.ts";
import { type Cause, sumCounts, type Tally, VERDICTS } from "../../audit/report/tally.ts";
import { describeUncheckedRecords, listHeadlineQualifiers, STATUS_MARKS } from "../../audit/report/wording.ts";
import type { RecordResult } from "../../audit/results.ts";
import type { ArchiveSummary } from "../../audit/summary.ts";
import { escapeControls, formatCount, formatForDisplay, formatList, formatNumber } from "../../core/display.ts";
import { quoteText } from "../../core/errors.ts";
import { formatWithRemedy } from "../../core/remedy.ts";

export class JsonLinesFormatter {
  formatResults(results: object[]): string {
    return results.map((result) => `${escapeControls(JSON.stringify(result))}\n`).join("");
  }

  formatSummary(summary: ArchiveSummary): string {
    return this.formatResults([{ summary }]);
  }
}

/** For each code. */
const MAX_PRINTED_FINDING_COUNT = 20;
const MAX_PRINTED_LIMITATION_COUNT = 100;
const MAX_PRINTED_FILE_COUNT = 10;

const formatLines = (...texts: (string | false | undefined)[]): string =>
  texts.map((text) => (text ? `${formatForDisplay(text)}\n` : "")).join("");
const formatRow = (label: string, text: string | undefined, mark = " "): string =>
  formatLines(text && `  ${mark} ${label.padEnd(14)} ${text}`);
const formatLocation = ({ source, line, pointer }: Cause["examples"][0]["records"][0]): string =>
  `${source}:${line}${pointer ? ` at ${pointer}` : ""}`;

function formatResult(result: RecordResult, showsAllChecks: boolean): string {
  const { kind, id = "", root = "", contentRootAlg, verdict, checks } = result;
  const name = { statement: `Statement ${root} ${contentRootAlg ?? ""}`, receipt: `receipt ${id}`, unknown: "" }[kind];
  let text = formatLines(`${verdict.toUpperCase()}  ${formatLocation(result)}  ${name}`.trimEnd());
  for (const [label, check] of Object.entries(checks)) {
    if (!check || !(showsAllChecks || check.status === "failed")) continue;
    const meaning =
      check.status === "passed" ? describePassedCheck(label, kind) : `${formatWithRemedy(check)} [${check.code}]`;
    text += formatRow(label, meaning, STATUS_MARKS[check.status]) + formatRow("hint", check.hint);
  }
  return text;
}

function formatDetails({ signer, issuer, agent, inclusion, trustedTimestamp }: RecordResult): string {
  const owner = issuer === undefined ? "" : `, the key of ${quoteText(issuer)}`;
  const forAgent = agent === undefined ? "" : `, for agent ${quoteText(agent)}`;
  return (
    formatRow("signer", signer && `${signer}${owner}${forAgent}`) +
    formatRow("log", inclusion && `${inclusion.origin}, index ${inclusion.leafIndex} at size ${inclusion.treeSize}`) +
    formatRow("existed by", trustedTimestamp)
  );
}

function formatFindings({ status, code, total, examples }: Cause): string[] {
  if (code === "evidence-resolved") return [`  ✓ ${formatCount(total, "evidence reference")} resolved`];
  const lines = examples.slice(0, MAX_PRINTED_FINDING_COUNT).map((finding) => {
    const locations = finding.records.map(formatLocation).join(" and ");
    return `  ${STATUS_MARKS[status]} ${locations && `${locations}: `}${formatWithRemedy(finding)} [${code}]`;
  });
  return total > lines.length ? [...lines, `    and ${formatNumber(total - lines.length)} more [${code}]`] : lines;
}

function formatIncompleteCause({ check, code, total, examples: [example] }: Cause): string {
  return `The ${check} of ${formatCount(total, "record")}, first at ${formatLocation(example.records[0])}: ${formatWithRemedy(example)} [${code}]`;
}

/** Prints every check of a single record. Of many records, it prints each failure and summarizes the rest. */
export class TextFormatter {
  private readonly tally: Tally;
  private recordCount = 0;

  constructor(tally: Tally) {
    this.tally = tally;
  }

  /** `results` must have been added to the tally. */
  formatResults(results: RecordResult[]): string {
    // The first result waits for a second.
    const pending = this.recordCount === 1 ? [this.tally.first as RecordResult, ...results] : results;
    this.recordCount += results.length;
    const failures = this.recordCount > 1 ? pending.filter(({ verdict }) => verdict === "failed") : [];
    return failures.map((result) => formatResult(result, false)).join("");
  }

  formatSummary(summary: ArchiveSummary): string {
    const { verdict, skippedFiles, notRead } = summary;
    const causes = this.tally.listCauses(summary);
    const single = this.recordCount === 1 ? this.tally.first : undefined;
    const findingLines = causes.filter(({ check }) => !check).flatMap(formatFindings);
    const incompleteCauses = causes.filter(({ check, status }) => check && status === "incomplete");
    const unreadFiles = `${formatCount(skippedFiles, "file")} not read as records: ${formatList(notRead, MAX_PRINTED_FILE_COUNT, skippedFiles)}.`;
    const limitations = [
      ...(single?.limitations ?? [
        ...incompleteCauses.map(formatIncompleteCause),
        ...describeUncheckedRecords(this.tally, causes),
      ]),
      ...(skippedFiles > 0 ? [unreadFiles] : []),
      ...summary.limitations,
    ];
    const omittedCount = limitations.length - MAX_PRINTED_LIMITATION_COUNT;
    const headline = [
      sumCounts(summary) > 0 && VERDICTS.map((name) => `${formatNumber(summary[name])} ${name}`).join(", "),
      summary.findings.some(({ failing }) => failing) && "faults across records",
      ...listHeadlineQualifiers(summary),
    ];
    const sections = [
      single && formatResult(single, true) + formatDetails(single),
      findingLines.length > 0 && formatLines("Across records:", ...findingLines),
      limitations.length > 0 &&
        formatLines(
          "Not checked:",
          ...limitations.slice(0, MAX_PRINTED_LIMITATION_COUNT).map((limitation) => `  - ${limitation}`),
          omittedCount > 0 && `    and ${formatNumber(omittedCount)} more, which --json lists`,
        ),
      formatLines(`${verdict.toUpperCase()}: ${headline.filter(Boolean).join("; ")}`),
    ];
    const followsFailures = summary.failed > 0 && !single;
    return (followsFailures ? "\n" : "") + sections.filter(Boolean).join("\n");
  }
}

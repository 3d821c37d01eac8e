// The words that the terminal, the report and the page share, and those that each front end chooses.
import { formatCount } from "../../core/display.ts";
import { formatCommandRemedy, type RemedyFormatter } from "../../core/remedy.ts";
import type { ArchiveSummary } from "../summary.ts";
import { type Cause, sumCounts, type Tally } from "./tally.ts";

/** The parts of a report that name a front end's own controls. */
export interface ReportWording {
  formatRemedy: RemedyFormatter;
  /** Sentences that say how to get the rest of a truncated list. */
  allFaultsHint: string;
  allChainsHint: string;
  allSettingsHint: string;
}

export const COMMAND_WORDING: ReportWording = {
  formatRemedy: formatCommandRemedy,
  allFaultsHint: "To list them all, use --report FILE.csv.",
  allChainsHint: "If the chains verify, --save-heads FILE lists them all.",
  allSettingsHint: "The --json summary lists them all.",
};

export const STATUS_MARKS = { passed: "✓", failed: "✗", incomplete: "?", skipped: "-", none: "-" };

/** The phrases that follow the verdict in every headline. */
export function listHeadlineQualifiers(summary: ArchiveSummary): string[] {
  const { verdict, unchecked, notes } = summary;
  return [
    ...(sumCounts(summary) === 0 && verdict !== "verified" ? ["no record was found"] : []),
    ...(unchecked.length > 0 ? [`not checked: ${unchecked.join(", ")}`] : []),
    ...notes,
  ];
}

/** Sentences on the content that was not given, and on the records' own limitations. */
export function describeUncheckedRecords({ limitations }: Tally, causes: Cause[]): string[] {
  return [
    ...causes
      .filter(({ code }) => code === "no-content")
      .map(
        ({ check, total }) =>
          `The ${check} of ${formatCount(total, check === "subject" ? "Statement" : "receipt")}: no content was given.`,
      ),
    ...Array.from(limitations, ([limitation, count]) => `${formatCount(count, "record")}: ${limitation}`),
  ];
}

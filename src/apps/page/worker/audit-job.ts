// One run of the verifier: assigns the roles, audits the evidence, and renders the reports.
import { runAudit } from "../../../audit/audit.ts";
import { CsvReport } from "../../../audit/report/csv.ts";
import { renderReport, renderReportBody } from "../../../audit/report/document.ts";
import { Tally } from "../../../audit/report/tally.ts";
import type { ArchiveSummary } from "../../../audit/summary.ts";
import type { ThreadOptions } from "../../../audit/thread-runner.ts";
import { formatCount } from "../../../core/display.ts";
import { createInvalidArgumentError } from "../../../core/errors.ts";
import {
  type AuditJobRequest,
  type DirectoryFiles,
  type InputItem,
  type JobResult,
  postToPage,
  reportProgress,
} from "../messages.ts";
import { listResultAdvice } from "./advice.ts";
import { assignRoles } from "./assign-roles.ts";
import { createDirectoryBucket, type DirectoryBucket } from "./directory-bucket.ts";
import { listEntries } from "./entries.ts";
import { listEvidence } from "./evidence.ts";
import { PAGE_PLATFORM } from "./platform.ts";
import { createPreviews } from "./previews.ts";
import { listQuestions, listRoleAdvice } from "./questions.ts";
import { listRows } from "./rows.ts";
import { createAuditSettings, loadSetting } from "./settings.ts";
import { PAGE_WORDING } from "./wording.ts";

/** Each worker holds its own copy of the content's index and of a container's blocks. */
const DEFAULT_MAX_JOBS = 4;
const MAX_JOBS = 64;
/** Repainting after every batch makes a run on two cores a tenth slower. */
const PROGRESS_INTERVAL_MS = 250;

function createThreadOptions(jobsField: string): ThreadOptions {
  const jobs = jobsField ? Number(jobsField) : Math.min(navigator.hardwareConcurrency, DEFAULT_MAX_JOBS);
  if (!Number.isInteger(jobs) || jobs < 1 || jobs > MAX_JOBS)
    throw createInvalidArgumentError(`“Threads” must be a whole number from 1 to ${MAX_JOBS}`);
  return {
    jobs,
    // The page starts and terminates every worker, so that it can cancel a run whose threads are busy.
    startWorker(onMessage) {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => onMessage(data);
      postToPage({ kind: "thread", port: port2 });
      return {
        postMessage: (message, transferList) => port1.postMessage(message, transferList),
        terminate: () => port1.close(),
      };
    },
    getLocation: ({ bucket }) => (bucket as DirectoryBucket).files,
    openBucket: (files) => createDirectoryBucket(files as DirectoryFiles),
  };
}

/** A verdict covers only the files that the browser listed. */
function addListingCaveats(summary: ArchiveSummary, items: InputItem[]): void {
  const directories = items.filter(({ mayBeIncomplete }) => mayBeIncomplete);
  if (directories.length > 0) summary.unchecked.push("files that the browser may hide");
  for (const { name } of directories) {
    summary.limitations.push(
      `${name} was dropped with other things, so the browser omitted any file whose name it considers unsafe, such as one with a colon. Drop the folder alone to have them all read.`,
    );
  }
}

/** Fills in `result` step by step, so that it has the advice so far if a later step throws. */
export async function runAuditJob({ items, choices, options }: AuditJobRequest, result: JobResult): Promise<void> {
  const assignment = await assignRoles(await listEntries(items), choices);
  const { entries } = assignment;
  for (const entry of entries) await loadSetting(entry);
  postToPage({ kind: "rows", rows: listRows(assignment) });
  const questions = listQuestions(assignment);
  result.isQuestion = questions.length > 0;
  result.advice = result.isQuestion ? questions : listRoleAdvice(assignment);
  if (result.isQuestion) return;

  const settings = await createAuditSettings(options, entries);
  const evidence = await listEvidence(entries);
  if (evidence.sources.length === 0) return;
  reportProgress("Checking", 0);
  let nextProgressTime = 0;
  const [tally, csv] = [new Tally(), new CsvReport(PAGE_PLATFORM, PAGE_WORDING.formatRemedy)];
  const audit = runAudit({
    ...evidence,
    settings,
    platform: PAGE_PLATFORM,
    threads: createThreadOptions(options.jobs),
    onFinding: csv.addFinding,
    onProgress({ records, bytes, totalBytes }) {
      if (performance.now() < nextProgressTime) return;
      nextProgressTime = performance.now() + PROGRESS_INTERVAL_MS;
      reportProgress(`Checked ${formatCount(records, "record")}`, bytes / (totalBytes || 1));
    },
  });
  for await (const step of audit) {
    if (Array.isArray(step)) {
      for (const recordResult of step) tally.add(recordResult);
      csv.addResults(step);
      continue;
    }
    const { summary, serializeHeads } = step;
    addListingCaveats(summary, items);
    const reportOptions = {
      createdAt: new Date(),
      wording: PAGE_WORDING,
      contentPreviews: await createPreviews(assignment),
    };
    const hasChains = !summary.unchecked.includes("chains") && summary.chainCount + settings.since.length > 0;
    result.advice.push(...listResultAdvice(assignment, options, tally, summary));
    result.headsWithheld = hasChains ? summary.headsWithheld : undefined;
    result.downloads = {
      "Save report": new File([renderReport(tally, summary, reportOptions)], "report.html"),
      "Save CSV": new File([csv.finish().handle as File], "report.csv"),
      "Save heads": hasChains && serializeHeads ? new File([...serializeHeads()], "heads.json") : undefined,
    };
    result.body = renderReportBody(tally, summary, reportOptions).text;
  }
}

// Runs an audit on Node: opens its paths, its resume file and its queue, and saves its heads.
import { type AuditRequest, runAudit } from "../../audit/audit.ts";
import type { RecordResult } from "../../audit/results.ts";
import type { ArchiveSummary } from "../../audit/summary.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { SubjectFile } from "../../records/statement/subject-files.ts";
import { NODE_PLATFORM } from "../buckets/platform.ts";
import { getInputStats, readInputChunks } from "../files.ts";
import { replaceFile } from "../output-file.ts";
import { QueueRunner } from "../queue/runner.ts";
import { type InputLocation, openInput, resolveInputPath } from "./inputs.ts";
import { type ArchiveCall, type ArchiveOptions, parseArchiveOptions } from "./options.ts";
import { ResumeFile } from "./resume.ts";
import { getRunIdentity } from "./resume-identity.ts";
import { createThreadOptions } from "./threads.ts";

/** What the command adds to the library's options. */
export interface CommandExtras extends Pick<AuditRequest, "skipsDigests" | "onFinding"> {
  /** Further files that flags name, and that are therefore not sources. */
  ownPaths?: readonly string[];
}

function openSubjectFile(path: string, signal: AbortSignal | undefined): SubjectFile {
  const stats = getInputStats(path);
  if (stats?.isDirectory())
    throw createInvalidArgumentError(
      `the subject ${path} is a directory; give a directory of subjects as content (--content)`,
    );
  return new SubjectFile(
    { name: path, open: () => readInputChunks(path, { signal }), isOneShot: !stats?.isFile() },
    true,
  );
}

/** Like `verifyArchive`, but it yields a batch of results at a time. */
export async function* verifyInBatches(
  call: ArchiveCall,
  extras: CommandExtras = {},
): AsyncGenerator<RecordResult[] | { summary: ArchiveSummary }> {
  const { settings, saveHeads, resume, queue, subjects } = call;
  const { signal } = settings;
  const ownPaths = [resume ?? [], saveHeads ?? [], subjects, call.headFiles, extras.ownPaths ?? []].flat();
  // A bucket object cannot be sent to another thread.
  const canUseThreads = call.content.every((location) => typeof location === "string");
  const audit = runAudit({
    ...extras,
    settings,
    platform: NODE_PLATFORM,
    threads: createThreadOptions(canUseThreads ? call.jobs : 1),
    sources: call.sources.map((location) => openInput(location, { signal, followsExternalLinks: true })),
    content: call.content.map((location) => openInput(location, { signal })),
    subjects: subjects.map((path) => openSubjectFile(path, signal)),
    ownPaths: new Set(ownPaths.map(resolveInputPath)),
    openRunner:
      queue === undefined ? undefined : (set) => QueueRunner.open(queue, settings.policy, set.content, signal),
    openJournal:
      resume === undefined
        ? undefined
        : async (set) => new ResumeFile(resume, await getRunIdentity(settings, set, subjects)),
    onProgress: call.onProgress,
  });
  for await (const item of audit) {
    if (Array.isArray(item)) yield item;
    else {
      if (saveHeads !== undefined && item.serializeHeads) replaceFile(saveHeads, item.serializeHeads());
      yield { summary: item.summary };
    }
  }
}

/**
 * Verifies every record in `sources`: paths ("-" is standard input), `s3://` URLs, buckets, or the `read()` of a ledger's
 * store. It yields each record's result in input order, and then `{ summary }`, whose verdict alone covers the archive.
 */
export function verifyArchive(
  sources: InputLocation | readonly InputLocation[],
  options: ArchiveOptions = {},
): AsyncGenerator<RecordResult | { summary: ArchiveSummary }> {
  // A generator's body starts only at the first `next`, by when the caller could have modified `options`.
  const pendingCall = parseArchiveOptions(sources, options);
  pendingCall.catch(() => {});
  return (async function* () {
    for await (const item of verifyInBatches(await pendingCall)) {
      if (Array.isArray(item)) for (const result of item) yield result;
      else yield item;
    }
  })();
}

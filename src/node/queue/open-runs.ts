// The runs that a worker is serving. Each has its own threads, and lists its content only if a task needs that.

import { ContentListing } from "../../audit/content/listing.ts";
import type { Policy } from "../../audit/policy.ts";
import type { AuditTask, TaskResult } from "../../audit/task.ts";
import { ThreadRunner } from "../../audit/thread-runner.ts";
import type { SecretLists } from "../../keys/trust/secrets.ts";
import { createThreadOptions } from "../audit/threads.ts";
import { NODE_PLATFORM } from "../buckets/platform.ts";
import { assertNoMissingFiles, closeRunContent, openRunContent, type RunContent } from "./content.ts";

export interface RunSetup {
  policy: Policy;
  content: RunContent[];
}

export interface WorkerSettings {
  jobs: number;
  secrets: SecretLists;
  content: readonly string[];
}

export interface OpenRun {
  verify(task: AuditTask): Promise<TaskResult>;
  close(): Promise<void>;
}

/** A run is closed after this long without a task, and is opened again if another arrives. */
const IDLE_TIMEOUT_MS = 5000;

export async function openRun({ policy, content }: RunSetup, settings: WorkerSettings): Promise<OpenRun> {
  const roots = await openRunContent(content, settings.content);
  // This thread stays free to renew its jobs' locks, however long a task takes.
  const threads = new ThreadRunner(NODE_PLATFORM, { ...createThreadOptions(settings.jobs), usesCallingThread: false });
  const buckets = threads.setUp(policy, settings.secrets, roots);
  let listing: ContentListing | undefined;
  return {
    async verify(task) {
      if (task.listedFileCounts) {
        listing ??= new ContentListing(buckets, { platform: NODE_PLATFORM });
        await listing.completion;
        assertNoMissingFiles(roots, listing, task.listedFileCounts);
        threads.shareIndex(listing.index);
      }
      await threads.waitForCapacity();
      return threads.run(task);
    },
    // The threads read through the content's descriptors, so they stop first.
    close: () => threads.close().finally(() => closeRunContent(roots)),
  };
}

interface RunEntry {
  run: Promise<OpenRun>;
  activeTaskCount: number;
  idleTimer?: NodeJS.Timeout;
}

export class OpenRuns {
  private readonly entries = new Map<string, RunEntry>();

  async verifyTask(runId: string, task: AuditTask, open: () => Promise<OpenRun>): Promise<TaskResult> {
    const entry = this.entries.get(runId) ?? { run: open(), activeTaskCount: 0 };
    this.entries.set(runId, entry);
    clearTimeout(entry.idleTimer);
    entry.activeTaskCount++;
    try {
      return await (await entry.run).verify(task);
    } finally {
      if (--entry.activeTaskCount === 0)
        entry.idleTimer = setTimeout(() => this.closeRun(runId), IDLE_TIMEOUT_MS).unref();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.entries.keys()].map((runId) => this.closeRun(runId)));
  }

  private async closeRun(runId: string): Promise<void> {
    const entry = this.entries.get(runId);
    this.entries.delete(runId);
    // If the run failed to open, its replies have reported that.
    await entry?.run.then((run) => run.close()).catch(() => {});
  }
}

// Verifies tasks against known keys while the content is still being listed. A result is released only when the listing
// shows that no copy was missed. Otherwise the task runs again with the index, so results never depend on timing.
import type { Runner } from "../runner.ts";
import type { AuditTask, TaskResult } from "../task.ts";
import type { ContentListing } from "./listing.ts";

export class SpeculativeRunner implements Runner {
  private readonly runner: Runner;
  private readonly listing: ContentListing;

  constructor(runner: Runner, listing: ContentListing) {
    this.runner = runner;
    this.listing = listing;
  }

  get window(): number {
    return this.runner.window;
  }

  async waitForCapacity(): Promise<void> {
    if (this.listing.requiresIndex) await this.listing.completion;
    await this.runner.waitForCapacity();
  }

  async run(task: AuditTask): Promise<TaskResult> {
    const { runner, listing } = this;
    if (!listing.requiresIndex) {
      const [result] = await Promise.all([runner.run(task), listing.completion]);
      // A queue worker may lack files that this machine lists. With the index, it notices that and refuses the task.
      if (!listing.requiresIndex && !result.rows.some((row) => listing.hasMissedFile(row))) return result;
      await runner.waitForCapacity();
    } else if (!listing.isComplete) await listing.completion;
    runner.shareIndex?.(listing.index);
    task.listedFileCounts = listing.fileCounts;
    return runner.run(task);
  }

  close(): Promise<void> {
    return this.runner.close();
  }
}

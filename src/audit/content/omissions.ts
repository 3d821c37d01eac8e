// Names the receipts that came without content in a run in which others had it, such as an inline record that lacks a side.
import { SIDES } from "../../records/receipt/format.ts";
import { type FindingCollector, MAX_LISTED_COUNT } from "../findings.ts";
import type { RecordResult } from "../results.ts";

export class ContentOmissions {
  private readonly results: RecordResult[] = [];
  private hasGivenContent = false;

  add(result: RecordResult): void {
    const { input, output } = result.checks;
    if (result.kind !== "receipt" || !input || !output || input.code === "empty-content") return;
    const omittedCount = Number(input.code === "no-content") + Number(output.code === "no-content");
    if (omittedCount < SIDES.length) this.hasGivenContent = true;
    if (omittedCount > 0 && this.results.length < MAX_LISTED_COUNT) this.results.push(result);
  }

  /** The headline counts all such receipts. This lists the first of them. */
  finish(findings: FindingCollector): void {
    for (const { source, line, id, agent, timestamp, checks } of this.hasGivenContent ? this.results : []) {
      const sides = SIDES.filter((side) => checks[side]?.code === "no-content").join(" or ");
      findings.add("content-omitted", () => [
        `the record has no ${sides}, so that was not checked`,
        { source, line, id, agent, timestamp },
      ]);
    }
  }
}

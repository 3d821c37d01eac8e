// Resolves `evidenceRefs` against the Statements of the same run, in any order.
import { DIGEST_PREFIX_LENGTH } from "../core/digest.ts";
import { Column, DigestInterner, NONE } from "./columns.ts";
import type { FindingCollector, RecordLocation } from "./findings.ts";

export class CitationResolver {
  private readonly roots = new DigestInterner();
  /** By root index: 1 if a Statement has that root. */
  private readonly isPresent = new Column(Int32Array, 0);
  // One row for each citation.
  private readonly citedRoots = new Column(Int32Array);
  private readonly lines = new Column(Float64Array);
  private readonly sources: string[] = [];

  /** Adds a Statement that did not fail. In `cites`, null is a reference that names no root. */
  add(root: string, cites: readonly (string | null)[], { source, line }: RecordLocation): void {
    this.isPresent.set(this.roots.intern(root), 1);
    for (const citedRoot of cites) {
      const row = this.sources.push(source) - 1;
      if (citedRoot !== null) this.citedRoots.set(row, this.roots.intern(citedRoot));
      this.lines.set(row, line);
    }
  }

  finish(findings: FindingCollector): void {
    this.sources.forEach((source, row) => {
      const root = this.citedRoots.get(row);
      const isResolved = root !== NONE && this.isPresent.get(root) === 1;
      findings.add(isResolved ? "evidence-resolved" : "evidence-unresolved", () => [
        root === NONE
          ? "an evidence reference names no SHA-256 root"
          : `the evidence ${this.roots.get(root).slice(DIGEST_PREFIX_LENGTH)} is ${isResolved ? "" : "not "}among the Statements that verify`,
        { source, line: this.lines.get(row) },
      ]);
    });
  }
}
